"""`lowtide sim year`: a home-sized server for a long time, on a virtual clock."""

import click

from lowtide.terminal import json_option
from sim.cli.running import finish, progress


@click.command(context_settings={"show_default": True})
@click.option("--days", type=click.IntRange(24, 3650), default=365)
@click.option(
    "--interval",
    type=click.Choice(["30m", "2h", "6h", "12h", "24h"]),
    default="12h",
    help="Between fetches of a product. A server's own default is 30m.",
)
@click.option("--seed", type=click.IntRange(0), default=0)
@json_option
def year(days: int, interval: str, seed: int, as_json: bool) -> None:
    """Track 40 products at 15 shops, and check that alerts stay right and only history grows.

    Exits with 1 if a check fails.
    """
    from sim.scenarios.year.run import run

    finish(run(days, interval, seed, progress()), as_json)
