from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, local_time
from gateway.cli.user.naming import whole_id
from lowtide.terminal import plain, print_table


@click.command(cls=JsonCommand)
@click.argument("notification", required=False)
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--resend", is_flag=True, help="Send NOTIFICATION again wherever it failed.")
def inbox(notification: str | None, limit: int, resend: bool, client: Client) -> None:
    """Show your latest notifications, or how one's deliveries stand."""
    if resend and not notification:
        raise click.UsageError("name the notification to send again")
    if notification:
        if resend:
            client.call("POST", "notifications", notification, "resend")
        answer = client.call("GET", "notifications", whole_id(client, "notification", notification))
    else:
        answer = client.call("GET", "notifications", limit=limit)
    exit_if_json(answer)
    if notification:
        click.echo(f"{_text(answer)}\n")
        _print_deliveries(answer["deliveries"])
    else:
        click.echo("\n\n".join(map(_text, answer["notifications"])) or "No notifications yet.")


def _text(notification: dict[str, Any]) -> str:
    lines = [*notification["message"].splitlines(), f"({notification['notification_id']})"]
    return "\n".join(map(plain, lines))


def _print_deliveries(deliveries: list[dict[str, Any]]) -> None:
    rows = []
    for each in deliveries:
        notes = (
            each["held_for"] and f"held for {each['held_for']}",
            each["problem"],
            each["passed_to"] and f"passed to {each['passed_to']}",
        )
        when = local_time(each["ended_at"] or each["due_at"])
        told = "; ".join(filter(None, notes)) or None
        rows.append((each["channel_id"], each["type"], each["state"], when, each["attempts"], told))
    if rows:
        print_table(("CHANNEL", "TYPE", "STATE", "WHEN", "ATTEMPTS", "NOTES"), rows)
    else:
        click.echo("No deliveries are on record.")
