from pathlib import Path

import click

from gateway.cli.client import Client
from gateway.cli.options import ListingGroup, data_option
from gateway.cli.output import local_time
from lowtide.terminal import json_option, print_json, print_table

_user_option = click.option("--user", help="Whose keys; only an admin may name someone else.")


@click.group(cls=ListingGroup, invoke_without_command=True)
@_user_option
@data_option
@json_option
@click.pass_context
def keys(context: click.Context, user: str | None, data: Path | None, as_json: bool) -> None:
    """List API keys, or add or revoke one."""
    if context.invoked_subcommand:
        return
    page = Client(data).call("GET", "keys", user=user)
    if as_json:
        print_json(page)
        return
    rows = [(k["key_id"], k["user"], local_time(k["created_at"]), k["label"]) for k in page["keys"]]
    print_table(("KEY", "USER", "MADE", "LABEL"), rows)


@keys.command()
@_user_option
@click.option("--label", default="", help="A reminder of what the key is for.")
@data_option
@json_option
def add(user: str | None, label: str, data: Path | None, as_json: bool) -> None:
    """Make a key. Naming a new user makes that user too."""
    made = Client(data).call("POST", "keys", body={"user": user, "label": label})
    if as_json:
        print_json(made)
    else:
        click.echo(f"Key {made['key_id']} for {made['user']}, shown once: {made['key']}")


@keys.command()
@click.argument("key_id")
@_user_option
@data_option
def revoke(key_id: str, user: str | None, data: Path | None) -> None:
    """Make a key useless at once."""
    Client(data).call("DELETE", "keys", key_id, user=user)
