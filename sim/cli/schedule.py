"""`lowtide sim schedule`, `coverage` and `lists`: what the scheduler makes of a budget."""

import sys
from functools import partial
from typing import IO

import click

from lowtide.errors import UserError
from lowtide.terminal import json_option, print_json, print_table

_HEADER = (
    "WORLD",
    "POLICY",
    "MEAN H",
    "GAIN",
    "P95 H",
    "MISSED",
    "LONGEST WAIT H",
    "UNTRACKED DAYS",
)


@click.command(context_settings={"show_default": True})
@click.option("--world", "names", multiple=True, help="Only this world. Repeatable.")
@click.option("--products", type=click.IntRange(500, 10**6), default=20_000, help="Tracked ones.")
@click.option("--days", type=click.IntRange(5, 3650), default=60)
@click.option("--seed", default=0)
@click.option(
    "--plot", "file", type=click.File("w"), default="schedule.svg", help="An SVG to write."
)
@json_option
def schedule(
    names: tuple[str, ...], products: int, days: int, seed: int, file: IO[str], as_json: bool
) -> None:
    """Compare the scheduler with fixed intervals, on one budget and a virtual clock."""
    import msgspec

    from sim.scenarios.schedule.compare import compare, plot
    from sim.scenarios.schedule.world import WORLDS

    worlds = {world.name: world for world in WORLDS}
    if unknown := set(names) - worlds.keys():
        raise UserError(f"there is no world {min(unknown)!r}; choose from {', '.join(worlds)}")

    def progress(name: str, day: int) -> None:
        if sys.stderr.isatty():
            click.echo(f"{name}: day {day} of {days}\x1b[K\r", nl=False, err=True)

    scores = {
        name: compare(worlds[name], products, days, seed, partial(progress, name))
        for name in names or worlds
    }
    file.write(plot(scores))
    if as_json:
        print_json(msgspec.to_builtins(scores))
        return
    rows = [
        (
            name,
            each.policy,
            f"{each.mean_delay_h:.2f}",
            f"{policies[1].mean_delay_h / each.mean_delay_h:.2f}",
            f"{each.p95_delay_h:.1f}",
            f"{each.missed:.1%}",
            f"{each.longest_wait_h:.1f}"
            + (f" (hot {each.longest_hot_wait_h:.2f})" if each.longest_hot_wait_h else ""),
            f"{each.untracked_days:.0f}",
        )
        for name, policies in scores.items()
        for each in policies
    ]
    print_table(_HEADER, rows)
    click.echo(f"The plot is in {file.name}")


@click.command(context_settings={"show_default": True})
@click.option("--products", type=click.IntRange(1, 10**6), default=180_000)
@click.option("--per-list", type=click.IntRange(1, 1000), default=48, help="Tiles a page.")
@click.option("--crawl-delay", type=click.FloatRange(0.001, 3600), default=2, help="Seconds.")
@click.option("--seed", default=0)
@json_option
def coverage(products: int, per_list: int, crawl_delay: float, seed: int, as_json: bool) -> None:
    """Time a catalog's first run at one large shop with category pages, on a virtual clock."""
    import msgspec

    from sim.scenarios.schedule.coverage import FirstRun

    found = FirstRun(products, per_list, round(1000 * crawl_delay), seed).run()
    if as_json:
        print_json(msgspec.to_builtins(found))
        return
    click.echo(
        f"{found.products:,} products were covered in {found.hours:.1f} hours, by"
        f" {found.list_requests:,} requests for lists and {found.product_requests:,} for products."
        f" {found.wrong_prices:,} prices were wrong."
    )


@click.command(context_settings={"show_default": True})
@click.option("--products", type=click.IntRange(200, 10**5), default=2400)
@click.option("--limit", type=click.IntRange(1, 1000), default=20, help="Requests a second.")
@click.option("--drops", type=click.IntRange(1, 100), default=60)
@click.option("--seed", default=0)
@click.option("--in-process", is_flag=True, help="Run the server without Ray.")
@json_option
def lists(
    products: int, limit: int, drops: int, seed: int, in_process: bool, as_json: bool
) -> None:
    """Time a real server's alerts at a shop with category pages."""
    import asyncio

    import msgspec

    from sim.scenarios.schedule.drops import measure

    found = asyncio.run(measure(products, limit, drops, seed, in_process=in_process))
    if as_json:
        print_json(msgspec.to_builtins(found))
        return
    click.echo(
        f"{found.told} of {found.drops} drops were told, in {found.mean_delay_s:.1f} s on average"
        f" and {found.longest_delay_s:.1f} s at most. Lies fired {found.false_alerts} alerts."
    )
