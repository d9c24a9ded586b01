"""`lowtide sim partitions`: a cluster of several hosts under load, whose network is cut."""

from pathlib import Path
from typing import Any

import click

from lowtide.terminal import json_option, print_json
from sim.cli.running import finish, play, progress
from sim.scenarios.partitions.kinds import Kind


@click.command(context_settings={"show_default": True})
@click.option("--cuts", type=click.IntRange(1), default=20, help="How many cuts to make and heal.")
@click.option(
    "--kind",
    "kinds",
    type=click.Choice([kind.value for kind in Kind]),
    multiple=True,
    show_default="all, in turn",
    help="What to cut. May be repeated.",
)
@click.option(
    "--hold",
    "hold_s",
    type=click.IntRange(0, 3600),
    default=20,
    help="Seconds that a cut lasts, or longer until work resumes.",
)
@click.option("--limit", type=click.IntRange(1, 1000), default=20, help="Requests a second.")
@click.option("--members", type=click.IntRange(1, 7), default=3, help="Of the MongoDB replica set.")
@click.option(
    "--keep",
    type=click.Path(file_okay=False, path_type=Path),
    help="A new folder in which to leave every host's logs and data.",
)
@click.option("--seed", default=0, help="Chooses the catalog, the targets and the nodes to cut.")
@json_option
def partitions(cuts: int, kinds: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Cut the network of a real cluster under load, in namespaces of its own.

    Exits with 1 if a check fails. Where it cannot run, it says why and exits with 0.
    """
    from sim.scenarios.partitions.run import obstacle, run

    if reason := obstacle():
        if as_json:
            print_json({"skipped": reason})
        else:
            click.echo(f"Skipped: {reason}.")
        return
    report = play(run(cuts, [*map(Kind, kinds or Kind)], progress=progress(), **given))
    finish(report, as_json, checks=report.checks())
