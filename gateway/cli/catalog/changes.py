"""The `lowtide catalog` commands on what moved: changes, the price index, and rules."""

from typing import Any

import click

from gateway.cli.catalog.client import Catalogs, catalog_command
from gateway.cli.output import exit_if_json, local_time, money
from gateway.cli.user.terms import percent
from lowtide.errors import UserError
from lowtide.terminal import plain, print_table

_KINDS = ["cut", "rise", "sold_out", "back_in_stock", "new", "delisted"]


def _signed(change: float | None) -> str | None:
    return None if change is None else f"{change:+.1f}%"


@catalog_command("changes")
@click.option("--run", type=click.IntRange(1), help="Its number. Default: the latest.")
@click.option("--kind", type=click.Choice(_KINDS))
@click.option("--shop")
@click.option("--rule", metavar="ID", help="What one of your rules matched.")
@click.option("--limit", type=click.IntRange(1, 1000), default=100, show_default=True)
def changes(own: Catalogs, **query: Any) -> None:
    """Cuts, rises, sell-outs, and new and delisted links since the run before."""
    page = own.call("GET", "changes", **query)
    exit_if_json(page)
    click.echo(plain(page["overview"]))
    rows = [
        (
            *(x["kind"].replace("_", " "), x["sku"], x["shop"]),
            *(money(x[name], x["currency"]) for name in ("old_cents", "new_cents")),
            *(_signed(x["percent"]), x["name"]),
        )
        for x in page["changes"]
    ]
    if rows:
        print_table(("CHANGE", "SKU", "SHOP", "FROM", "TO", "BY", "ITEM"), rows)
    for shop, reason in page["not_compared"].items():
        click.echo(plain(f"{shop} was not compared: {reason}"))
    if page["next"]:
        click.echo("For more, use --kind, --shop or `lowtide catalog export --table changes`.")


@catalog_command("index")
@click.option("--by", type=click.Choice(["shop", "brand", "category"]), default="shop")
@click.option("--name", help="Only those whose names start so.")
@click.option("--runs", type=click.IntRange(1, 1000), default=1, help="How many. Default: 1.")
def index(own: Catalogs, **query: Any) -> None:
    """The price index of each shop, brand or category. It is 100 at the first run."""
    pages = list(own.client.pages("GET", "catalogs", own.id, "index", **query))
    whole, groups = pages[0]["catalog"], [group for page in pages for group in page["groups"]]
    exit_if_json({"catalog": whole, "groups": groups})
    if whole is None:
        click.echo("The index begins with the first run that finds a price.")
        return
    rows = (
        (
            *(series["name"], x["run"], local_time(x["at"]), f"{x['index']:.2f}"),
            *(_signed(x["change_percent"]), x["links"]),
        )
        for series in (whole | {"name": "(all)"}, *groups)
        for x in series["points"]
    )
    print_table((query["by"].upper(), "RUN", "AT", "INDEX", "IN THE RUN", "LINKS"), rows)


@catalog_command("rule")
@click.option("--undercut", metavar="PERCENT", help="A rival is this far below you; 0 for any.")
@click.option("--under-map", is_flag=True, help="A shop is below the minimum advertised price.")
@click.option("--move", metavar="PERCENT", help="A price moves this far between runs; 0 for any.")
@click.option("--direction", type=click.Choice(["down", "up", "any"]), help="Of --move.")
@click.option("--brand", help="Only its items.")
@click.option("--category", help="Only its items.")
def add_rule(
    own: Catalogs, undercut: str | None, under_map: bool, move: str | None, **body: Any
) -> None:
    """Set a rule for every item, present and future. Your rules send one message a run."""
    if bool(undercut) + under_map + bool(move) != 1:
        raise UserError("give one of --undercut, --under-map and --move")
    body["rule"] = name = "undercut" if undercut else "move" if move else "under_map"
    if size := undercut or move:
        body["percent"] = percent(size, name)
    made = own.call("POST", "rules", body=body)
    exit_if_json(made)
    click.echo(plain(f"Rule {made['rule_id']} is set: {made['wording']}."))
    if made["problem"]:
        click.echo(plain(f"Note: {made['problem']}."), err=True)


@catalog_command("rules")
@click.option("--delete", metavar="ID", help="Delete this one first.")
def list_rules(own: Catalogs, delete: str | None) -> None:
    """Your rules for a catalog, with what the last run matched and why any cannot fire."""
    if delete:
        own.client.call("DELETE", "rules", delete)
    found = own.call("GET", "rules")["rules"]
    exit_if_json(found)
    names = ("rule_id", "wording", "last_run", "matches", "standing", "problem")
    rows = ([rule[name] for name in names] for rule in found)
    print_table(("ID", "RULE", "RUN", "NEW", "TOLD BEFORE", "PROBLEM"), rows)
