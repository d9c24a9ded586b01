"""Writes closed segments and takes them back, keeping roll-ups and the all-time low in step."""

from actors.core.turn import Turn
from lowtide.history import Rollup, Segment, extremes, lowest, roll_up
from lowtide.products import Product
from lowtide.times import DAY
from storage.ports import R, Span, Table
from storage.queries import read_all
from storage.tables.history import ROLLUPS, SEGMENTS, day_key


async def archive(turn: Turn, segment: Segment) -> None:
    """For a segment that is later than all of its subject's stored ones."""
    day = await turn.get(ROLLUPS, day_key(segment.subject, segment.first_seen))
    turn.put(SEGMENTS, segment)
    turn.put(ROLLUPS, roll_up([day, segment] if day else [segment]))


async def rebuild_day(turn: Turn, subject: str, time: int) -> None:
    key = day_key(subject, time)
    segments = await staged_span(turn, SEGMENTS, Span(key, day_key(subject, time + DAY)))
    if segments:
        turn.put(ROLLUPS, roll_up(segments))
    else:
        turn.delete(ROLLUPS, key)


async def remove(turn: Turn, product: Product, segment: Segment) -> None:
    await remove_all(turn, product, [segment])


async def remove_all(turn: Turn, product: Product, segments: list[Segment]) -> None:
    for segment in segments:
        turn.delete(SEGMENTS, SEGMENTS.key(segment))
    for time in {each.first_seen // DAY: each.first_seen for each in segments}.values():
        await rebuild_day(turn, product.id, time)
    if any(each.buyable == product.price.past_low for each in segments):
        days = await staged_span(turn, ROLLUPS, Span.under(product.id))
        product.price.past_low = lowest(extremes(day)[0] for day in days)


async def neighbour(turn: Turn, span: Span, *, last: bool) -> Segment | None:
    """The first or last segment of a span."""
    return next(iter(await at_end(turn, span, 1, last=last)), None)


async def at_end(turn: Turn, span: Span, count: int, *, last: bool) -> list[Segment]:
    """The first or last segments of a span, oldest first."""
    staged = _staged(turn, SEGMENTS, span)
    stored = await turn.db.scan(SEGMENTS, span, reverse=last, limit=len(staged) + count)
    merged = _merge(SEGMENTS, stored, staged)
    return merged[-count:] if last else merged[:count]


async def staged_span(turn: Turn, table: Table[R], span: Span) -> list[R]:
    """A span's records as they will be once this turn is committed."""
    stored = await read_all(turn.db, table, span)
    return _merge(table, stored, _staged(turn, table, span))


def with_staged(turn: Turn, rows: list[Segment], span: Span) -> list[Segment]:
    """Rows of history that were read from the database, with this turn's writes in a span."""
    staged = _staged(turn, SEGMENTS, span)
    kept = [row for row in rows if SEGMENTS.key(row) not in staged or isinstance(row, Rollup)]
    return [*kept, *filter(None, staged.values())]


def _staged(turn: Turn, table: Table[R], span: Span) -> dict[str, R | None]:
    writes = turn.commit.writes.get(table, {})
    return {key: record for key, record in writes.items() if span.start <= key < span.stop}


def _merge(table: Table[R], stored: list[R], staged: dict[str, R | None]) -> list[R]:
    records = {table.key(record): record for record in stored} | staged
    return [record for key in sorted(records) if (record := records[key]) is not None]
