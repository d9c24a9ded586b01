from pathlib import Path

import click

from gateway.cli.client import Client
from gateway.cli.options import data_option
from lowtide.terminal import json_option, print_json


@click.command()
@click.option("--user", help="Whose link; only an admin may name someone else.")
@data_option
@json_option
def login(user: str | None, data: Path | None, as_json: bool) -> None:
    """Print a link that signs one browser in to the web app. It works once, within a day."""
    link = Client(data).call("POST", "sign-in-links", body={"user": user})
    if as_json:
        print_json(link)
    else:
        click.echo(link["url"])
