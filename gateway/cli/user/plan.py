"""`lowtide plan`: how long a shop's pages take at its limit."""

import math

import click

from gateway.cli.client import Client
from gateway.cli.options import JsonCommand
from gateway.cli.output import wants_json
from lowtide.errors import UserError
from lowtide.terminal import print_json
from lowtide.times import SECOND, Duration, in_words


@click.command(cls=JsonCommand)
@click.argument("shop", required=False)
@click.option("--pages", type=click.IntRange(0, 10**12), help="Default: the shop's products.")
@click.option("--limit", type=click.FloatRange(1e-5, 1e9), help="Requests a second.")
@click.option("--crawl-delay", type=click.FloatRange(1e-3, 86_400), help="Seconds a request.")
@click.option("--per-list", type=click.IntRange(1, 10**6), help="Prices on a page of its lists.")
@click.option("--deadline", type=Duration.parse, metavar="TIME", help='Such as "24h" or "7d".')
def plan(
    shop: str | None,
    pages: int | None,
    limit: float | None,
    crawl_delay: float | None,
    per_list: int | None,
    deadline: int | None,
    client: Client,
) -> None:
    """Tell how long pages take to fetch, and whether a deadline can be met.

    Give numbers, or a SHOP whose limit, promised checks and proven lists the running server knows.
    Exits with 1 if the deadline cannot be met.
    """
    import msgspec

    from lowtide.scheduling.coverage import plan as work_out
    from lowtide.scheduling.list_counts import Reach

    rates = [rate for rate in (limit, crawl_delay and 1 / crawl_delay) if rate]
    promised, lists = 0.0, Reach()
    if shop:
        known = client.call("GET", "shops", shop, "limit")
        rates, promised = rates or [known["requests_per_second"]], known["promised_per_second"]
        pages = known["products"] or None if pages is None else pages
        lists = Reach(known["listed"], known["list_pages"], known["products"])
    if pages is None:
        raise UserError("give --pages, or a shop that has products")
    if not rates or any(map(math.isnan, rates)):
        raise UserError("give --limit or --crawl-delay as a number, or a shop")
    if deadline == 0:
        raise UserError("the deadline must be longer than zero")
    if per_list:
        lists = Reach(pages, math.ceil(pages / per_list), pages)
    found = work_out(pages, min(rates), promised=promised, deadline=deadline, lists=lists)
    if wants_json():
        print_json(msgspec.to_builtins(found))
    else:
        click.echo(f"{pages:,} pages at {min(rates):.4g} a second {_takes(found.takes_s)}.")
        if saved := pages - found.requests:
            click.echo(f"By its lists that is {found.requests:,} requests, which saves {saved:,}.")
        if promised:
            click.echo(f"Promised checks use {promised:.4g} a second of that.")
        if found.feasible:
            click.echo("The deadline can be met.")
    if found.feasible is False:
        raise UserError(
            f"the deadline cannot be met: {found.pages_by_deadline:,} pages fit in it,"
            f" and all would need {found.needed_per_second:.4g} requests a second"
        )


def _takes(seconds: float | None) -> str:
    if seconds is None:
        return "never finish, since nothing is spare"
    rough, hours = in_words(int(seconds * SECOND)), round(seconds / 3600, 1)
    return f"take {hours:,.12g} hours (about {rough})" if hours >= 48 else f"take {rough}"
