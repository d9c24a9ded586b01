"""`lowtide sim`: runs against simulated shops, on loopback or on a network of its own."""

import click

from sim.cli.catalog import catalog
from sim.cli.crowd import crowd
from sim.cli.faults import faults
from sim.cli.load import load
from sim.cli.partitions import partitions
from sim.cli.quotes import fanout, quotes, replay
from sim.cli.schedule import coverage, lists, schedule
from sim.cli.year import year


@click.group(
    commands=[
        catalog,
        coverage,
        crowd,
        fanout,
        faults,
        lists,
        load,
        partitions,
        quotes,
        replay,
        schedule,
        year,
    ]
)
def sim() -> None:
    """Test Lowtide against simulated shops and users."""
