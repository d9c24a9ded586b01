import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time
from gateway.cli.user.naming import whole_id
from lowtide.terminal import print_table


@click.group(cls=ListingGroup)
def users(client: Client) -> None:
    """List users, or invite or revoke one."""
    found = list(client.every("users"))
    exit_if_json({"users": found})
    rows = [
        (u["user_id"], u["name"], "admin" if u["admin"] else "user", local_time(u["created_at"]))
        for u in found
    ]
    print_table(("USER", "NAME", "ROLE", "JOINED"), rows)


@users.command()
@click.argument("name")
@click.option("--admin", is_flag=True)
def invite(name: str, admin: bool, client: Client) -> None:
    """Make a user, and print the link with which they sign in."""
    made = client.call("POST", "users", body={"name": name, "admin": admin})
    exit_if_json(made)
    click.echo(f"This link works once, for a week: {made['sign_in_url']}")


@users.command("allow-search", cls=ClientCommand)
@click.argument("user")
@click.option("--off", is_flag=True, help="Take the permission back.")
def allow_search(user: str, off: bool, client: Client) -> None:
    """Let a user, by name or id, run `lowtide catalog find`."""
    named = (u["user_id"] for u in client.every("users") if u["name"].casefold() == user.casefold())
    id = next(named, None) or whole_id(client, "user", user)
    client.call("PATCH", "users", id, body={"may_search": not off})


@users.command(cls=ClientCommand)
@click.argument("user_id")
@click.confirmation_option(prompt="Erase this user and all of their alerts?")
def revoke(user_id: str, client: Client) -> None:
    """End a user's access and erase their data."""
    client.call("DELETE", "users", whole_id(client, "user", user_id))
