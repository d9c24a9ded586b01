"""`lowtide sim load`: a real server under load, checked against what the shop did."""

from pathlib import Path
from typing import Any

import click

from lowtide.errors import UserError
from lowtide.terminal import json_option
from sim.cli.running import finish, hosting_options, in_process_option, play, progress


@click.command(context_settings={"show_default": True})
@click.option(
    "--limit", type=click.IntRange(1, 10_000), default=500, help="Requests a second, in all."
)
@click.option(
    "--seconds", type=click.IntRange(1, 86_400), default=300, help="How long to hold the load."
)
@click.option(
    "--products",
    type=click.IntRange(1, 1_000_000),
    show_default="10 times the limit",
    help="Products to track.",
)
@click.option(
    "--alerts",
    type=click.IntRange(1, 1_000_000),
    show_default="one a product",
    help="Alerts to set before the clock starts.",
)
@click.option(
    "--reports",
    type=click.IntRange(0, 10_000),
    default=0,
    help="Crowd reports a second, from installs of which a few lie.",
)
@click.option(
    "--charts", type=click.IntRange(0, 10_000), default=0, help="History requests a second."
)
@click.option(
    "--untidiness",
    type=click.FloatRange(0, 20),
    default=1.0,
    help="Multiplies the chance of each misbehaviour of the shop. With 0 it is tidy.",
)
@hosting_options
@in_process_option
@click.option(
    "--stack",
    type=click.Choice(["sqlite", "cluster"]),
    default="sqlite",
    help="With cluster, start a scratch mongod and redis-server from PATH.",
)
@click.option("--chaos", is_flag=True, help="Kill actors, the gateway and the stores under load.")
@click.option("--kills", type=click.IntRange(1), show_default="50", help="How many, with --chaos.")
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Settings to add. Any database or log they name must be an empty, scratch one.",
)
@click.option("--seed", default=0, help="Chooses the catalog, the targets and the order of kills.")
@json_option
def load(
    limit: int,
    products: int | None,
    alerts: int | None,
    stack: str,
    chaos: bool,
    kills: int | None,
    config: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Load a real server, and check what it says against what the shop did.

    Exits with 1 if a check fails.
    """
    from lowtide import settings
    from sim.scenarios.load.plan import Plan
    from sim.scenarios.load.run import run

    if kills and not chaos:
        raise UserError("--kills needs --chaos")
    settings.load(config)  # Checked alone first, so that an error in it names this file.
    products = products or 10 * limit
    if given["shops"] > products:
        raise UserError("--shops may not be more than --products")
    plan = Plan(
        limit=limit,
        products=products,
        alerts=alerts or products,
        kills=(kills or 50) if chaos else 0,
        cluster=stack == "cluster",
        more_settings=config.read_text(encoding="utf-8-sig") if config else "",
        **given,
    )

    report = play(run(plan, progress()))
    finish(report, as_json, checks=report.checks())
