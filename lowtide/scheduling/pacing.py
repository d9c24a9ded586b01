"""Shares out the budget that the promised intervals leave.

A product whose alerts fire h times a day, fetched r times a day, costs h/2r days of waiting. For a
given budget the sum of that is least when r = c√h, between the promised interval and
`min_interval`. Products are counted by *firing rate*, a rounded logarithm of h, which is enough
to find the c that spends the budget. A list's page is counted as one product with the firings of
all those that it shows, and they get no extra checks of their own.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from lowtide.scheduling.lanes import TIERS, Lane, due_after, rest
from lowtide.scheduling.list_counts import Proof, fetched_singly
from lowtide.scheduling.shop_counts import Cutoffs, cutoffs, demand_per_second
from lowtide.scheduling.volatility import Pool
from lowtide.settings import Shop
from lowtide.times import SECOND

_STEPS_PER_DOUBLING = 2
_SPARE_MIN = 0.15  # of the limit; less is better kept as a margin for the promises
_RAREST = 1e-6  # firings a day
_LIST_SHARE_WHEN_OVERLOADED = 0.1
_LIST_INTERVAL_MIN = SECOND

Bounds = tuple[int, int]  # the shortest and the longest interval
ByRate = Mapping[tuple[Lane, int], int]  # counts by tier and firing rate


def firing_rate(firings_a_day: float) -> int:
    """0 for a product none of whose alerts can fire."""
    return max(round(_STEPS_PER_DOUBLING * math.log2(max(firings_a_day / _RAREST, 1))), 0)


def joint_firing_rate(rates: Iterable[int]) -> int:
    return firing_rate(sum(_RAREST * math.exp2(2 * _log_root(each)) for each in rates))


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
    proof: Proof = Proof(False, False)  # of its lists
    log_scale: float = 0  # of c, as `_interval` takes it
    overloaded: bool = False  # the promises leave nothing

    @classmethod
    def of(cls, counts: Mapping[str, int], shop: Shop, rate: float) -> "SchedulePlan":
        bounds, singly, budget = _bounds(shop), fetched_singly(counts), rate / SECOND
        plenty = budget >= sum(counts.get(tier, 0) / bounds[tier][0] for tier in TIERS)
        spare = budget - sum(singly[tier] / bounds[tier][1] for tier in TIERS)
        needed = demand_per_second(singly[Lane.HOT], singly[Lane.TRACKED], shop)
        has_extras = not plenty and spare >= _SPARE_MIN * budget
        products, lists = _by_rate(counts, "keen"), _by_rate(counts, "list")
        if has_extras:
            scale = _fit(products, lists, bounds, spare)
        else:
            share = spare / 2 if spare > 0 else budget * _LIST_SHARE_WHEN_OVERLOADED
            scale = _fit({}, lists, bounds, share) if lists else 0
        return cls(
            rate,
            cutoffs(counts, shop, rate),
            Pool.of(counts),
            _intervals(products, bounds, scale) if has_extras else {},
            plenty,
            max(needed / rate, 1),
            Proof.of(counts),
            scale,
            spare <= 0,
        )

    def list_interval(
        self, products: Sequence[tuple[Lane, int]], tier: Lane, firing_rate: int, shop: Shop
    ) -> int | None:
        """How often to read a page that shows these products, or None if single fetches do better.

        Each way costs its waiting, and its requests at what one would save elsewhere. With the
        list, every product still has its own fetch once in the tracked interval.
        """
        if self.plenty or len(products) < 2:
            return None
        bounds = _bounds(shop)
        interval = _interval(bounds[tier], firing_rate, self.log_scale)
        # Requests are never free, or a list would win nothing where there is budget to spare.
        scale = max(self.log_scale, math.log2(bounds[tier][0]) + _log_root(firing_rate))
        request = math.exp2(2 * scale)
        singly, listed = 0.0, request / interval
        for own_tier, level in products:
            own = bounds[own_tier][1] * self.stretch
            if self.intervals:
                own = _interval(bounds[own_tier], level, scale)
            weight = math.exp2(2 * _log_root(level))
            singly += weight * own + request / own
            listed += weight * interval + request / (bounds[Lane.TRACKED][1] * self.stretch)
        return max(int(interval), _LIST_INTERVAL_MIN) if listed < singly else None


def _bounds(shop: Shop) -> dict[Lane, Bounds]:
    return {tier: (max(rest(tier, shop), 1), due_after(tier, shop)) for tier in TIERS}


def _by_rate(counts: Mapping[str, int], prefix: str) -> ByRate:
    return {
        (Lane(parts[1]), int(parts[2])): count
        for key, count in counts.items()
        if (parts := key.split(":"))[0] == prefix
    }


def _log_root(firing_rate: int) -> float:
    return firing_rate / _STEPS_PER_DOUBLING / 2


def _interval(bounds: Bounds, firing_rate: int, log_scale: float) -> float:
    shortest, longest = bounds
    return min(max(math.exp2(log_scale - _log_root(firing_rate)), shortest), longest)


def _fit(products: ByRate, lists: ByRate, bounds: Mapping[Lane, Bounds], spare: float) -> float:
    """The scale that spends `spare`, in requests per ms, beyond the products' promised checks."""
    promised = sum(n / bounds[tier][1] for (tier, _), n in products.items())
    both = [*products.items(), *lists.items()]
    low, high = 0.0, 80.0
    for _ in range(20):
        scale = (low + high) / 2
        spent = sum(n / _interval(bounds[tier], level, scale) for (tier, level), n in both)
        low, high = (scale, high) if spent - promised > spare else (low, scale)
    return low


def _intervals(
    products: ByRate, bounds: Mapping[Lane, Bounds], log_scale: float
) -> dict[tuple[Lane, int], int]:
    top = max((level for _, level in products), default=0) + 8 * _STEPS_PER_DOUBLING
    return {
        (tier, level): int(each)
        for tier in (Lane.HOT, Lane.TRACKED)
        for level in range(1, top)
        if (each := _interval(bounds[tier], level, log_scale)) < bounds[tier][1]
    }
