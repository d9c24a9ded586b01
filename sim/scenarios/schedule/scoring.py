"""Sets what a policy saw against what someone who never looked away would have seen."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from lowtide.times import DAY, HOUR
from sim.scenarios.schedule.world import Good


class Run(Struct):
    """What one policy did."""

    sightings: list[list[tuple[int, int]]]  # by product: each fetch that showed a new price
    fetches: int
    longest_wait: int  # of any tracked product
    longest_hot_wait: int | None
    untracked_interval: int


class Score(Struct):
    policy: str
    drops: int
    mean_delay_h: float
    p95_delay_h: float
    missed: float
    caught_in_2h: float
    fetches_a_day: int
    longest_wait_h: float
    longest_hot_wait_h: float | None
    untracked_days: float
    caught_within_h: list[float]  # the share of drops, for each hour of a day


def rearms(price: int, target: int) -> bool:
    return 100 * price > 105 * target


def firings(sightings: Iterable[tuple[int, int]], target: int) -> Iterator[int]:
    armed = True
    for time, price in sightings:
        if armed and price <= target:
            yield time
        armed = rearms(price, target) or (armed and price > target)


def score(policy: str, goods: Sequence[Good], run: Run, days: int) -> Score:
    """Drops in the last day are left out, since a daily check may not have come yet."""
    drops, delays = 0, []
    for good, seen in zip(goods, run.sightings, strict=True):
        truth, lowest = list(zip(good.times, good.prices, strict=True)), min(good.prices)
        for target in good.targets:
            if target < lowest:
                continue
            began = list(firings(truth, target))
            told = {bisect_right(began, time) - 1: time for time in firings(seen, target)}
            counted = [n for n, time in enumerate(began) if time < (days - 1) * DAY]
            drops += len(counted)
            delays += [told[n] - began[n] for n in counted if n in told]
    delays.sort()
    within = [bisect_right(delays, hours * HOUR) / drops for hours in range(25)]
    return Score(
        policy,
        drops,
        sum(delays) / len(delays) / HOUR,
        delays[len(delays) * 95 // 100] / HOUR,
        1 - len(delays) / drops,
        within[2],
        run.fetches // days,
        run.longest_wait / HOUR,
        None if run.longest_hot_wait is None else run.longest_hot_wait / HOUR,
        run.untracked_interval / DAY,
        within,
    )
