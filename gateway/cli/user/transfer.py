import json
import sys
import time
from collections.abc import Callable, Iterable
from typing import IO, Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import wants_json
from lowtide.errors import UserError
from lowtide.terminal import Progress, plain, print_json, print_table


@click.command("import", cls=JsonCommand)
@click.argument("file", type=click.File("rb"))
@click.option("--preview", is_flag=True, help="Show what would be added, and add nothing.")
@click.option("--encoding", help="Of a text file that is not UTF-8, such as cp1252.")
@click.option("--decimal", type=click.Choice([".", ","]), help="What 1.299 or 1,299 means.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="What 01/02/2026 means.")
def import_file(file: IO[bytes], preview: bool, client: Client, **how: Any) -> None:
    """Add links, targets or past prices from a list, CSV, XLSX or changedetection.io backup.

    Exits with 1 if any row was rejected. Importing a file again adds only what is new.
    """
    with client.open("POST", "imports", body=file, preview=preview or None, **how) as answer:
        summary = follow_import(answer, _step)
    if wants_json():
        print_json(summary)
    else:
        _describe(summary)
    sys.exit(bool(summary["rejected_count"]))


def _step(step: dict[str, Any]) -> str:
    total = f" of {step['total']:,}" if step["total"] else ""
    return f"{step['step'].capitalize()} {step['done']:,}{total}"


def follow_import(lines: Iterable[bytes], words: Callable[[dict[str, Any]], str]) -> Any:
    """Shows its progress, and returns its summary."""
    progress = Progress(time.monotonic)
    for line in map(json.loads, lines):
        if "problem" in line:
            raise UserError(line["problem"])
        if "summary" in line:
            return line["summary"]
        progress.show(words(line["progress"]))
    raise UserError("the server stopped part of the way through; import the file again to finish")


def _describe(summary: dict[str, Any]) -> None:
    if summary["preview"] and summary["sample"]:
        print_table(("WHERE", "LINK", "ACTION"), (row.values() for row in summary["sample"]))
    for row in summary["rejected"]:
        click.echo(plain(f"Rejected {row['where']}: {row['reason']}"))
    updated = f" {summary['updated']:,} changed their target;" if summary["updated"] else ""
    if summary["ignored_columns"]:
        click.echo(plain(f"Ignored columns: {', '.join(summary['ignored_columns'])}"))
    click.echo(
        f"{'Would add' if summary['preview'] else 'Added'} {summary['alerts']:,} alerts,"
        f" {summary['products']:,} tracked products and {summary['prices']:,} past prices;"
        f"{updated} {summary['already_there']:,} were already there"
        f" and {summary['rejected_count']:,} rejected."
    )


@click.command(cls=JsonCommand)
@click.argument("file", type=click.File("wb", atomic=True), default="-")
def export(file: IO[bytes], client: Client) -> None:
    """Write all of your own data as JSON Lines, to FILE or to the terminal."""
    last = b""
    with client.open("GET", "me", "export") as answer:
        for last in answer:
            file.write(last)
    if last.strip() != b'{"end":true}':
        raise UserError("the export was cut short; try again")
