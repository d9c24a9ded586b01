"""How often a product's alerts are likely to fire, learned from its own moves and its shop's.

Prices are compared in *steps* of 1% on a logarithmic scale. A *deep* move is a drop of ten steps
or more, such as a sale; the rest are the ordinary drift. Each product has a rate of both, which
starts at its shop's. How far a drop goes is learned only for the shop.
"""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from lowtide.changes import PRICE, STOCK, Watch, price_step
from lowtide.times import DAY, HOUR

_DEEP = 10
_STEPS_MAX = 100
_SILENCE = 7 * DAY  # nothing is learned across a longer one
_MEMORY_HOURS = 365 * 24
_GUESSED_DAYS = 30  # between moves, at a shop that has shown none yet


class Moves(Struct, frozen=True, array_like=True):
    deep: int = 0
    other: int = 0
    hours: int = 0  # for which it was watched
    until: int = 0


def learn(
    moves: Moves, before: int | None, after: int | None, at: int
) -> tuple[Moves, dict[str, int]]:
    """After a fetch. Also returns what to add to the shop's counts, which is mostly nothing."""
    waited = at - moves.until
    if before == after and waited < DAY:
        return moves, {}
    if waited > _SILENCE:
        return Moves(moves.deep, moves.other, moves.hours, at), {}
    hours = max(waited, 0) // HOUR
    pooled = {"hours": hours}
    fall = min(price_step(before) - price_step(after), _STEPS_MAX) if before and after else 0
    deep, other = fall >= _DEEP, before != after and fall < _DEEP
    if before != after:
        pooled[f"fall:{max(fall, 0)}"] = 1
    counts = moves.deep + deep, moves.other + other, moves.hours + hours
    if counts[2] > _MEMORY_HOURS:
        counts = counts[0] // 2, counts[1] // 2, counts[2] // 2
    return Moves(*counts, moves.until + hours * HOUR), pooled


class Pool(NamedTuple):
    """A shop's moves."""

    deep_days: float  # between two, for one product
    other_days: float
    deep_reach: list[float]  # the share that fall at least so many steps
    other_reach: list[float]

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Pool":
        # A little of every depth, so that no target is thought out of reach.
        falls = [counts.get(f"fall:{n}", 0) + 1 / (n + 1) for n in range(_STEPS_MAX + 1)]
        deep, other = [0.0] * _DEEP + falls[_DEEP:], falls[:_DEEP] + [0.0] * (len(falls) - _DEEP)
        days = counts.get("hours", 0) / 24 + _GUESSED_DAYS
        return cls(days / sum(deep), days / sum(other), _reach(deep), _reach(other))

    def firings_a_day(self, moves: Moves, price: int | None, watch: Watch) -> float:
        days = moves.hours / 24
        deep = (moves.deep + 1) / (days + self.deep_days)
        other = (moves.other + 1) / (days + self.other_days)
        if price is None:
            return other if PRICE in watch.falls or STOCK in watch.rises else 0
        step = price_step(price)
        gaps = [(min(max(step - int(at), 1), _STEPS_MAX), n) for at, n in watch.targets.items()]
        if watch.series:  # any drop may be a new low
            gaps.append((1, 1))
        return sum(n * (deep * self.deep_reach[g] + other * self.other_reach[g]) for g, n in gaps)


def _reach(falls: list[float]) -> list[float]:
    total = sum(falls)
    return [tail / total for tail in accumulate(reversed(falls))][::-1]
