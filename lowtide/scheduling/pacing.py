"""Shares out the budget that the promised intervals leave.

A product whose alerts fire h times a day, fetched r times a day, costs h/2r days of waiting. For a
given budget the sum of that is least when r = c√h, between the promised interval and
`min_interval`. Products are counted by *firing rate*, a rounded logarithm of h, which is enough
to find the c that spends the budget.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from lowtide.scheduling.lanes import TIERS, Lane, due_after, rest
from lowtide.scheduling.shop_counts import Cutoffs, cutoffs, demand_per_second
from lowtide.scheduling.volatility import Pool
from lowtide.settings import Shop
from lowtide.times import SECOND

_STEPS_PER_DOUBLING = 2
_SPARE_MIN = 0.15  # of the limit; less is better kept as a margin for the promises
_RAREST = 1e-6  # firings a day


def firing_rate(firings_a_day: float) -> int:
    """0 for a product none of whose alerts can fire."""
    return max(round(_STEPS_PER_DOUBLING * math.log2(max(firings_a_day / _RAREST, 1))), 0)


def firing_rate_key(tier: Lane, firing_rate: int) -> str:
    """The prefix is stored, so it keeps its old name."""
    return f"keen:{tier}:{firing_rate}"


class SchedulePlan(NamedTuple):
    """All that is worked out from one shop's counts."""

    rate: float  # its usual requests a second
    cutoffs: Cutoffs
    pool: Pool
    intervals: Mapping[tuple[Lane, int], int]  # by tier and firing rate, if shorter than promised
    plenty: bool  # every tracked product can be checked at `min_interval`
    stretch: float  # how many times longer than promised the intervals must be

    @classmethod
    def of(cls, counts: Mapping[str, int], shop: Shop, rate: float) -> "SchedulePlan":
        bounds = {tier: (max(rest(tier, shop), 1), due_after(tier, shop)) for tier in TIERS}
        most, least = (sum(counts.get(t, 0) / bounds[t][end] for t in TIERS) for end in (0, 1))
        spare, plenty = rate / SECOND - least, rate / SECOND >= most
        needed = demand_per_second(counts.get(Lane.HOT, 0), counts.get(Lane.TRACKED, 0), shop)
        intervals = (
            {}
            if plenty or spare < _SPARE_MIN * rate / SECOND
            else _intervals(counts, bounds, spare)
        )
        return cls(
            rate,
            cutoffs(counts, shop, rate),
            Pool.of(counts),
            intervals,
            plenty,
            max(needed / rate, 1),
        )


def _intervals(
    counts: Mapping[str, int], bounds: Mapping[Lane, tuple[int, int]], spare: float
) -> dict[tuple[Lane, int], int]:
    """`bounds` is each tier's shortest and longest interval, and `spare` is requests per ms."""
    by_rate = {
        (Lane(parts[1]), int(parts[2])): count
        for key, count in counts.items()
        if (parts := key.split(":"))[0] == "keen"
    }

    def interval(tier: Lane, firing_rate: int, log_scale: float) -> float:
        shortest, longest = bounds[tier]
        return min(
            max(math.exp2(log_scale - firing_rate / _STEPS_PER_DOUBLING / 2), shortest), longest
        )

    low, high = 0.0, 80.0
    for _ in range(20):
        scale = (low + high) / 2
        spent = sum(
            n * (1 / interval(*key, scale) - 1 / bounds[key[0]][1]) for key, n in by_rate.items()
        )
        low, high = (scale, high) if spent > spare else (low, scale)
    top = max((level for _, level in by_rate), default=0) + 8 * _STEPS_PER_DOUBLING
    return {
        (tier, level): int(each)
        for tier in (Lane.HOT, Lane.TRACKED)
        for level in range(1, top)
        if (each := interval(tier, level, low)) < bounds[tier][1]
    }
