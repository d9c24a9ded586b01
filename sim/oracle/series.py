"""The series that depend on history, each worked out from all of it by the textbook formula."""

from collections.abc import Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import zip_longest
from math import ceil, floor
from typing import Any

from sim.oracle.changes import Number

UNIT = 10**8
PERCENTAGES = ("change", "price_vs_sma", "price_vs_ema")

_DIGITS = 50

Averages = dict[tuple[str, int], list[Decimal]]  # after each closed day, by what and period


def over_low(price: int, earlier: Sequence[Any], at: int, day: int, series: str) -> Fraction | None:
    """The percentage by which a price is over the lowest buyable one in the earlier segments."""
    days = int(series.partition(":")[2] or 0)
    since = at - days * day
    seen = [
        segment.value
        for segment, following in zip_longest(earlier, earlier[1:])
        if segment.availability != "out_of_stock"
        and (
            not days
            or segment.last_seen >= since
            # A price is in force until the next one, unless nobody looked for a long while.
            or (following and not following.after_gap and following.first_seen > since)
        )
    ]
    return Fraction(100 * (price - min(seen)), min(seen)) if seen else None


def indicator(
    open: Number, closes: Sequence[Number], series: str, averages: Averages | None = None
) -> int | None:
    """The last of `closes` is today's forming bar. Values are whole units.

    `averages` saves working through the closed days again, for as long as those do not change.
    """
    metric, _, period = series.partition(":")
    n, kept = int(period or 1), {} if averages is None else averages
    if metric == "change":
        return _percent_over(closes[-1], closes[-2]) if len(closes) > 1 else None
    if metric in PERCENTAGES:
        average = indicator(open, closes, f"{metric.removeprefix('price_vs_')}:{n}", kept)
        return None if average is None else _percent_over(closes[-1], average)
    if len(closes) < n + (metric == "rsi"):
        return None
    with localcontext(prec=_DIGITS):
        if metric == "rsi":
            gain, loss = (_smoothed(closes, what, n, kept) for what in ("gain", "loss"))
            exact = 100 * UNIT * gain / (gain + loss) if gain or loss else Decimal(50 * UNIT)
        elif metric == "ema":
            exact = _smoothed(closes, "close", n, kept)
        else:
            # The price is the average of one close.
            exact = _decimal(open) if metric == "open" else _decimal(sum(closes[-n:])) / n
        return floor(exact + Decimal("0.5"))


def _percent_over(value: Number, base: Number) -> int:
    """Rounded away from zero, so that only equal values give zero."""
    units = ceil(100 * UNIT * abs(Fraction(value - base, base)))
    return units if value > base else -units


def _smoothed(closes: Sequence[Number], what: str, n: int, kept: Averages) -> Decimal:
    """An exponential average of the closes, or Wilder's average of their gains or losses."""

    def term(day: int) -> Decimal:
        move = closes[day] - closes[day - 1]
        return _decimal(max({"close": closes[day], "gain": move, "loss": -move}[what], 0))

    first, weight = (n - 1, 2) if what == "close" else (n, 1)
    averages = kept.setdefault((what, n), [])
    today = len(closes) - 1
    del averages[today - first :]  # an earlier day is being looked at again
    for day in range(first + len(averages), today + 1):
        if averages:
            averages.append(((n - 1) * averages[-1] + weight * term(day)) / (n - 1 + weight))
        else:
            averages.append(sum(map(term, range(day - n + 1, day + 1)), Decimal()) / n)
    return averages.pop()  # today's, which the next tick changes


def _decimal(number: Number) -> Decimal:
    return Decimal(number.numerator) / number.denominator
