from pathlib import Path

import click

from gateway.cli.client import Client
from gateway.cli.options import ListingGroup, data_option
from gateway.cli.output import local_time
from lowtide.terminal import json_option, print_json, print_table


@click.group(cls=ListingGroup, invoke_without_command=True)
@data_option
@json_option
@click.pass_context
def users(context: click.Context, data: Path | None, as_json: bool) -> None:
    """List users, or invite or revoke one."""
    if context.invoked_subcommand:
        return
    found = list(Client(data).every("users"))
    if as_json:
        print_json({"users": found})
        return
    rows = [
        (u["user_id"], u["name"], "admin" if u["admin"] else "user", local_time(u["created_at"]))
        for u in found
    ]
    print_table(("USER", "NAME", "ROLE", "JOINED"), rows)


@users.command()
@click.argument("name")
@click.option("--admin", is_flag=True)
@data_option
@json_option
def invite(name: str, admin: bool, data: Path | None, as_json: bool) -> None:
    """Make a user, and print the link with which they sign in."""
    made = Client(data).call("POST", "users", body={"name": name, "admin": admin})
    if as_json:
        print_json(made)
    else:
        click.echo(f"This link works once, for a week: {made['sign_in_url']}")


@users.command()
@click.argument("user_id")
@click.confirmation_option(prompt="Erase this user and all of their alerts?")
@data_option
def revoke(user_id: str, data: Path | None) -> None:
    """End a user's access and erase their data."""
    Client(data).call("DELETE", "users", user_id)
