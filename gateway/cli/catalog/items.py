"""The `lowtide catalog` commands on items: the matrix, the review queue and alerts."""

import time
from typing import Any

import click

from gateway.cli.catalog.client import Catalogs, catalog_command, day, limit_option
from gateway.cli.output import exit_if_json, money
from gateway.cli.user.naming import product_id
from gateway.cli.user.terms import number, term_options, terms_body
from lowtide.errors import UserError
from lowtide.terminal import plain, print_table
from lowtide.times import SECOND, in_words

_LOOKS = 20


@catalog_command("matrix")
@click.option("--date", help="As it stood at the end of this day, as YYYY-MM-DD.")
@click.option("--sku", help="Only SKUs that start so.")
@limit_option
def matrix(own: Catalogs, date: str | None, **query: Any) -> None:
    """Each item's price at each shop, with its age. Prices in brackets are not ranked."""
    page = own.call("GET", "items", date=day(date), **query)
    exit_if_json(page)
    currency = page["currency"]
    rows = [
        (
            item["sku"],
            *(money(item[name], currency) for name in ("own_cents", "cheapest_cents", "gap_cents")),
            item["position"],
            *(_cell(item, shop, currency) for shop in page["shops"]),
        )
        for item in page["items"]
    ]
    print_table(("SKU", "OWN", "CHEAPEST", "GAP", "POSITION", *page["shops"]), rows)
    for shop, reason in page["quarantined"].items():
        click.echo(plain(f"{shop} is quarantined, and its last good prices stand: {reason}"))
    if page["next"]:
        click.echo("There may be more: use --sku, or `lowtide catalog export --table matrix`.")


def _cell(item: dict[str, Any], shop: str, currency: str) -> str | None:
    if (cell := item["cells"].get(shop)) is None:
        return None
    if cell["cents"] is None:
        return str(cell["note"])
    listing = next(each for each in item["listings"] if each["url"] == cell["url"])
    text = f"{_price(listing, currency)} {_age(cell)}"
    return f"({text}, {listing['excluded']})" if listing["excluded"] else text


def _per_unit(listing: dict[str, Any], usual: str, currency: str) -> str | None:
    text = money(listing["unit_cents"], currency)
    return text if listing["unit"] in (None, usual) else f"{text} per {listing['unit']}"


def _price(listing: dict[str, Any], currency: str) -> str | None:
    if listing["compared_cents"] is None:
        return money(listing["cents"], listing["currency"])
    note = f" converted from {listing['currency']}" if listing["converted"] else ""
    return f"{money(listing['compared_cents'], currency)}{note}"


def _age(listing: dict[str, Any]) -> str | None:
    age = listing["age_seconds"]
    return None if age is None else f"{in_words(age * SECOND)} old"


@catalog_command("item")
@click.argument("sku")
def show_item(own: Catalogs, sku: str) -> None:
    """One item: every listing with its price, unit price and mapping."""
    _show(own.client.call("GET", "items", own.item(sku)))


def _show(detail: dict[str, Any]) -> None:
    exit_if_json(detail)
    item, currency = detail["item"], detail["currency"]
    click.echo(plain(f"{item['sku']}: {item['name']}"))
    if own := item["own_cents"]:
        margin = "" if item["cost_cents"] is None else f", a margin of {item['margin_percent']}%"
        source = f", from {item['own_url']}" if item["own_observed_at"] else ""
        click.echo(plain(f"Own price: {money(own, currency)}{margin}{source}"))
    if item["own_problem"]:
        click.echo(plain(f"Its own link gives no price: {item['own_problem']}"))
    header = (
        "RANK",
        "SHOP",
        "PRICE",
        f"PER {item['unit'].upper()}",
        "AGE",
        "MATCH",
        "NOTE",
        "LINK",
    )
    rows = (
        (
            *(x["rank"], x["shop"], _price(x, currency), _per_unit(x, item["unit"], currency)),
            _age(x),
            *(f"{x['state']}: {x['reason']}", x["missed"] or x["excluded"], x["url"]),
        )
        for x in item["listings"]
    )
    print_table(header, rows)


@catalog_command("group")
@click.argument("sku")
@click.argument("products", nargs=-1, required=True)
def group_products(own: Catalogs, sku: str, products: tuple[str, ...]) -> None:
    """Make an item of products that you track, given by link, id or the start of one."""
    ids = [product_id(own.client, each) for each in products]
    detail = own.call("POST", "items", body={"sku": sku, "product_ids": ids})
    for _ in range(_LOOKS if own.view["continuous"] else 0):  # its prices follow in a moment
        if all(listing["observed_at"] for listing in detail["item"]["listings"]):
            break
        time.sleep(0.1)
        detail = own.client.call("GET", "items", detail["item"]["item_id"])
    _show(detail)


@catalog_command("review")
@limit_option
def review(own: Catalogs, limit: int) -> None:
    """Listings that look like their item, and wait for `lowtide catalog decide`."""
    page = own.call("GET", "items", review=True, limit=limit)
    exit_if_json(page)
    rows = (
        (item["sku"], item["name"], x["evidence"]["title"], f"{x['confidence']:.0%}", x["url"])
        for item in page["items"]
        for x in item["listings"]
        if x["state"] == "review"
    )
    print_table(("SKU", "ITEM", "PAGE", "LIKENESS", "LINK"), rows)


@catalog_command("decide")
@click.argument("sku")
@click.argument("url")
@click.argument("decision", type=click.Choice(["confirmed", "rejected", "open", "removed"]))
def decide(own: Catalogs, sku: str, **body: str) -> None:
    """Say whether a link sells an item. A link that the item lacks is added."""
    _show(own.client.call("PUT", "items", own.item(sku), "listings", body=body))


@catalog_command("undo")
@click.argument("sku")
def undo(own: Catalogs, sku: str) -> None:
    """Take back an item's latest change: a decision, an edit, an import or its removal."""
    from lowtide.catalog.model import item_id

    try:
        id = own.item(sku)
    except UserError:
        id = item_id(own.id, sku)  # a removed item is found by nothing else
    try:
        _show(own.client.call("POST", "items", id, "undo", body={}))
    except UserError as error:
        raise UserError(str(error).replace(id, f"with the SKU {sku}")) from None


@catalog_command("match")
def match(own: Catalogs) -> None:
    """Link the products that you track, or that discovery has read, to their items."""
    found, count = list[Any](), 0
    for page in own.client.pages("POST", "catalogs", own.id, "matches", limit=500):
        found += page["matches"]
        count += page["looked_at"]
        if page["next"]:
            click.echo(f"Looked at {count:,} products", err=True)
    exit_if_json(found)
    rows = ((x["sku"], x["mapping"]["state"], x["mapping"]["reason"], x["url"]) for x in found)
    print_table(("SKU", "STATE", "REASON", "LINK"), rows)


@catalog_command("rebuild")
def rebuild(own: Catalogs) -> None:
    """Take every link's price from the kept observations, and judge and rank it again."""
    own.call("POST", "rebuild")
    click.echo("The rebuild has begun, and goes on in the background.", err=True)


@catalog_command("alert")
@click.argument("sku")
@click.option("--below", metavar="AMOUNT", help="The cheapest anywhere is at or below this.")
@click.option("--undercut", metavar="PERCENT", help="A rival is this far below your own price.")
@click.option("--under-map", is_flag=True, help="A shop is below your minimum advertised price.")
@term_options
def alert(
    own: Catalogs, sku: str, below: str | None, undercut: str | None, under_map: bool, **terms: Any
) -> None:
    """Set an alert on an item."""
    if bool(below) + bool(undercut) + under_map != 1:
        raise UserError("give one of --below, --undercut and --under-map")
    rule: dict[str, object] = {"rule": "under_map"}
    if below:
        rule = {"rule": "cheapest", "target_cents": own.cents(below, "below")}
    elif undercut:
        percent = float(number(undercut.removesuffix("%"), "undercut", "5%"))
        rule = {"rule": "undercut", "percent": percent}
    made = own.client.call("POST", "items", own.item(sku), "alerts", body=rule | terms_body(terms))
    exit_if_json(made)
    click.echo(plain(f"Alert {made['alert_id']} is set on {made['title']}."))
