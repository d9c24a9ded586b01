"""`lowtide bench`: how fast every feature is on this machine."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lowtide.terminal import json_option
from sim.cli.running import finish, hosting_options, play, progress


@click.command(context_settings={"show_default": True})
@click.argument("names", nargs=-1)
@click.option("--size", type=click.Choice(["small", "large"]), default="small")
@click.option(
    "--pages",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of saved .html or .html.gz pages, for fetching, scale and reading.",
)
@click.option("--products", type=click.IntRange(100, 10**6), help="That are fetched.")
@click.option(
    "--catalog",
    type=click.IntRange(100, 5 * 10**6),
    help="Products in the smaller of the two catalogs that scale compares.",
)
@click.option("--seconds", type=click.IntRange(1, 10**6), help="Of each steady measurement.")
@click.option(
    "--restless",
    type=click.Choice(["words", "markup", "held-out"]),
    default="words",
    help="What differs at every visit: sentences and tokens, elements and recommendations too, "
    "or kinds that the shortcut was not tuned to.",
)
@hosting_options
@click.option("--in-process", is_flag=True, help="Run the servers without Ray.")
@json_option
def bench(
    names: tuple[str, ...],
    size: str,
    seconds: int | None,
    products: int | None,
    catalog: int | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Time every feature, on scratch servers and a simulated shop.

    NAMES chooses among fetching, scale, start-up, import, charts, lists, export, backup, alerts,
    commands, reports, reading, idle, soak, quotes, fan-out and shops. With the `bench` extra
    installed, fetching is compared with Scrapy.

    Exits with 1 if some work was not really done, but not for a missed goal.
    """
    from sim.bench.plan import SIZES, Plan
    from sim.bench.run import run

    asked = {"seconds": seconds, "products": products, "catalog": catalog}
    chosen = replace(SIZES[size], **{name: value for name, value in asked.items() if value})
    plan = Plan(chosen, **given)
    finish(play(run(names, plan, progress())), as_json, size=size)
