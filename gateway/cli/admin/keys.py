import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time
from gateway.cli.user.naming import whole_id
from lowtide.terminal import print_table

_user_option = click.option("--user", help="Whose keys; only an admin may name someone else.")


@click.group(cls=ListingGroup)
@_user_option
def keys(user: str | None, client: Client) -> None:
    """List API keys, or add or revoke one."""
    page = client.call("GET", "keys", user=user)
    exit_if_json(page)
    rows = [
        (k["key_id"], k["user"], k["scope"], local_time(k["created_at"]), k["label"])
        for k in page["keys"]
    ]
    print_table(("KEY", "USER", "SCOPE", "MADE", "LABEL"), rows)


@keys.command()
@_user_option
@click.option("--label", default="", help="A reminder of what the key is for.")
@click.option("--read-only", "scope", flag_value="read", help="It can change nothing.")
@click.option("--feed", "scope", flag_value="feed", help="It opens only your Atom feed.")
def add(user: str | None, label: str, scope: str | None, client: Client) -> None:
    """Make a key. Naming a new user makes that user too."""
    made = client.call("POST", "keys", body={"user": user, "label": label, "scope": scope or "all"})
    exit_if_json(made)
    secret = made.get("feed_url") or made["key"]
    click.echo(f"Key {made['key_id']} for {made['user']}, shown once: {secret}")


@keys.command(cls=ClientCommand)
@click.argument("key_id")
@_user_option
def revoke(key_id: str, user: str | None, client: Client) -> None:
    """Make a key useless at once."""
    client.call("DELETE", "keys", whole_id(client, "key", key_id, user=user), user=user)
