"""SMA, EMA and Wilder's RSI over daily closes, with today's forming bar as the last of them.

All that the closed days contribute is kept in a `Past`, so a tick costs one step of each
indicator whatever its period, and so does closing a day.
"""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cached_property

from msgspec import Struct, field

from lowtide.changes import UNIT, Values, percent_units

OPEN = "open"
CHANGE = "change"  # percent over the previous close
VERSUS = "price_vs_"  # before an average: percent over it

# Smoothed sums carry extra digits, so that years of rounding never reach a value.
_FINE = 10**12

Sums = tuple[int, ...]  # an EMA's average; an RSI's average gain and loss
Formula = Callable[[int], int]  # from today's close


class Past(Struct, frozen=True, omit_defaults=True, dict=True):
    """A summary of the closed bars, enough to compute the series that someone watches."""

    series: tuple[str, ...] = ()
    count: int = 0
    closes: tuple[int, ...] = ()  # the last few, as many as the longest SMA needs
    sums: dict[str, tuple[Decimal, ...]] = field(default_factory=dict)  # too long for 64 bits

    @classmethod
    def build(cls, series: Iterable[str], closes: Sequence[int]) -> "Past":
        return cls(tuple(sorted(series))).after(closes)

    def after(self, closes: Sequence[int]) -> "Past":
        sums, longest = {}, 1
        for indicator, (kind, period) in self._indicators().items():
            if kind == "sma":
                longest = max(longest, period - 1)
                continue
            step = _ema if kind == "ema" else _rsi
            held, previous = self._held(indicator), self.closes[-1] if self.closes else 0
            for count, close in enumerate(closes, self.count):
                held, previous = step(held, count, period, previous, close), close
            sums[indicator] = tuple(map(Decimal, held))
        return Past(self.series, self.count + len(closes), (*self.closes, *closes)[-longest:], sums)

    def values(self, open: int, close: int) -> Values:
        """A series is left out until it has enough bars."""
        formulas, ratios, unwatched = self._plan
        values = {indicator: formula(close) for indicator, formula in formulas}
        for series, average in ratios:
            values[series] = percent_units(close - values[average], values[average])
        for average in unwatched:
            del values[average]
        if OPEN in self.series:
            values[OPEN] = open
        return values

    @cached_property
    def _plan(self) -> tuple[list[tuple[str, Formula]], list[tuple[str, str]], list[str]]:
        formulas = {
            indicator: self._formula(indicator, kind, period)
            for indicator, (kind, period) in self._indicators().items()
            if self.count + 1 >= bars_needed(indicator)
        }
        if CHANGE in self.series and self.closes:
            previous = self.closes[-1]
            formulas[CHANGE] = lambda close: percent_units(close - previous, previous)
        ratios = [(VERSUS + each, each) for each in formulas if VERSUS + each in self.series]
        return list(formulas.items()), ratios, [s for s in formulas if s not in self.series]

    def _formula(self, indicator: str, kind: str, period: int) -> Formula:
        if kind == "sma":
            twice = 2 * sum(self.closes[len(self.closes) - period + 1 :]) + period
            return lambda close: (twice + 2 * close) // (2 * period)
        held, count, previous = self._held(indicator), self.count, (0, *self.closes)[-1]
        if kind == "ema":
            return lambda close: (_smooth(held[0], count, period, 2, close) + _FINE // 2) // _FINE
        return lambda close: _strength(*_rsi(held, count, period, previous, close))

    def _held(self, indicator: str) -> Sums:
        return tuple(map(int, self.sums.get(indicator, (0, 0))))

    def _indicators(self) -> dict[str, tuple[str, int]]:
        names = (series.removeprefix(VERSUS) for series in self.series if ":" in series)
        return {name: (name[:3], int(name[4:])) for name in names}


def over_time(series: Iterable[str], closes: Sequence[int], places: Iterable[int]) -> list[Values]:
    """The values that an alert saw at each of these closes, whose places must rise."""
    past, values = Past.build(series, ()), []
    for place in places:
        past = past.after(closes[past.count : place])
        values.append(past.values(closes[place], closes[place]))
    return values


def bars_needed(series: str) -> int:
    """Today's counts as one."""
    metric, _, period = series.partition(":")
    return int(period or 1) + (metric in ("rsi", CHANGE))


def _smooth(held: int, count: int, period: int, weight: int, value: int) -> int:
    """Takes in one value after `count` others. It starts from their simple average."""
    if count >= period:
        return (held * (period - 1) + weight * value * _FINE) // (period - 1 + weight)
    total = held + value * _FINE
    return total // period if count == period - 1 else total


def _ema(held: Sums, count: int, period: int, _: int, close: int) -> Sums:
    return (_smooth(held[0], count, period, 2, close),)


def _rsi(held: Sums, count: int, period: int, previous: int, close: int) -> Sums:
    if count == 0:
        return held
    gain, loss = (close - previous, 0) if close > previous else (0, previous - close)
    return (
        _smooth(held[0], count - 1, period, 1, gain),
        _smooth(held[1], count - 1, period, 1, loss),
    )


def _strength(gain: int, loss: int) -> int:
    moved = gain + loss
    return (200 * UNIT * gain + moved) // (2 * moved) if moved else 50 * UNIT
