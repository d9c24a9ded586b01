from pathlib import Path
from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ListingGroup, data_option
from gateway.cli.output import local_time, money
from lowtide.terminal import json_option, print_json, print_table

_price_option = click.option(
    "--price", help="The doubted price that you mean, if the page has shown several."
)


@click.group(cls=ListingGroup, invoke_without_command=True)
@data_option
@json_option
@click.pass_context
def quarantine(context: click.Context, data: Path | None, as_json: bool) -> None:
    """List doubtful readings, and release or reject them."""
    if context.invoked_subcommand:
        return
    held = list(Client(data).every("quarantine"))
    if as_json:
        print_json({"quarantine": held})
    elif held:
        print_table(
            ("PRODUCT", "STANDS", "DOUBTED", "SINCE", "STATE", "WHY", "TITLE"), map(_row, held)
        )
    else:
        click.echo("Nothing is in quarantine.")


def _row(held: dict[str, Any]) -> tuple[object, ...]:
    waiting = "needs a decision" if held["needs_decision"] else "being checked"
    return (
        held["product_id"],
        money(held["confirmed_cents"], held["currency"]),
        money(held["held_cents"], held["held_currency"]),
        local_time(held["held_at"]),
        waiting if held["verdict"] == "open" else held["verdict"],
        held["reason"],
        held["title"][:50],
    )


@quarantine.command()
@click.argument("products", nargs=-1, required=True)
@_price_option
@data_option
def release(products: tuple[str, ...], price: str | None, data: Path | None) -> None:
    """Accept the doubted price if a new fetch gives it again."""
    _decide(Client(data), products, "release", price)


@quarantine.command()
@click.argument("products", nargs=-1, required=True)
@_price_option
@data_option
def reject(products: tuple[str, ...], price: str | None, data: Path | None) -> None:
    """Never accept the doubted price."""
    _decide(Client(data), products, "reject", price)


def _decide(client: Client, products: tuple[str, ...], verb: str, price: str | None) -> None:
    for product in products:
        client.call("POST", "quarantine", product, verb, body={"price": price})


@quarantine.command()
@click.argument("shop")
@data_option
def reset(shop: str, data: Path | None) -> None:
    """Reset a shop's breaker."""
    Client(data).call("DELETE", "shops", shop, "breaker")


@click.command()
@click.argument("product")
@click.argument("start")
@data_option
def strike(product: str, start: str, data: Path | None) -> None:
    """Remove a false segment from history. START is its `from` in `history --json`."""
    Client(data).call("POST", "products", product, "strike", body={"start": start})
