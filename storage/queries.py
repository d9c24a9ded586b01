"""Common ways to read through the Reader port."""

from collections.abc import AsyncIterator
from typing import Unpack

from storage.ports import Index, Order, R, Reader, Scan, Span, Table, entry_of


async def find(db: Reader, table: Table[R], key: str) -> R | None:
    return (await db.get(table, (key,))).get(key)


async def pages(
    db: Reader, order: Order[R], span: Span, *, size: int = 1000
) -> AsyncIterator[list[R]]:
    """Every record in a span, in flat memory."""
    while page := await db.scan(order, span, limit=size):
        yield page
        if len(page) < size:
            return
        span = span.after(entry_of(order, page[-1]))


async def read_all(db: Reader, order: Order[R], span: Span) -> list[R]:
    """Every record in a span that is known to fit in memory."""
    return [record async for page in pages(db, order, span) for record in page]


async def first_parts(
    db: Reader, order: Order[R], *, keys: Span | None = None
) -> AsyncIterator[str]:
    """The distinct first parts of the keys or entries, at one seek each."""
    span = Span()
    while found := await db.entries(order, span, keys=keys, limit=1):
        part = found[0].partition("|")[0]
        yield part
        span = Span(Span.under(part).stop)


async def keys_by_time(db: Reader, index: Index[R], span: Span, **how: Unpack[Scan]) -> list[str]:
    """The keys in a span of a time index, earliest first, without reading the records."""
    return [entry.partition("|")[2] for entry in await db.entries(index, span, **how)]


async def page_backwards(
    db: Reader, index: Index[R], span: Span, cursor: str | None, limit: int
) -> tuple[list[R], str | None]:
    """A page of a prefix's span, last first, and a cursor for the next that is safe in a URL."""
    rest = span.before(cursor and span.start + cursor.replace(".", "|"))
    records = await db.scan(index, rest, reverse=True, limit=limit + 1)
    if len(records) <= limit:
        return records, None
    last = index.entry(records[-2]) or ""
    return records[:-1], last.removeprefix(span.start).replace("|", ".")
