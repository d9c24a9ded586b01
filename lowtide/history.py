"""A subject's history: segments, their daily roll-ups, and the figures drawn from them.

The newest segment stays open inside its subject's record, so an observation that matches costs
one write. A segment is stored when the next one closes it.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.reading.model import Availability
from lowtide.times import DAY

Source = Literal["fetch", "crowd", "feed", "visit", "import", "sibling", "list"]
LEAD_SOURCES = ("crowd", "sibling", "list")


class Segment(Struct, frozen=True, omit_defaults=True):
    subject: str
    first_seen: int
    last_seen: int
    value: int | None
    availability: Availability | None = None
    source: Source = "fetch"
    after_gap: bool = False  # nobody looked for a long while before this began

    @property
    def buyable(self) -> int | None:
        return None if self.availability == "out_of_stock" else self.value


class Rollup(Segment, frozen=True, omit_defaults=True):
    """The segments that began on one day (UTC). It ends, and is valued, as the last of them."""

    low: int | None = None
    high: int | None = None


class Median(NamedTuple):
    value: int
    observed: int  # how much of the period it rests on


def extend(open: Segment | None, seen: Segment, silence: int) -> tuple[Segment, Segment | None]:
    """Add one observation, given as a segment of no length. Returns (open, just closed)."""
    if open is None:
        return seen, None
    # Clocks differ between machines, and history must not run backwards.
    at = max(seen.last_seen, open.last_seen + 1)
    gap = at - open.last_seen > silence
    if not gap and (seen.value, seen.availability) == (open.value, open.availability):
        return replace(open, last_seen=at), None
    return replace(seen, first_seen=at, last_seen=at, after_gap=gap), open


def rewind(segments: Sequence[Segment], now: int, end: int) -> list[Segment]:
    """Move the times from `now` on back, so that the last is `end` if their order allows."""
    step, floor = segments[-1].last_seen - end, 0
    moved: list[Segment] = []
    for segment in segments:
        first, last = (t if t < now else t - step for t in (segment.first_seen, segment.last_seen))
        first = max(first, floor)
        moved.append(replace(segment, first_seen=first, last_seen=max(first, last)))
        floor = moved[-1].last_seen + 1
    return moved


def roll_up(segments: Sequence[Segment]) -> Rollup:
    """One row for consecutive segments or roll-ups. Only buyable prices count as low or high."""
    first, last = segments[0], segments[-1]
    # Quicker than comprehensions, min and max, and a chart makes a thousand of these.
    least = most = None
    for segment in segments:
        low, high = extremes(segment)
        if low is not None and (least is None or low < least):
            least = low
        if high is not None and (most is None or high > most):
            most = high
    return Rollup(
        first.subject,
        first.first_seen,
        last.last_seen,
        last.value,
        last.availability,
        last.source,
        first.after_gap,
        least,
        most,
    )


def by_day(segments: Iterable[Segment]) -> list[Rollup]:
    return [roll_up(list(day)) for _, day in groupby(segments, lambda s: s.first_seen // DAY)]


def join_days(days: list[Rollup], later: list[Rollup]) -> None:
    """Adds later roll-ups, of which the first may be the rest of the last day."""
    if days and days[-1].first_seen // DAY == later[0].first_seen // DAY:
        later = [roll_up([days.pop(), later[0]]), *later[1:]]
    days += later


def extremes(segment: Segment) -> tuple[int | None, int | None]:
    if isinstance(segment, Rollup):
        return segment.low, segment.high
    buyable = segment.buyable
    return buyable, buyable


def lowest(values: Iterable[int | None]) -> int | None:
    return min((value for value in values if value is not None), default=None)


def coarsen(rows: Sequence[Segment], days: int) -> list[Segment]:
    """One row for every `days` days. A gap always stays between two rows."""
    length, period = days * DAY, None
    runs: list[list[Segment]] = []
    for row in rows:
        if period != (period := row.first_seen // length) or (
            row.after_gap and row.first_seen - runs[-1][-1].last_seen > length // 2
        ):
            runs.append([row])
        else:
            runs[-1].append(row)
    return list(map(roll_up, runs))


def _held_until(rows: Sequence[Segment]) -> Iterator[tuple[Segment, int]]:
    """A price stands until the next one, unless a gap lies between them."""
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        yield row, following.first_seen if following and not following.after_gap else row.last_seen


def clip(rows: Sequence[Segment], since: int) -> list[Segment]:
    """Leave out what lies before `since`, but not the price that was still in force then."""
    earlier = bisect_left(rows, since, key=lambda row: row.first_seen)
    held = islice(_held_until(rows[max(earlier - 1, 0) : earlier + 1]), min(earlier, 1))
    kept = [row for row, until in held if row.last_seen >= since or until > since]
    kept += rows[earlier:]
    if kept and kept[0].first_seen < since:
        first = replace(kept[0], first_seen=since, last_seen=max(kept[0].last_seen, since))
        if isinstance(first, Rollup) and kept[0].first_seen // DAY < since // DAY:
            # The day's swings are over; only its last price reaches into the period.
            first = replace(first, low=first.buyable, high=first.buyable)
        kept[0] = first
    return kept


def median(rows: Sequence[Segment]) -> Median | None:
    """The buyable price that held for half the observed time. Gaps have no weight."""
    held: list[tuple[int, int]] = []
    for row, until in _held_until(rows):
        if row.buyable is not None:
            held.append((row.buyable, max(until - row.first_seen, 1)))
    total = sum(length for _, length in held)
    passed = 0
    for value, length in sorted(held):
        passed += length
        if 2 * passed >= total:
            return Median(value, total)
    return None
