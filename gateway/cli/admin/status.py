from typing import Any

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import exit_if_json
from lowtide.terminal import plain, print_table
from lowtide.times import SECOND, in_words

_CHORES_SHOWN = 5
_SHOPS_PER_CALL = 5000
_HEADER = ("SHOP", "HOT", "TRACKED", "UNTRACKED", "LIMIT/S", "NEEDED/S", "USED", "FAILURES")


@click.command(cls=JsonCommand)
def status(client: Client) -> None:
    """Show whether Lowtide is keeping its promises, shop by shop."""
    found = client.call("GET", "status", limit=_SHOPS_PER_CALL)
    while found.get("next"):
        more = client.call("GET", "status", limit=_SHOPS_PER_CALL, cursor=found["next"])
        found = more | {"shops": found["shops"] + more["shops"]}
    exit_if_json(found)
    ailing = [f"{each['name']}: {each['problem']}" for each in found["actors"] if each["problem"]]
    click.echo("\n".join(map(plain, ailing)) or f"All {len(found['actors'])} actors are at work.")
    for actor in found["actors"]:
        for reason in list(dict.fromkeys(actor["failing_chores"]))[:_CHORES_SHOWN]:
            click.echo(plain(f"{actor['name']} keeps trying a chore that failed: {reason}"))
    click.echo("Lag: " + ", ".join(map(_lag, found["lag"])))
    if p99 := found["delivery_delay_s"]["p99"]:
        p50 = found["delivery_delay_s"]["p50"]
        click.echo(f"Change to delivery: half within {p50:g} s, 99% within {p99:g} s")
    if found["set_aside"]:
        click.echo(
            f"Records set aside as unprocessable: {found['set_aside']} (see `lowtide set-aside`)"
        )
    if found["shops"]:
        click.echo("\nEach tier shows its products and the age of its oldest price.")
        print_table(_HEADER, map(_row, found["shops"]))
    for shop in found["shops"]:
        for note in shop["notes"]:
            click.echo(plain(f"{shop['shop']}: {note}"))


def _lag(lag: dict[str, Any]) -> str:
    waiting = lag["log_entries"] + lag["hand_offs"]
    return f"{lag['actor']} {lag['seconds']:.1f} s" + (f" ({waiting} waiting)" if waiting else "")


def _row(shop: dict[str, Any]) -> list[object]:
    ages = shop["oldest_price_s"]
    return [
        shop["shop"],
        *(
            f"{count:,} ({in_words(int(ages[tier] * SECOND))})" if tier in ages else f"{count:,}"
            for tier, count in shop["products"].items()
        ),
        f"{shop['requests_per_second']:.3g}",
        f"{shop['needed_per_second']:.3g}",
        f"{shop['tokens_used']:,}",
        ", ".join(f"{count} {stage}" for stage, count in shop["failures"].items() if count) or None,
    ]
