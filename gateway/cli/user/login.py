import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json


@click.command(cls=JsonCommand)
@click.option("--user", help="Whose link; only an admin may name someone else.")
def login(user: str | None, client: Client) -> None:
    """Print a link that signs one browser in to the web app. It works once, within a day."""
    link = client.call("POST", "sign-in-links", body={"user": user})
    exit_if_json(link)
    click.echo(link["url"])
