"""Plays the year, and takes samples as it goes."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

from msgspec import Struct

from actors.core.context import Context
from actors.roles import make_actor
from actors.runtime.in_process import InProcess
from lowtide import settings
from lowtide.times import SECOND
from sim.harness.figures import MB
from sim.scenarios.crowd.world import LoopClock
from sim.scenarios.faults.run import errors_told
from sim.scenarios.faults.world.loop import Process, VirtualLoop
from sim.scenarios.load.report import EXAMPLES, Check
from sim.scenarios.year.growth import Sample, growth_checks, take_sample
from sim.scenarios.year.household import DAY_S, Household
from storage.stores import open_stores

_SAMPLES = 12
# A year has 16 million idle ticks for each loop, so they are made rare. Work is not delayed by
# that, except what waits for a timer in the database, such as the end of a cooldown.
_IDLE_S = 1800
_RARE_TICKS = {
    "actors.core.owner._IDLE_TICK_S": _IDLE_S,
    "actors.fetcher.fetcher._IDLE_WAIT_S": _IDLE_S,
    "actors.shard.dispatcher._PULSE": _IDLE_S * SECOND,
    "actors.runtime.watchdog.STALL_S": 3 * _IDLE_S,
}


class Report(Struct):
    samples: list[Sample]
    checks: list[Check]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def text(self) -> str:
        header = ("day", "fetches", "told", "objects", "files, MB", "history, MB", "other, MB")
        rows = [
            [f"{count:,}" for count in (each.day, each.fetches, each.told, each.objects)]
            + [f"{n / MB:.2f}" for n in (each.files_bytes, each.history_bytes, each.other_bytes)]
            for each in self.samples
        ]
        table = ["".join(f"{cell:>13}" for cell in row) for row in (header, *rows)]
        return "\n".join([*table, "", *(line for each in self.checks for line in each.lines())])


def run(
    days: int, interval: str, seed: int = 0, progress: Callable[[str], None] = lambda _: None
) -> Report:
    """`interval` is every shop's `min_interval`."""
    chosen = settings.parse(f'[actors]\nfetchers = 1\n[defaults]\nmin_interval = "{interval}"')
    random, clock, process = Random(seed), LoopClock(), Process("home")
    errors: list[str] = []

    async def play(data: Path) -> Report:
        home, peers, samples = Household(clock, random), InProcess(clock), []
        async with open_stores(chosen, data) as stores:
            context = Context(chosen, *stores, peers, home, clock, Random(seed))
            async with peers.hosting(context.roster.names(), lambda n: make_actor(n, context)):
                living = asyncio.create_task(home.live(context, days * DAY_S))
                for day in range(1, days + 1):
                    await asyncio.sleep(DAY_S)
                    errors.extend(map(repr, process.errors()))
                    process.forget_ended_tasks()
                    progress(f"Playing: day {day} of {days}")
                    if (days - day) % (days // _SAMPLES) == 0:
                        samples.append(take_sample(data, day, home.fetches.count, home.told))
                living.cancel()
        untold = [f"{alert} at {cents}" for alert, cents in home.owed.elements()]
        checks = [
            _none_of("no sale or return to stock is untold", untold),
            _none_of("no notification is false or doubled", home.unexpected),
            _none_of("no actor meets an error", errors),
        ]
        return Report(samples, checks + growth_checks(samples))

    with TemporaryDirectory(prefix="lowtide-") as data, ExitStack() as stack:
        for name, value in _RARE_TICKS.items():
            stack.enter_context(patch(name, value))
        stack.enter_context(errors_told(errors.append))
        return VirtualLoop().play(play(Path(data)), process)


def _none_of(name: str, found: list[str]) -> Check:
    return Check(name, not found, f"{len(found)} found", (*found[:EXAMPLES],))
