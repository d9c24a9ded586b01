"""Price history, written by the shard that owns the subject's slot."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from lowtide.history import Median, Rollup, Segment, clip, coarsen, join_days, median
from lowtide.money import VALUE_MAX
from lowtide.times import DAY
from storage.blocks import Block, from_one_segment, seal
from storage.ports import Scanner, Span, Table, sortable

ROWS_MAX = 1000

_BLOCKS_PER_READ = 200


def segment_key(subject: str, time: int) -> str:
    return f"{subject}|{sortable(time)}"


def open_key(subject: str) -> str:
    """It sorts after every time, and lets a shard get many subjects' open blocks in one read."""
    return f"{subject}|~"


def _key(block: Block) -> str:
    return open_key(block.subject) if block.open else segment_key(block.subject, block.first_seen)


BLOCKS = Table("segments", Block, _key, from_one_segment)
LOOSE_BLOCKS = BLOCKS.index("loose", lambda b: _key(b) if b.loose else None)
# Retired by format 3.
ROLLUPS = Table("rollups", Rollup, lambda r: segment_key(r.subject, r.first_seen // DAY * DAY))


class History(NamedTuple):
    days_a_row: int  # 0 when the rows are the segments themselves
    rows: list[Segment]


async def read_history(
    db: Scanner, shown: Segment | None, since: int, rows_max: int = ROWS_MAX
) -> History:
    """From `since` to the open segment, `shown`, at the finest resolution that fits `rows_max`."""
    if shown is None:
        return History(0, [])
    # The shard may have closed `shown` since it was read.
    until, count = shown.first_seen, 0
    unread: list[Block] = []
    rollups: list[Rollup] = []
    async for block in blocks_from(db, shown.subject, since - since % DAY):
        unread.append(block)
        if since <= block.first_seen and block.latest < until:
            count += block.count
        if count >= rows_max:
            while unread:
                join_days(rollups, unread.pop(0).days())
    if count < rows_max:
        earlier = [block for block in unread if block.first_seen < since]
        rows = [row for b in unread[max(len(earlier) - 1, 0) :] for row in b.segments(0, until)]
        if len(rows) < rows_max or rows[-rows_max].first_seen < since:
            return History(0, clip([*rows, shown], since))
        for block in unread:
            join_days(rollups, block.days())
    return _by_days(clip(rollups, since), shown, since, rows_max)


def _by_days(days: list[Segment], shown: Segment, since: int, rows_max: int) -> History:
    days_a_row = 1
    if len(days) >= rows_max:
        days_a_row = (shown.first_seen - days[0].first_seen) // DAY // (rows_max - 2) + 1
        days = coarsen(days, days_a_row)
    if days and days[-1].last_seen >= shown.first_seen:
        return History(days_a_row, days)
    return History(days_a_row, clip([*days, shown], since))


async def read_median(db: Scanner, shown: Segment | None, since: int) -> Median | None:
    return median((await read_history(db, shown, since)).rows)


async def every_segment(db: Scanner, shown: Segment | None) -> AsyncIterator[list[Segment]]:
    """In pages that do not show where blocks end. The open segment has the last to itself."""
    if shown is None:
        return
    page: list[Segment] = []
    async for block in blocks_from(db, shown.subject, 0):
        page += block.segments(0, shown.first_seen)
        if len(page) > ROWS_MAX:
            yield page[:ROWS_MAX]
            page = page[ROWS_MAX:]
    if page:
        yield page
    yield [shown]


async def first_segment(db: Scanner, subject: str, since: int = 0) -> Segment | None:
    """The first closed one that begins at `since` or later."""
    async for block in blocks_from(db, subject, since, per_read=2):
        if block.latest >= since:
            return block.segments(since)[0]
    return None


async def segment_at(db: Scanner, subject: str, first_seen: int) -> Segment | None:
    found = await first_segment(db, subject, first_seen)
    return found if found and found.first_seen == first_seen else None


async def last_segments(
    db: Scanner, subject: str, count: int, *, since: int = 0, until: int = VALUE_MAX
) -> list[Segment]:
    """The last closed ones that begin in a period, oldest first. Only for the subject's shard."""
    found: list[Segment] = []
    span, limit = Span.under(subject), 2
    while page := await db.scan(BLOCKS, span, limit=limit, reverse=True):
        for block in page:
            found[:0] = block.segments(since, until) if block.first_seen < until else ()
            if len(found) >= count or block.first_seen <= since:
                return found[-count:]
        if len(page) < limit:
            break
        span, limit = span.before(_key(page[-1])), min(4 * limit, _BLOCKS_PER_READ)
    return found


async def blocks_from(
    db: Scanner, subject: str, since: int, per_read: int = _BLOCKS_PER_READ
) -> AsyncIterator[Block]:
    """From the last sealed block that begins before `since`.

    It gives each segment once, even if the shard repacks them between two reads.
    """
    given = -1  # when the last segment that was given began
    while True:
        page = await _page(db, subject, max(since, given + 1), per_read)
        for block in page:
            if block.latest > given:
                yield block if block.first_seen > given else seal(block.segments(given + 1))
                given = block.latest
        if len(page) < per_read or page[-1].open:
            return


async def _page(db: Scanner, subject: str, since: int, limit: int) -> list[Block]:
    whole = Span.under(subject)
    earlier = whole.before(segment_key(subject, since))
    while since and (keys := await db.entries(BLOCKS, earlier, limit=1, reverse=True)):
        page = await db.scan(BLOCKS, Span(keys[0], whole.stop), limit=limit)
        if page and _key(page[0]) == keys[0]:  # or else it has just been merged into another
            return page
    return await db.scan(BLOCKS, whole, limit=limit)
