"""`lowtide check`: read one page, and show where its price came from."""

import gzip
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, wants_json
from gateway.cli.user.lists import CHECK_TIMEOUT_S, print_offers
from gateway.server.folder import NoServer
from lowtide.errors import UserError, explain
from lowtide.terminal import plain, print_json, print_table

if TYPE_CHECKING:
    from lowtide.reading import Reading
    from lowtide.settings import Settings


@click.command(cls=JsonCommand)
@click.argument("source", metavar="URL_OR_FILE")
@click.option("--url", help="For a file, the address that it was saved from.")
@click.option("--config", type=click.Path(path_type=Path), help="Settings with the shop's hints.")
@click.option(
    "--choose",
    type=click.IntRange(1),
    metavar="N",
    help="Tell the running server that candidate N is this product's price.",
)
@click.option("--shop", is_flag=True, help="With --choose, as an admin: and on all of its shop.")
def check(
    source: str,
    url: str | None,
    config: Path | None,
    choose: int | None,
    shop: bool,
    client: Client,
) -> None:
    """Read one page: its price, every candidate, and why one won; or a list's offers.

    A link is fetched by the running server, if there is one, within the shop's limit.
    Exits with 1 if the page has no price.
    """
    import msgspec

    from lowtide.reading import extract
    from lowtide.reading.lists.reader import with_list
    from lowtide.settings import load

    if shop and not choose:
        raise UserError("--shop goes only with --choose")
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
        body, address = _read_file(Path(source)), url or ""
        reading = with_list(extract(body, address, hints=hints), body, address, None, hints)
    if choose:
        _choose(reading, choose, url, client, shop)
        return
    if wants_json():
        shown = (
            name for name in reading.__struct_fields__ if name not in ("landmarks", "encoding")
        )
        print_json(msgspec.to_builtins({name: getattr(reading, name) for name in shown}))
    elif reading.listed:
        print_offers(msgspec.to_builtins(reading.listed.offers))
        if reading.listed.next_url:
            click.echo(plain(f"Next page: {reading.listed.next_url}"))
    else:
        _print_reading(reading)
    if reading.price is None and not reading.listed:
        raise UserError(f"no price: {reading.problem}")


def _read_link(link: str, settings: "Settings", client: Client) -> "Reading":
    import msgspec

    from lowtide.reading import Reading

    client.timeout_s = CHECK_TIMEOUT_S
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


def _choose(reading: "Reading", number: int, url: str | None, client: Client, shop: bool) -> None:
    from lowtide.money import format_money
    from lowtide.observations import cents_of

    if not url:
        raise UserError("--choose needs --url, to know the product")
    candidate = reading.candidates[number - 1] if number <= len(reading.candidates) else None
    if candidate is None or not candidate.amount:
        raise UserError(f"the page has no candidate {number} with an amount")
    preview = client.call("POST", "previews", body={"url": url})
    if preview["product"] is None:
        raise UserError(f"{url}: {preview['problem']}")
    currency = preview["product"]["currency"] or candidate.currency or reading.currency
    if not (cents := cents_of(candidate.amount, currency)):
        raise UserError("the page names no currency; set one for this shop")
    id = preview["product"]["product_id"]
    product = client.call("POST", "products", id, "choice", body={"cents": cents})
    if shop:
        _extend(id, client)
        return
    exit_if_json(product)
    whom = product["chosen_for"] or "everyone"
    click.echo(f"The price is now read where it is {format_money(cents, currency)}, for {whom}.")


def _extend(id: str, client: Client) -> None:
    from lowtide.money import format_money

    effect = client.call("GET", "products", id, "choice", "shop")
    for each in effect["products"]:
        old, new = (
            format_money(cents, each["currency"]) if cents and each["currency"] else "no price"
            for cents in (each["old_cents"], each["new_cents"])
        )
        click.echo(plain(f"{each['title']}: {old}, would be {new}"), err=True)
    counts = "{changed} would change, {unchanged} would not, and {unknown} cannot be judged"
    click.echo(f"Other products: {counts.format_map(effect)}.", err=True)
    click.confirm(f"Read all of {effect['shop']} there?", abort=True, err=True)
    exit_if_json(client.call("POST", "products", id, "choice", "shop", body={}))
    click.echo(plain(f"{effect['shop']} is now read at {effect['place']}."))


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
            click.echo("If another one is the price, add --choose N.")
    if reading.variants:
        click.echo()
        print_table(
            ("VARIANT", "SKU", "PRICE", "STOCK", "LINK"),
            ((v.name, v.sku, v.price, v.availability, v.url) for v in reading.variants),
        )
