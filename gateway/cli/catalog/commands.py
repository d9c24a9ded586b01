"""`lowtide catalog`: making catalogs, filling them, and getting their tables out."""

import sys
import time
from pathlib import Path
from typing import IO, Any

import click

from gateway.cli.catalog import changes, finding, items, margins, runs  # noqa: F401 (importing adds their commands)
from gateway.cli.catalog.client import Catalogs, catalog, catalog_command, day
from gateway.cli.catalog.settings import show_settings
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
    show_settings(client.call("POST", "catalogs", body=body | {"continuous": not runs_only}))


@catalog_command("share")
@click.argument("user")
@click.option("--role", type=click.Choice(["viewer", "editor", "none"]), default="viewer")
def share(own: Catalogs, user: str, role: str) -> None:
    """Share a catalog with another user of this server. The role `none` ends it."""
    body = {"user": user, "role": None if role == "none" else role}
    show_settings(own.call("PUT", "members", body=body))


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
@click.option("--yes", is_flag=True, help="With --replace, do not ask at a terminal.")
def import_items(own: Catalogs, file: IO[bytes], yes: bool, **how: Any) -> None:
    """Add or update items and their links from a CSV or XLSX file. Exits with 1 on any fault."""

    def send(remove_at_most: int | None) -> Any:
        path, query = ("catalogs", own.id, "imports"), how | {"remove_at_most": remove_at_most}
        with own.client.open("POST", *path, body=file, **query) as answer:
            return follow_import(answer, "Imported {rows:,} rows".format_map)

    summary = send(None if yes or not sys.stdin.isatty() else 0)
    while (lacking := summary["not_removed"]) and _may_remove(lacking, file):
        file.seek(0)
        again = send(lacking["items"] + lacking["links"])
        summary = again | {name: summary[name] + again[name] for name in ("added", "changed")}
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


def _may_remove(lacking: dict[str, Any], file: IO[bytes]) -> bool:
    more = ", ..." if lacking["items"] > len(lacking["skus"]) else ""
    named = f" ({', '.join(lacking['skus'])}{more})" if lacking["skus"] else ""
    click.echo(plain(f"Items that the file lacks: {lacking['items']:,}{named}"), err=True)
    click.echo(f"Links that it lacks, of items that stay: {lacking['links']:,}", err=True)
    if not file.seekable():
        raise UserError("nothing was removed; import it again with --yes to remove them")
    return click.confirm("Remove them?", err=True)


@catalog_command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option(
    "--table",
    type=click.Choice(["listings", "matrix", "changes", "suggestions", "observations"]),
    default="listings",
)
@click.option("--format", type=click.Choice(["csv", "jsonl", "parquet"]), help="Default: by FILE.")
@click.option("--since", type=int, help="Only observations after this cursor.")
@click.option("--date", help="The listings or the matrix at the end of this day, as YYYY-MM-DD.")
@click.option("--run", type=click.IntRange(1), help="The run whose changes. Default: the latest.")
@click.option("--rule", metavar="ID", help="With changes: what one of your rules matched.")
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
