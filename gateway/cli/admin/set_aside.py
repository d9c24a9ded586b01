from pathlib import Path
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ListingGroup, data_option
from gateway.cli.output import local_time
from lowtide.terminal import json_option, print_json, print_table


@click.group("set-aside", cls=ListingGroup, invoke_without_command=True)
@data_option
@json_option
@click.pass_context
def set_aside(context: click.Context, data: Path | None, as_json: bool) -> None:
    """List input that could not be processed, and replay or discard it."""
    if context.invoked_subcommand:
        return
    records = list(Client(data).every("set-aside"))
    if as_json:
        print_json({"set-aside": records})
    elif records:
        print_table(("RECORD", "SINCE", "REPLAYABLE", "WHY", "INPUT"), map(_row, records))
    else:
        click.echo("Nothing is set aside.")


def _row(record: dict[str, Any]) -> tuple[object, ...]:
    return (
        record["record_id"],
        local_time(record["set_aside_at"]),
        "yes" if record["replayable"] else "no",
        record["reason"][:80],
        record["input"][:50],
    )


@set_aside.command()
@data_option
def replay(data: Path | None) -> None:
    """Try it all again. What fails again is set aside again."""
    count = Client(data).call("POST", "set-aside", "replay")["replayed"]
    click.echo(f"Records handed back: {count:,}. Any that fail again return to the list.")


@set_aside.command()
@click.argument("records", nargs=-1, required=True)
@data_option
def discard(records: tuple[str, ...], data: Path | None) -> None:
    """Delete records, so that they are never replayed."""
    for record in records:
        Client(data).call("DELETE", "set-aside", record)
