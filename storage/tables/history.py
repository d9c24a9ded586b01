"""Price history, written by the shard that owns the subject's slot."""

from collections.abc import AsyncIterator
from typing import Any, NamedTuple

from lowtide.history import Median, Rollup, Segment, clip, coarsen, median
from lowtide.times import DAY
from storage.ports import Reader, Span, Table, sortable
from storage.queries import pages

ROWS_MAX = 1000

_DAYS_MAX = 200 * 366


def segment_key(subject: str, time: int) -> str:
    return f"{subject}|{sortable(time)}"


def day_key(subject: str, time: int) -> str:
    return segment_key(subject, time - time % DAY)


SEGMENTS = Table("segments", Segment, lambda s: segment_key(s.subject, s.first_seen))
ROLLUPS = Table("rollups", Rollup, lambda r: day_key(r.subject, r.first_seen))


class History(NamedTuple):
    days_a_row: int  # 0 when the rows are the segments themselves
    rows: list[Segment]


async def read_history(
    db: Reader, shown: Segment | None, since: int, rows_max: int = ROWS_MAX
) -> History:
    """From `since` to the open segment, `shown`, at the finest resolution that fits `rows_max`."""
    if shown is None:
        return History(0, [])
    span = _closed_span(shown, since)
    if len(await db.entries(SEGMENTS, span, limit=rows_max)) < rows_max:
        return History(0, clip([*await _rows(db, SEGMENTS, span, rows_max), shown], since))
    days = clip(await _rows(db, ROLLUPS, span, _DAYS_MAX), since)
    days_a_row = 1
    if len(days) >= rows_max:
        days_a_row = (shown.first_seen - days[0].first_seen) // DAY // (rows_max - 2) + 1
        days = coarsen(days, days_a_row)
    # The roll-ups may have been read after the shard closed `shown`.
    if days and days[-1].last_seen >= shown.first_seen:
        return History(days_a_row, days)
    return History(days_a_row, clip([*days, shown], since))


async def read_median(db: Reader, shown: Segment | None, since: int) -> Median | None:
    return median((await read_history(db, shown, since)).rows)


async def every_segment(db: Reader, shown: Segment | None) -> AsyncIterator[list[Segment]]:
    if shown is not None:
        async for page in pages(db, SEGMENTS, _closed_span(shown, 0)):
            yield page
        yield [shown]


def _closed_span(shown: Segment, since: int) -> Span:
    return Span(segment_key(shown.subject, since), segment_key(shown.subject, shown.first_seen))


async def _rows(db: Reader, table: Table[Any], span: Span, limit: int) -> list[Segment]:
    """The rows that begin in a span, and first the one before it, which may reach into it."""
    earlier = Span.under(span.start.partition("|")[0]).before(min(span))
    return [
        *await db.scan(table, earlier, limit=1, reverse=True),
        *await db.scan(table, span, limit=limit),
    ]
