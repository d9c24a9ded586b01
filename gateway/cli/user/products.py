"""The commands on products. Each takes a product's id, the start of one, or its link."""

from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import ClientCommand, JsonCommand, ListingGroup
from gateway.cli.output import exit_if_json, local_time, money
from gateway.cli.user.naming import product_id
from lowtide.errors import UserError
from lowtide.terminal import plain, print_table


@click.group(cls=ListingGroup)
def products(client: Client) -> None:
    """List the products that you track, with or without an alert, or change one."""
    found = {each["product_id"]: each for each in client.every("products")}
    for alert in client.every("alerts"):
        if id := alert["product_id"]:
            shown = {name: alert[name] for name in _FROM_ALERT} | {"url": alert["product_url"]}
            product = found.setdefault(id, shown)
            product["alerts"] = product.get("alerts", 0) + 1
    listed = [{"alerts": 0} | each for each in found.values()]
    exit_if_json({"products": listed})
    if not listed:
        click.echo("No products. Add one with `lowtide track URL`.")
    else:
        print_table(("PRODUCT", "NOW", "ALERTS", "CHECKED", "WHAT"), map(_row, listed))


_FROM_ALERT = (
    *("product_id", "title", "currency", "current_cents"),
    *("availability", "last_checked", "problem"),
)


def _row(product: dict[str, Any]) -> tuple[object, ...]:
    name = (product["title"] or product["url"] or "")[:60]
    return (
        product["product_id"],
        _price(product),
        str(product["alerts"]),
        local_time(product["last_checked"]),
        f"{name} ({product['problem']})" if product["problem"] else name,
    )


def _price(product: dict[str, Any]) -> str | None:
    sold_out = product["availability"] == "out_of_stock"
    return "sold out" if sold_out else money(product["current_cents"], product["currency"])


def _describe(product: dict[str, Any]) -> str:
    return plain(f"{product['title'] or product['url']} is {_price(product) or 'not known yet'}.")


@click.command(cls=ClientCommand)
@click.argument("product")
def untrack(product: str, client: Client) -> None:
    """Stop tracking a product, and delete your alerts on it. Its history is kept."""
    client.call("DELETE", "products", product_id(client, product))


@click.command(cls=JsonCommand)
@click.argument("named", metavar="PRODUCT...", nargs=-1, required=True)
def refresh(named: tuple[str, ...], client: Client) -> None:
    """Fetch products now, under their shops' limits. PRODUCT is an id, its start, or a link."""
    ids = [product_id(client, each) for each in named]
    if len(ids) > 1:
        asked = client.call("POST", "products", "check", body={"product_ids": ids})
        exit_if_json(asked)
        click.echo(f"Checking {len(asked['product_ids'])}. See `lowtide products`.")
        return
    with client.open("POST", "products", ids[0], "check", body={}) as response:
        waits, product = response.status == 202, client.document(response)
    exit_if_json(product)
    if waits:
        when = f" around {local_time(product['next_check'])}" if product["next_check"] else " later"
        click.echo(plain(f"It will be checked{when}. {product['next_check_reason']}"))
    elif product["problem"]:
        raise UserError(f"the check gave no new price: {product['problem']}")
    else:
        click.echo(_describe(product))


@products.command()
@click.argument("product")
@click.option("--name", "title", help="Your own name for it. An empty one goes back to the shop's.")
@click.option("--link", "url", metavar="URL", help="Move your alerts and its history there.")
def edit(product: str, client: Client, **given: str | None) -> None:
    """Rename a product or move it to a new link, for yourself alone."""
    body = {name: value for name, value in given.items() if value is not None}
    if not body:
        raise UserError("say what to change: --name or --link")
    edited = client.call("PATCH", "products", product_id(client, product), body=body)
    exit_if_json(edited)
    click.echo(f"{_describe(edited)}\nProduct {edited['product_id']}")
