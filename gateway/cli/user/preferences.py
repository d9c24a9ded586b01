from pathlib import Path

import click

from gateway.cli.client import Client
from gateway.cli.options import data_option
from lowtide.errors import UserError
from lowtide.terminal import json_option, print_json


@click.command()
@click.option("--time-zone", metavar="ZONE", help="Such as Europe/Lisbon.")
@click.option("--digest-hour", type=click.IntRange(0, 23), help="When daily digests are sent.")
@click.option("--quiet-hours", metavar="FROM-TO", help='Such as 22:00-07:30, or "none".')
@data_option
@json_option
def preferences(
    time_zone: str | None,
    digest_hour: int | None,
    quiet_hours: str | None,
    data: Path | None,
    as_json: bool,
) -> None:
    """Show or change your time zone, digest hour and quiet hours."""
    given = {"time_zone": time_zone, "digest_hour": digest_hour}
    body: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if quiet_hours is not None:
        start, dash, end = quiet_hours.partition("-")
        if not dash and quiet_hours != "none":
            raise UserError('--quiet-hours takes two times, such as 22:00-07:30, or "none"')
        body["quiet_hours"] = {"start": start, "end": end} if dash else None
    chosen = Client(data).call("PATCH" if body else "GET", "preferences", body=body or None)
    if as_json:
        print_json(chosen)
        return
    quiet = chosen["quiet_hours"]
    click.echo(f"Time zone    {chosen['time_zone']}")
    click.echo(f"Digest hour  {chosen['digest_hour']:02}:00")
    click.echo(f"Quiet hours  {quiet['start']}-{quiet['end']}" if quiet else "Quiet hours  none")
