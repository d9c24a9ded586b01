"""`lowtide catalog`: making catalogs, filling them, and getting their tables out."""

import json
import re
import sys
import time
from pathlib import Path
from typing import IO, Any

import click

from gateway.cli.catalog import items, runs  # noqa: F401 (importing adds their commands)
from gateway.cli.catalog.client import Catalogs, catalog, catalog_command, day
from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, wants_json
from gateway.cli.user.transfer import follow_import
from lowtide.errors import UserError, explain
from lowtide.terminal import Progress, plain, print_json, print_table

_FLAWS_SHOWN = 50
_FORMATS = {"": "csv", ".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}


@catalog.command("list", cls=JsonCommand)
def list_catalogs(client: Client) -> None:
    """Your catalogs, and those shared with you."""
    found = list(client.every("catalogs"))
    exit_if_json(found)
    rows = (
        (c["catalog_id"], c["name"], c["role"], c["items"], sum(c["listings"].values()))
        for c in found
    )
    print_table(("ID", "NAME", "ROLE", "ITEMS", "LISTINGS"), rows)


@catalog.command(cls=JsonCommand)
@click.argument("name")
@click.option("--currency", default="USD", show_default=True, help="Of its own prices and ranks.")
@click.option("--time-zone", help="Such as Europe/Berlin. Default: UTC.")
@click.option("--runs-only", is_flag=True, help="Fetch its links only for runs.")
def create(runs_only: bool, client: Client, **body: Any) -> None:
    """Make an empty catalog."""
    _show(client.call("POST", "catalogs", body=body | {"continuous": not runs_only}))


@catalog_command("set")
@click.option("--name")
@click.option("--time-zone", help="Such as Europe/Berlin.")
@click.option("--max-age", help="Older prices are not ranked, such as 36h.")
@click.option("--conditions", help="Those that are ranked, such as new,refurbished.")
@click.option("--shipping/--no-shipping", "with_shipping", default=None, help="Whether it counts.")
@click.option(
    "--fee", multiple=True, metavar="SHOP=AMOUNT", help="Shipping, where pages give none."
)
@click.option(
    "--rate", multiple=True, metavar="CODE=RATE@DATE", help="Such as GBP=1.17@2027-01-04."
)
@click.option("--deadline", help="Run to finish by this time, such as 07:00, or `none`.")
@click.option("--days", help="Such as mon,tue,wed,thu,fri. Default: every day.")
@click.option("--window", help="How long before its deadline a run may start. Default: 12h.")
@click.option("--shops", help="The only shops that scheduled runs fetch, with commas.")
@click.option("--min-coverage", type=click.IntRange(0, 100), help="For a shop to be accepted.")
@click.option("--min-completeness", type=click.IntRange(0, 100), help="Of each of --fields.")
@click.option("--fields", help="Among price,stock,title,sku,gtin,shipping.")
@click.option("--continuous/--runs-only", default=None, help="Whether to fetch between runs.")
def set_catalog(own: Catalogs, fee: tuple[str, ...], rate: tuple[str, ...], **options: Any) -> None:
    """Show a catalog's settings, and change those that are given."""
    body = {name: value for name, value in options.items() if value is not None}
    for name in {"conditions", "days", "shops", "fields"} & body.keys():
        words = body[name] if name == "shops" else body[name].lower()
        body[name] = [word.strip() for word in words.split(",") if word.strip()]
    if timing := {n: body.pop(n) for n in ("deadline", "days", "window", "shops") if n in body}:
        body["schedule"] = _schedule((own.view["schedule"] or {}) | timing)
    names = {"min_coverage": "coverage", "min_completeness": "completeness", "fields": "fields"}
    if least := {name: body.pop(option) for option, name in names.items() if option in body}:
        body["thresholds"] = own.view["thresholds"] | least
    if fee:
        fees = {
            shop: own.cents(amount, "fee") for shop, _, amount in (f.partition("=") for f in fee)
        }
        body["shipping_fees"] = own.view["shipping_fees"] | fees
    if rate:
        body["rates"] = [*own.view["rates"], *map(_rate, rate)]
    _show(own.call("PATCH", body=body) if body else own.view)
    if body.get("schedule"):
        runs.warn(own.call("GET", "plan"))


def _schedule(given: dict[str, Any]) -> dict[str, Any] | None:
    deadline = given.get("deadline")
    if deadline is None:
        raise UserError("--days, --window and --shops need a --deadline")
    if deadline == "none":
        return None
    if not re.fullmatch(r"([01]?\d|2[0-3])(:[0-5]\d){1,2}", deadline):
        raise UserError(f"--deadline: {deadline!r} is not a time such as 07:00, or `none`")
    return given | {"deadline": deadline if deadline[2] == ":" else f"0{deadline}"}


def _rate(text: str) -> dict[str, str | None]:
    currency, _, rest = text.partition("=")
    rate, _, date = rest.partition("@")
    if not (date and re.fullmatch(r"\d*\.?\d+", rate)):
        raise UserError(f"--rate: {text!r} is not a dated rate such as GBP=1.17@2027-01-04")
    return {"currency": currency, "rate": rate, "date": day(date, "rate")}


@catalog_command("share")
@click.argument("user")
@click.option("--role", type=click.Choice(["viewer", "editor", "none"]), default="viewer")
def share(own: Catalogs, user: str, role: str) -> None:
    """Share a catalog with another user of this server. The role `none` ends it."""
    body = {"user": user, "role": None if role == "none" else role}
    _show(own.call("PUT", "members", body=body))


@catalog_command("delete")
@click.confirmation_option(prompt="Delete it, with all of its items, runs and observations?")
def delete(own: Catalogs) -> None:
    """Delete a catalog."""
    own.call("DELETE")


@catalog_command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--encoding", help="Of a text file that is not UTF-8, such as cp1252.")
@click.option("--decimal", type=click.Choice([".", ","]), help="What 1.299 or 1,299 means.")
@click.option("--trust-links", is_flag=True, help="Count the file's links as confirmed by you.")
@click.option("--replace", is_flag=True, help="Remove the items and links that the file lacks.")
def import_items(own: Catalogs, file: IO[bytes], **how: Any) -> None:
    """Add or update items and their links from a CSV or XLSX file. Exits with 1 on any fault."""
    with own.client.open("POST", "catalogs", own.id, "imports", body=file, **how) as answer:
        summary = follow_import(answer, "Imported {rows:,} rows".format_map)
    if wants_json():
        print_json(summary)
    else:
        for flaw in summary["problems"][:_FLAWS_SHOWN]:
            click.echo(plain(f"Line {flaw['line']}: " * bool(flaw["line"]) + flaw["reason"]))
        if summary["ignored_columns"]:
            click.echo(plain(f"Ignored columns: {', '.join(summary['ignored_columns'])}"))
        click.echo(
            "Read {rows:,} rows with {problem_count:,} faults: {added:,} items added, {changed:,}"
            " changed, {removed:,} removed. Edition {edition} has {items:,} items and"
            " {listings:,} listings.".format_map(summary)
        )
    sys.exit(bool(summary["problem_count"]))


@catalog_command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option(
    "--table", type=click.Choice(["listings", "matrix", "observations"]), default="listings"
)
@click.option("--format", type=click.Choice(["csv", "jsonl", "parquet"]), help="Default: by FILE.")
@click.option("--since", type=int, help="Only observations after this cursor.")
@click.option("--date", help="The listings or the matrix at the end of this day, as YYYY-MM-DD.")
def export(own: Catalogs, file: str, format: str | None, **query: Any) -> None:
    """Write a table to FILE or to the terminal."""
    query["date"] = day(query["date"])
    if not (format := format or _FORMATS.get(Path(file).suffix.lower())):
        raise UserError(f"{file} does not end in .csv, .jsonl or .parquet; give --format")
    # A file that was cut short must not pass for a whole one.
    part = None if file == "-" else Path(f"{file}.part")
    size, progress = 0, Progress(time.monotonic)
    try:
        with (
            own.client.open("GET", "catalogs", own.id, "export", format=format, **query) as answer,
            click.open_file(part or "-", "wb") as out,
        ):
            while chunk := answer.read(1 << 18):
                size += out.write(chunk)
                progress.show(f"Wrote {size / 1e6:,.0f} MB")
        if part:
            part.replace(file)
    except OSError as error:
        raise UserError(f"cannot write {file}: {explain(error)}") from None
    finally:
        if part and part.is_file():
            part.unlink()
    cursor = answer.headers["Lowtide-Cursor"]
    if wants_json() and part:
        print_json({"file": file, "bytes": size, "cursor": cursor and int(cursor)})
    elif cursor:
        click.echo(f"For the next export: --since {cursor}", err=True)


def _show(view: dict[str, Any]) -> None:
    if wants_json():
        print_json(view)
    else:
        cells = ((n, v if isinstance(v, str) else json.dumps(v)) for n, v in view.items())
        print_table(("SETTING", "VALUE"), cells)
