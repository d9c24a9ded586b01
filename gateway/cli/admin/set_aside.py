from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time
from lowtide.terminal import print_table


@click.group("set-aside", cls=ListingGroup)
def set_aside(client: Client) -> None:
    """List input that could not be processed, and replay or discard it."""
    records = list(client.every("set-aside"))
    exit_if_json({"set-aside": records})
    if records:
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


@set_aside.command(cls=ClientCommand)
def replay(client: Client) -> None:
    """Try it all again. What fails again is set aside again."""
    count = client.call("POST", "set-aside", "replay")["replayed"]
    click.echo(f"Records handed back: {count:,}. Any that fail again return to the list.")


@set_aside.command(cls=ClientCommand)
@click.argument("records", nargs=-1, required=True)
def discard(records: tuple[str, ...], client: Client) -> None:
    """Delete records, so that they are never replayed."""
    for record in records:
        client.call("DELETE", "set-aside", record)
