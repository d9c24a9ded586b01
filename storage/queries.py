"""Common ways to read through the Reader port."""

from collections.abc import AsyncIterator, Sequence
from typing import Generic, Unpack

from storage.ports import Commit, Index, Order, R, Range, Reader, Scan, Span, Table, entry_of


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


async def first_entries(
    db: Reader, index: Index[R], span: Span, *, parts: int, keys: Span | None, limit: int
) -> tuple[list[str], Span | None]:
    """One page's first entry under each value of the leading parts, and the span still to read."""
    page = await db.entries(index, span, keys=keys, limit=limit)
    firsts: dict[tuple[str, ...], str] = {}
    for entry in page:
        firsts.setdefault(tuple(entry.split("|", parts)[:parts]), entry)
    rest = Span(Span.under(*next(reversed(firsts))).stop, span.stop) if len(page) == limit else None
    return list(firsts.values()), rest


async def scan_each(
    db: Reader, table: Table[R], spans: Sequence[Span], limit: int
) -> list[list[R]]:
    """The first records of each span of keys, in two reads."""
    keys = await db.entries_each(table, [Range(span, limit) for span in spans]) if spans else []
    wanted = [key for each in keys for key in each]
    found = await db.get(table, wanted) if wanted else {}
    return [[found[key] for key in each if key in found] for each in keys]


class DueKeys(Generic[R]):
    """An owner's keys that are due in a time index. It passes a stalled owner's entries only once.

    It must be shown each commit of that owner, since a new entry may lie where it has looked.
    """

    def __init__(self, index: Index[R], keys: Span | None) -> None:
        self._index, self._keys = index, keys
        self._start = ""  # no entry of its own lies before this

    async def read(self, db: Reader, now: int, limit: int) -> list[str]:
        span = Span(self._start, Span.until(now).stop)
        found = await db.entries(self._index, span, keys=self._keys, limit=limit)
        if self._keys is not None:
            self._start = found[0] if found else span.stop
        return [entry.partition("|")[2] for entry in found]

    def will_commit(self, commit: Commit) -> None:
        if self._start:
            records = list(commit.writes.get(self._index.table, {}).values())
            records += [swap.record for swap in commit.swaps if swap.table is self._index.table]
            entries = (self._index.entry(record) for record in records if record is not None)
            self._start = min([self._start, *filter(None, entries)])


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
