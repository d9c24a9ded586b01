"""`lowtide check`: read one page, and show where its price came from."""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, wants_json
from gateway.server.folder import NoServer
from lowtide.errors import UserError, explain
from lowtide.terminal import plain, print_json, print_table

if TYPE_CHECKING:
    from lowtide.reading import Reading
    from lowtide.settings import Settings

_TIMEOUT_S = 150  # the server waits up to two minutes for room in the shop's limit


@click.command(cls=JsonCommand)
@click.argument("source", metavar="URL_OR_FILE")
@click.option("--url", help="For a file, the address that it was saved from.")
@click.option("--config", type=click.Path(path_type=Path), help="Settings with the shop's hints.")
@click.option(
    "--choose",
    type=click.IntRange(1),
    metavar="N",
    help="Tell the running server that candidate N is the price, on all of this shop's pages.",
)
def check(
    source: str, url: str | None, config: Path | None, choose: int | None, client: Client
) -> None:
    """Read one page: its price, every candidate, and why one won.

    A link is fetched by the running server, if there is one, within the shop's limit.
    Exits with 1 if the page has no price.
    """
    import msgspec

    from lowtide.reading import extract
    from lowtide.settings import load

    settings = load(config)
    is_link = re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", source) is not None
    if is_link and url:
        raise UserError("--url is for a saved file; a link already has its address")
    url = source if is_link else url
    try:
        hints = settings.shop_for(url).reading_hints if url else None
    except ValueError as error:
        raise UserError(f"{url}: {error}") from None
    if is_link:
        reading = _read_link(source, settings, client)
    else:
        reading = extract(_read_file(Path(source)), url or "", hints=hints)
    if choose:
        _choose(reading, choose, url, client)
        return
    if wants_json():
        shown = (
            name for name in reading.__struct_fields__ if name not in ("landmarks", "encoding")
        )
        print_json(msgspec.to_builtins({name: getattr(reading, name) for name in shown}))
    else:
        _print_reading(reading)
    if reading.price is None:
        raise UserError(f"no price: {reading.problem}")


def _read_link(link: str, settings: "Settings", client: Client) -> "Reading":
    import msgspec

    from lowtide.reading import Reading

    client.timeout_s = _TIMEOUT_S
    try:
        client.find_server()
    except NoServer:
        import asyncio

        from actors.fetcher.once import read_once

        return asyncio.run(read_once(link, settings))
    hints = msgspec.to_builtins(settings.shop_for(link).hints)
    checked = client.call("POST", "checks", body={"url": link, "hints": hints or None})
    if checked["reading"] is None:
        raise UserError(f"{link}: {checked['problem']}")
    return msgspec.convert(checked["reading"], Reading)


def _choose(reading: "Reading", number: int, url: str | None, client: Client) -> None:
    from lowtide.urls import host_of

    if not url:
        raise UserError("--choose needs --url, to know the shop")
    if number > len(reading.candidates) or not reading.candidates[number - 1].amount:
        raise UserError(f"the page has no candidate {number} with an amount")
    candidate = reading.candidates[number - 1]
    chosen = {"chosen_signal": candidate.evidence.signal, "chosen_place": candidate.evidence.place}
    try:
        client.find_server()
    except UserError as error:
        lines = ", ".join(f"{name} = {json.dumps(text)}" for name, text in chosen.items())
        raise UserError(f"{error}; in the settings file it is hints = {{ {lines} }}") from None
    kept = client.call("GET", "shops", host_of(url)).get("hints", {})
    controls = client.call("PATCH", "shops", host_of(url), body={"hints": kept | chosen})
    exit_if_json(controls)
    where = f"{candidate.evidence.signal} {candidate.evidence.place}"
    click.echo(plain(f"{controls['shop']} is now read at {where}: {candidate.amount} here."))


def _read_file(path: Path) -> bytes:
    from lowtide.reading.parsing.limits import BODY_BYTES_MAX

    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            # One byte too many is enough for the reader to refuse it.
            return file.read(BODY_BYTES_MAX + 1)
    except FileNotFoundError:
        raise UserError(
            f"{path}: no such file; a link must start with http:// or https://"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: {explain(error)}") from None


def _print_reading(reading: "Reading") -> None:
    has_price, stock = reading.price is not None, reading.evidence.get("availability")
    facts = {
        "Price": f"{reading.price} {reading.currency or '(currency unknown)'}"
        if has_price
        else None,
        "Stock": f"{reading.availability} ({stock.signal})".replace("_", " ") if stock else None,
        "Page": reading.kind.replace("_", " "),
        "Title": reading.title,
        "Brand": reading.brand,
        "SKU": reading.sku,
        "GTIN": reading.gtin,
        "Part": reading.mpn,
        "Seller": reading.seller,
        "Canonical": reading.canonical,
    }
    for name, value in facts.items():
        if value:
            click.echo(f"{name:<10}{plain(value)}")
    if reading.conflict:
        click.echo("Doubt     the page's signals disagree")
    if reading.variants_incomplete:
        click.echo("Doubt     the page's selectors offer other variants than it lists")
    if reading.candidates:
        click.echo()
        print_table(
            ("N", "AMOUNT", "LABEL", "SIGNAL", "PLACE", "TEXT", "VERDICT"),
            (
                (n, f"{c.amount} {c.currency or ''}", c.label, e.signal, e.place, e.raw, c.verdict)
                for n, c in enumerate(reading.candidates, 1)
                for e in [c.evidence]
            ),
        )
        if len({candidate.amount for candidate in reading.candidates}) > 1:
            click.echo("If another one is the price, an admin can add --choose N.")
    if reading.variants:
        click.echo()
        print_table(
            ("VARIANT", "SKU", "PRICE", "STOCK", "LINK"),
            ((v.name, v.sku, v.price, v.availability, v.url) for v in reading.variants),
        )
