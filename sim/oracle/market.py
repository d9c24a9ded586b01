"""Quote rules on one symbol, with every rule looked at on every tick."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial

from sim.oracle.alert_path import Options
from sim.oracle.changes import Change
from sim.oracle.follower import Follower
from sim.oracle.rules import Compare
from sim.oracle.series import UNIT, Averages, indicator

_FRESH_FOR = 30 * 60_000

Series = tuple[str, int | None]  # metric and period


@dataclass(slots=True)
class QuoteRule:
    """As a person gives it. None leaves the margin or the cooldown as usual."""

    metric: str
    period: int | None
    comparator: str
    value: Decimal
    margin: Decimal | None = None
    cooldown: int | None = None


class Market:
    """Prices are in units. The last of `closes` is the bar of `day`, which opened at `open`."""

    def __init__(self, closes: Sequence[int], open: int, day: int) -> None:
        self._closes, self._open, self._day = tuple(closes), open, day
        self._averages: Averages = {}
        self._followers: list[Follower] = []
        self._latest = self._change(0)

    def add(self, rule: QuoteRule) -> Follower:
        compare = Compare(_name(rule.metric, rule.period), rule.comparator, int(rule.value * UNIT))
        options = Options(None if rule.margin is None else str(rule.margin), rule.cooldown)
        self._followers.append(Follower(compare, self._latest, options, _FRESH_FOR))
        return self._followers[-1]

    def tick(self, day: int, at: int, price: int) -> None:
        if day == self._day:
            self._closes = (*self._closes[:-1], price)
        else:
            self._closes, self._open, self._day = (*self._closes, price), price, day
        self._latest = self._change(at)
        for follower in self._followers:
            follower.meet(self._latest)

    def value(self, metric: str, period: int | None) -> float:
        """Roughly where a series stands, to set a level by. Zero while it has no value."""
        return float((self._latest.value(_name(metric, period)) or 0) / UNIT)

    def _change(self, at: int) -> Change:
        derive = partial(indicator, self._open, self._closes, averages=self._averages)
        return Change(at, self._closes[-1], self._closes[-1], cache(derive))


def _name(metric: str, period: int | None) -> str:
    return f"{metric}:{period}" if period else metric
