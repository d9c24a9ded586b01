from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup, together
from gateway.cli.output import exit_if_json, wants_json
from gateway.cli.user.naming import whole_id
from lowtide.errors import UserError
from lowtide.terminal import plain, print_json, print_table

# A browser makes a push channel, since only it has the keys.
_ADDRESS_FIELDS = {
    "email": "address",
    "ntfy": "url",
    "telegram": "chat_id",
    "webhook": "url",
    "discord": "url",
    "slack": "url",
    "apprise": "url",
}
_TOKEN_FIELDS = {"ntfy": "token", "telegram": "bot_token"}

_channel_options = together(
    click.option("--label", help="Your own name for it."),
    click.option("--template", help='Your own words, such as "{title} is {price}".'),
    click.option("--fallback", metavar="CHANNEL", help='Gets what this cannot deliver; or "none".'),
    click.option(
        "--only-fallback/--every-alert", default=None, help="Send only what others cannot deliver."
    ),
    click.option("--digest/--no-digest", default=None, help="Send one message a day."),
    click.option("--ignore-quiet-hours/--keep-quiet-hours", default=None, help="Send at any hour."),
)


def _given(options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    return given | {"fallback": None} if given.get("fallback") == "none" else given


@click.group(cls=ListingGroup)
def channels(client: Client) -> None:
    """List where your notifications go, or add, test, change or delete a channel."""
    page = client.call("GET", "channels")
    exit_if_json(page)
    if not page["channels"]:
        click.echo("No channels, so only your inbox is told. See `lowtide channels add --help`.")
    else:
        _print(page["channels"])


def _print(listed: list[dict[str, Any]]) -> None:
    rows = [
        (each["channel_id"], each["type"], each["address"], each["state"], _notes(each))
        for each in listed
    ]
    print_table(("CHANNEL", "TYPE", "ADDRESS", "STATE", "NOTES"), rows)


def _notes(channel: dict[str, Any]) -> str | None:
    notes = (
        channel["label"],
        channel["only_fallback"] and "only as a fallback",
        channel["digest"] and "daily digest",
        channel["ignore_quiet_hours"] and "at any hour",
        channel["fallback"] and f"falls back to {channel['fallback']}",
        channel["problem"],
    )
    return "; ".join(filter(None, notes)) or None


@channels.command()
@click.argument("kind", metavar="TYPE", type=click.Choice(list(_ADDRESS_FIELDS)))
@click.argument("address")
@click.option(
    "--token",
    envvar="LOWTIDE_CHANNEL_TOKEN",
    show_envvar=True,
    help="Your Telegram bot's token, or an ntfy access token.",
)
@_channel_options
def add(kind: str, address: str, token: str | None, client: Client, **options: Any) -> None:
    """Add a channel.

    \b
      email ada@example.org
      ntfy https://ntfy.sh/TOPIC [--token TOKEN]
      telegram --token BOT_TOKEN -- CHAT_ID
      webhook https://example.org/hook
      discord WEBHOOK_URL
      slack WEBHOOK_URL
      apprise APPRISE_URL            (admins only)
    """
    body = {"type": kind, _ADDRESS_FIELDS[kind]: address, **_given(options)}
    if kind == "telegram" and not token:
        raise UserError("a Telegram channel needs your bot's token, as --token")
    if token:
        if kind not in _TOKEN_FIELDS:
            raise UserError("only ntfy and Telegram channels take a token")
        body[_TOKEN_FIELDS[kind]] = token
    made = client.call("POST", "channels", body=body)
    exit_if_json(made)
    click.echo(f"Channel {made['channel_id']}")
    if made.get("secret"):
        click.echo(f"Signing secret, shown once: {made['secret']}")
    if made["state"] == "unconfirmed":
        click.echo(f"To start it, follow the link that was sent to {made['address']}.")


@channels.command()
@click.argument("channel")
def test(channel: str, client: Client) -> None:
    """Send a test message now."""
    trial = client.call("POST", "channels", whole_id(client, "channel", channel), "test")
    if not trial["delivered"]:
        if wants_json():
            print_json(trial)
        raise UserError(f"the test was not delivered: {plain(trial['problem'])}")
    exit_if_json(trial)
    click.echo("The test was delivered.")


@channels.command("set")
@click.argument("channel")
@_channel_options
def change(channel: str, client: Client, **options: Any) -> None:
    """Change a channel's label, fallback or hours."""
    _change(channel, _given(options), client)


@channels.command()
@click.argument("channel")
def enable(channel: str, client: Client) -> None:
    """Bring back a channel that is switched off or was disabled."""
    _change(channel, {"enabled": True}, client)


@channels.command()
@click.argument("channel")
def disable(channel: str, client: Client) -> None:
    """Switch a channel off."""
    _change(channel, {"enabled": False}, client)


def _change(channel: str, body: dict[str, Any], client: Client) -> None:
    changed = client.call("PATCH", "channels", whole_id(client, "channel", channel), body=body)
    exit_if_json(changed)
    _print([changed])


@channels.command(cls=ClientCommand)
@click.argument("channel")
def resend(channel: str, client: Client) -> None:
    """Send an email address its link to confirm again."""
    client.call("POST", "channels", whole_id(client, "channel", channel), "confirmation")
    click.echo("The link was sent.")


@channels.command(cls=ClientCommand)
@click.argument("channel")
def delete(channel: str, client: Client) -> None:
    """Delete a channel."""
    client.call("DELETE", "channels", whole_id(client, "channel", channel))
