"""What a history comes to at a glance: a sparkline, and whether today's price is a deal."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal

from lowtide.history import Median, Segment
from lowtide.times import DAY

Rating = Literal["lowest", "good", "usual", "high", "unknown"]

_ENOUGH_HISTORY = 7 * DAY
_NOTABLE_PERCENT = 5


def comparable(usual: Median | None, previous: int | None) -> Median | None:
    """None for a first price, which would only be compared with itself."""
    return None if usual and previous is None and usual.observed < DAY else usual


def usual_price(median: int | None, observed: int) -> int | None:
    """The median, once it rests on enough history to be called usual."""
    return median if observed >= _ENOUGH_HISTORY else None


def rate(buyable: int | None, usual: Median | None, all_time_low: int | None) -> Rating:
    """Against the median, since a shop can raise a price just to cut it again."""
    if buyable is None or usual is None or usual.observed < _ENOUGH_HISTORY:
        return "unknown"
    if 100 * abs(buyable - usual.value) < _NOTABLE_PERCENT * usual.value:
        return "usual"
    if buyable > usual.value:
        return "high"
    return "lowest" if all_time_low is None or buyable <= all_time_low else "good"


def sparkline(rows: Sequence[Segment], points: int) -> list[int | None]:
    """The buyable value at even steps from the first row to the last; None where there was none."""
    if not rows:
        return []
    starts, values = [row.first_seen for row in rows], []
    length = rows[-1].last_seen - starts[0]
    for step in range(points):
        at = starts[0] + length * step // (points - 1)
        n = bisect_right(starts, at) - 1
        in_gap = at > rows[n].last_seen and rows[n + 1].after_gap
        values.append(None if in_gap else rows[n].buyable)
    return values
