import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json, local_time, money
from gateway.cli.user.naming import product_id
from lowtide.terminal import print_table


@click.command(cls=JsonCommand)
@click.argument("product")
@click.option("--range", "period", default="1y", show_default=True, help="7d, 3m, 1y or all.")
def history(product: str, period: str, client: Client) -> None:
    """Show a product's prices. PRODUCT is its id, its link, or the id of an alert on it."""
    found = client.call("GET", "products", product_id(client, product), "history", range=period)
    exit_if_json(found)
    rows: list[tuple[object, ...]] = []
    for segment in found["segments"]:
        if segment["after_gap"] and rows:
            rows.append(("...", "...", "not observed", "", ""))
        rows.append(
            (
                local_time(segment["from"]),
                local_time(segment["to"]),
                money(segment["cents"], found["currency"]),
                (segment["availability"] or "unknown").replace("_", " "),
                segment["source"],
            )
        )
    print_table(("FROM", "TO", "PRICE", "STOCK", "SOURCE"), rows)
    if low := money(found["low_cents"], found["currency"]):
        click.echo(f"All-time low: {low}")
