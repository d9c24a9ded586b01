"""`lowtide sim`: runs against simulated shops, on loopback only."""

import click

from sim.cli.catalog import catalog
from sim.cli.crowd import crowd
from sim.cli.faults import faults
from sim.cli.load import load
from sim.cli.quotes import fanout, quotes, replay
from sim.cli.schedule import coverage, lists, schedule
from sim.cli.year import year


@click.group(
    commands=[catalog, coverage, crowd, fanout, faults, lists, load, quotes, replay, schedule, year]
)
def sim() -> None:
    """Test Lowtide against simulated shops and users."""
