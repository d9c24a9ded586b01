"""A symbol's history as it is drawn: its ticks, and its bars for the sessions without any."""

from collections import deque
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from lowtide.history import Rollup, Segment, extremes
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Bar
from lowtide.quotes.ticks import GAP
from lowtide.times import DAY


def bar_row(subject: str, bar: Bar, hours: Hours) -> Rollup:
    _, start, stop = hours.session_of(bar.day)
    return Rollup(subject, start, stop - 1, bar.close, None, "import", False, bar.low, bar.high)


def with_bars(rows: Sequence[Segment], bars: Iterable[Rollup]) -> list[Segment]:
    """Both are oldest first."""
    merged: list[Segment] = []
    ahead = deque(rows)
    for bar in bars:
        while ahead and ahead[0].last_seen < bar.first_seen:
            merged.append(ahead.popleft())
        if not ahead or ahead[0].first_seen > bar.last_seen:
            merged.append(replace(bar, after_gap=bool(ahead) and ahead[0].after_gap))
        elif _hides(row := ahead[0], bar):
            merged += [replace(row, last_seen=bar.first_seen - 1), bar]
            ahead[0] = replace(row, first_seen=row.last_seen, after_gap=False)
    merged += ahead
    # What the bars have filled is no longer a gap.
    for n, row in enumerate(merged):
        if row.after_gap and n and row.first_seen - merged[n - 1].last_seen <= GAP:
            merged[n] = replace(row, after_gap=False)
    return merged


def _hides(row: Segment, bar: Rollup) -> bool:
    """One row spans an outage if the price was the same on both sides of it."""
    low, high = (price or 0 for price in extremes(row))
    spans = row.first_seen < bar.first_seen and bar.last_seen < row.last_seen
    return spans and not all(low <= (price or 0) <= high for price in extremes(bar))


def days_of(row: Segment, hours: Hours) -> tuple[int, int]:
    """A roll-up's first and last trading day. Its very ends may lie in the days beside them."""
    inset = min(row.last_seen - row.first_seen, DAY) // 2

    def day(at: int) -> int:
        session = hours.session_at(at)
        return session.day if session else hours.day_at(at)

    return day(row.first_seen + inset), day(row.last_seen - inset)
