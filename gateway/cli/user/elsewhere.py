"""The command that compares a product with other shops."""

from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, local_time, money
from gateway.cli.user.naming import product_id
from gateway.cli.user.terms import amount, cents
from lowtide.terminal import plain, print_table


@click.command(cls=JsonCommand)
@click.argument("product")
@click.option("--add", metavar="URL", multiple=True, help="Its link at another shop.")
@click.option("--remove", metavar="URL", multiple=True, help="Leave this link out.")
@click.option("--below", metavar="AMOUNT", help="Alert when the cheapest shop reaches this.")
@click.option("--stop", is_flag=True, help="Drop your added links, and the alerts on the cheapest.")
def elsewhere(
    product: str,
    add: tuple[str, ...],
    remove: tuple[str, ...],
    below: str | None,
    stop: bool,
    client: Client,
) -> None:
    """Show the same thing at other shops. PRODUCT is an id, its start, or a link."""
    path = "products", product_id(client, product), "elsewhere"
    if below is not None:
        amount(below, "below")  # refused before anything is changed
    if stop:
        client.call("DELETE", *path)
    for url in add:
        client.call("POST", *path, body={"url": url})
    for url in remove:
        client.call("DELETE", *path, url=url)
    if below is not None:
        target = cents(below, "below", client.call("GET", *path)["currency"])
        client.call("POST", *path, "alerts", body={"target_cents": target})
    found = client.call("GET", *path)
    exit_if_json(found)
    heads = "SHOP", "PRICE", "SHIPPING", "UNIT PRICE", "CHECKED", "NOTE", "LINK"
    print_table(heads, (_row(offer, found) for offer in found["offers"]))
    if len(found["offers"]) == 1:
        click.echo("No other shop is known to sell it. Add one with --add URL.")
    for alert in found["alerts"]:
        click.echo(plain(f"Alert {alert['alert_id']}: {alert['facts']['condition']}"))


def _row(offer: dict[str, Any], found: dict[str, Any]) -> tuple[object, ...]:
    currency, shipping = offer["currency"], offer["shipping_cents"]
    notes = (
        offer["cheapest"] and "cheapest",
        offer["converted"] and f"about {money(offer['compared_cents'], found['currency'])}",
        offer["problem"] or offer["excluded"],
        found["alerts"] and not offer["watched"] and "not in your alert",
    )
    return (
        offer["shop"],
        money(offer["cents"], currency),
        "free" if shipping == 0 else money(shipping, currency),
        offer["unit"] and f"{money(offer['unit_cents'], currency)} a {offer['unit']}",
        local_time(offer["last_checked"]),
        ", ".join(str(note) for note in notes if note),
        offer["url"],
    )
