"""Common ways to read through the Reader port."""

from collections.abc import AsyncIterator

from storage.ports import Order, R, Reader, Span, Table, entry_of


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


async def first_parts(
    db: Reader, order: Order[R], *, keys: Span | None = None
) -> AsyncIterator[str]:
    """The distinct first parts of the keys or entries, at one seek each."""
    span = Span()
    while found := await db.entries(order, span, keys=keys, limit=1):
        part = found[0].partition("|")[0]
        yield part
        span = Span(Span.under(part).stop)
