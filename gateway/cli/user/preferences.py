import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json
from lowtide.errors import UserError


@click.command(cls=JsonCommand)
@click.option("--time-zone", metavar="ZONE", help="Such as Europe/Lisbon.")
@click.option("--digest-hour", type=click.IntRange(0, 23), help="When daily digests are sent.")
@click.option("--quiet-hours", metavar="FROM-TO", help='Such as 22:00-07:30, or "none".')
def preferences(
    time_zone: str | None, digest_hour: int | None, quiet_hours: str | None, client: Client
) -> None:
    """Show or change your time zone, digest hour and quiet hours."""
    given = {"time_zone": time_zone, "digest_hour": digest_hour}
    body: dict[str, object] = {name: value for name, value in given.items() if value is not None}
    if quiet_hours is not None:
        start, dash, end = quiet_hours.partition("-")
        if not dash and quiet_hours != "none":
            raise UserError('--quiet-hours takes two times, such as 22:00-07:30, or "none"')
        body["quiet_hours"] = {"start": start, "end": end} if dash else None
    chosen = client.call("PATCH" if body else "GET", "preferences", body=body or None)
    exit_if_json(chosen)
    quiet = chosen["quiet_hours"]
    click.echo(f"Time zone    {chosen['time_zone']}")
    click.echo(f"Digest hour  {chosen['digest_hour']:02}:00")
    click.echo(f"Quiet hours  {quiet['start']}-{quiet['end']}" if quiet else "Quiet hours  none")
