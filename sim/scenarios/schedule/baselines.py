"""Fixed intervals. Both spend on untracked products just what Lowtide does."""

import random
from collections.abc import Sequence

from lowtide.scheduling.lanes import Lane, due_after
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR
from sim.scenarios.schedule.scoring import Run
from sim.scenarios.schedule.world import FETCHES_A_PRODUCT_PER_DAY, UNTRACKED_A_PRODUCT, Good

_HOT_SHARE = 0.05
_UNTRACKED_INTERVAL = due_after(Lane.UNTRACKED, Shop())
# A product a day.
_TRACKED_FETCHES = FETCHES_A_PRODUCT_PER_DAY - UNTRACKED_A_PRODUCT * DAY / _UNTRACKED_INTERVAL


def uniform(goods: Sequence[Good], days: int, seed: int) -> Run:
    return _run(goods, [int(DAY / _TRACKED_FETCHES)] * len(goods), None, days, seed)


def tiers(goods: Sequence[Good], days: int, seed: int) -> Run:
    """The most tracked twentieth every 2 hours, and the rest as often as the budget allows."""
    hot = int(len(goods) * _HOT_SHARE)
    others = int(DAY * (1 - _HOT_SHARE) / (_TRACKED_FETCHES - 12 * _HOT_SHARE))
    return _run(goods, [2 * HOUR] * hot + [others] * (len(goods) - hot), 2 * HOUR, days, seed)


def _run(goods: Sequence[Good], intervals: list[int], hot: int | None, days: int, seed: int) -> Run:
    dice, sightings = random.Random(seed), []
    for good, interval in zip(goods, intervals, strict=True):
        phase = dice.randrange(interval)
        looks = dict.fromkeys(time + (phase - time) % interval for time in good.times[1:])
        sightings.append([(time, good.price_at(time)) for time in looks if time < days * DAY])
    fetches = int(len(goods) * FETCHES_A_PRODUCT_PER_DAY * days)
    return Run(sightings, fetches, max(intervals), hot, _UNTRACKED_INTERVAL)
