"""`lowtide catalog suggest`: margins, and the prices that the catalog's rule suggests."""

from typing import Any

import click

from gateway.cli.catalog.client import Catalogs, catalog_command, limit_option
from gateway.cli.output import exit_if_json, money
from lowtide.terminal import plain, print_table


@catalog_command("suggest")
@click.option("--sku", help="Only SKUs that start so.")
@limit_option
def suggest(own: Catalogs, **query: Any) -> None:
    """Each item's margin and suggested price. `set --beat --least-margin` gives the rule."""
    page = own.call("GET", "items", **query)
    exit_if_json(page)
    header = "SKU", "COST", "OWN", "MARGIN", "CHEAPEST", "SUGGESTED", "MARGIN THEN", "REASON"
    print_table(header, (_row(item, page["currency"]) for item in page["items"]))
    for item in page["items"]:
        if item["own_problem"]:
            click.echo(plain(f"{item['sku']}: its own link gives no price: {item['own_problem']}"))
    if page["next"]:
        click.echo("There may be more: use --sku, or `lowtide catalog export --table suggestions`.")


def _row(item: dict[str, Any], currency: str) -> tuple[object, ...]:
    suggested = item["suggestion"]
    return (
        item["sku"],
        money(item["cost_cents"], currency),
        money(item["own_cents"], currency),
        _share(item["margin_percent"]),
        money(item["cheapest_cents"], currency),
        money(suggested["cents"], currency),
        _share(suggested["margin_percent"]),
        suggested["reason"],
    )


def _share(percent: float | None) -> str | None:
    return None if percent is None else f"{percent:.1f}%"
