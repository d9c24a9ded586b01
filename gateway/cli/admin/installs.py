import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time
from gateway.cli.user.naming import whole_id
from lowtide.terminal import print_table


@click.group(cls=ListingGroup)
@click.option("--open", "keyless", is_flag=True, help="Those that joined with no key (admin).")
def installs(keyless: bool, client: Client) -> None:
    """List the browsers paired with the extension, or pair or revoke one."""
    found = list(client.every("installs", open="true" if keyless else None))
    exit_if_json({"installs": found})
    if not found:
        click.echo("No browser is paired. Pair one with `lowtide installs add`.")
        return
    rows = [(each["install_id"], local_time(each["created_at"]), each["label"]) for each in found]
    print_table(("INSTALL", "PAIRED", "LABEL"), rows)


@installs.command()
@click.option("--label", default="", help="A reminder of which browser it is.")
def add(label: str, client: Client) -> None:
    """Print a pairing code to paste into the extension."""
    made = client.call("POST", "installs", body={"label": label})
    exit_if_json(made)
    click.echo(f"Paste this into the extension. It is shown once:\n{made['pairing_code']}")


@installs.command(cls=ClientCommand)
@click.argument("install_id")
def revoke(install_id: str, client: Client) -> None:
    """Make an install's token useless at once."""
    client.call("DELETE", "installs", whole_id(client, "install", install_id))
