from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time, money
from gateway.cli.user.naming import product_id
from gateway.cli.user.terms import amount
from lowtide.terminal import print_table

_price_option = click.option(
    "--price", help="The doubted price that you mean, if the page has shown several."
)


@click.group(cls=ListingGroup)
def quarantine(client: Client) -> None:
    """List doubtful readings, and release or reject them."""
    held = list(client.every("quarantine"))
    exit_if_json({"quarantine": held})
    if held:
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


@quarantine.command(cls=ClientCommand)
@click.argument("products", nargs=-1, required=True)
@_price_option
def release(products: tuple[str, ...], price: str | None, client: Client) -> None:
    """Accept the doubted price if a new fetch gives it again."""
    _decide(client, products, "release", price)


@quarantine.command(cls=ClientCommand)
@click.argument("products", nargs=-1, required=True)
@_price_option
def reject(products: tuple[str, ...], price: str | None, client: Client) -> None:
    """Never accept the doubted price."""
    _decide(client, products, "reject", price)


def _decide(client: Client, products: tuple[str, ...], verb: str, price: str | None) -> None:
    for product in products:
        client.call(
            "POST",
            "quarantine",
            product_id(client, product, ("quarantine",)),
            verb,
            body={"price": price and amount(price, "price")[0]},
        )


@quarantine.command(cls=ClientCommand)
@click.argument("shop")
def reset(shop: str, client: Client) -> None:
    """Reset a shop's breaker."""
    client.call("DELETE", "shops", shop, "breaker")


@click.command(cls=ClientCommand)
@click.argument("product")
@click.argument("start")
def strike(product: str, start: str, client: Client) -> None:
    """Remove a false segment from history. START is its `from` in `history --json`."""
    client.call("POST", "products", product_id(client, product), "strike", body={"start": start})
