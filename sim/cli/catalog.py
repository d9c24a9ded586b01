"""`lowtide sim catalog`: measures catalogs against simulated shops and labelled pairs."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from lowtide.terminal import Progress, json_option, print_json, print_table
from sim.cli.running import in_process_option, play


@click.group(context_settings={"show_default": True})
def catalog() -> None:
    """Measure catalog runs, imports and matching."""


@catalog.command()
@click.option("--items", type=click.IntRange(20, 100_000), default=100, help="At each shop.")
@click.option("--seed", type=int, default=0)
@in_process_option
@json_option
def run(items: int, seed: int, in_process: bool, as_json: bool) -> None:
    """Run a catalog over 14 shops, two of them faulty. Exits with 1 if a check fails."""
    from sim.scenarios.catalog.run import simulate

    report = play(
        simulate(items, seed, in_process=in_process, progress=Progress(time.monotonic).show)
    )
    _conclude(report, as_json)


@catalog.command()
@click.option("--items", type=click.IntRange(10, 10_000), default=200, help="In the catalog.")
@click.option("--seed", type=int, default=0)
@in_process_option
@json_option
def find(items: int, seed: int, in_process: bool, as_json: bool) -> None:
    """Search four rivals for items that have no links. Exits with 1 if a check fails."""
    from sim.scenarios.catalog.finding.run import simulate

    progress = Progress(time.monotonic).show
    _conclude(play(simulate(items, seed, in_process=in_process, progress=progress)), as_json)


@catalog.command()
@click.option("--listings", type=click.IntRange(1, 5_000_000), default=1_200_000)
@click.option("--shops", type=click.IntRange(1, 200), default=14, help="Listings for each item.")
@in_process_option
@json_option
def size(listings: int, shops: int, in_process: bool, as_json: bool) -> None:
    """Time the import and the exports of a large catalog, and watch their memory."""
    from sim.scenarios.catalog.size import measure

    _print(play(measure(listings, shops, in_process=in_process)), as_json)


@catalog.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", default="valid", help="Reads FOLDER/*/SPLIT.jsonl.gz.")
@click.option("--fit", is_flag=True, help="Print weights fitted on the train splits. Needs numpy.")
@json_option
def matching(folder: Path, split: str, fit: bool, as_json: bool) -> None:
    """Score suggestions and automatic matches on labelled pairs of listings."""
    from sim.scenarios.catalog import matching

    if fit:
        weights = matching.fit(folder)
        print_json({"bias": weights.pop("bias"), "weights": weights})
    else:
        _print([matching.score(*each) for each in matching.sets(folder, split)], as_json)


def _conclude(report: Any, as_json: bool) -> None:
    _print(report if as_json else report.shops, as_json)
    for check, passed in () if as_json else report.checks.items():
        click.echo(f"{'ok' if passed else 'FAILED':6} {check}")
    sys.exit(not all(report.checks.values()))


def _print(result: Any, as_json: bool) -> None:
    import msgspec

    data = msgspec.to_builtins(result)
    if as_json:
        print_json(data)
    else:
        print_table([name.upper() for name in data[0]], (row.values() for row in data))
