from pathlib import Path

import click

from gateway.cli.client import Client
from gateway.cli.options import ListingGroup, data_option
from gateway.cli.output import local_time
from lowtide.terminal import json_option, print_json, print_table


@click.group(cls=ListingGroup, invoke_without_command=True)
@click.option("--open", "keyless", is_flag=True, help="Those that joined with no key (admin).")
@data_option
@json_option
@click.pass_context
def installs(context: click.Context, keyless: bool, data: Path | None, as_json: bool) -> None:
    """List the browsers paired with the extension, or pair or revoke one."""
    if context.invoked_subcommand:
        return
    found = list(Client(data).every("installs", open="true" if keyless else None))
    if as_json:
        print_json({"installs": found})
        return
    if not found:
        click.echo("No browser is paired. Pair one with `lowtide installs add`.")
        return
    rows = [(each["install_id"], local_time(each["created_at"]), each["label"]) for each in found]
    print_table(("INSTALL", "PAIRED", "LABEL"), rows)


@installs.command()
@click.option("--label", default="", help="A reminder of which browser it is.")
@data_option
@json_option
def add(label: str, data: Path | None, as_json: bool) -> None:
    """Print a pairing code to paste into the extension."""
    made = Client(data).call("POST", "installs", body={"label": label})
    if as_json:
        print_json(made)
    else:
        click.echo(f"Paste this into the extension. It is shown once:\n{made['pairing_code']}")


@installs.command()
@click.argument("install_id")
@data_option
def revoke(install_id: str, data: Path | None) -> None:
    """Make an install's token useless at once."""
    Client(data).call("DELETE", "installs", install_id)
