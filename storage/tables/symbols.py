"""Written by the shard that owns the symbol's slot."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.changes import Change
from lowtide.history import Rollup, Segment, coarsen
from lowtide.quotes.charting import bar_row, with_bars
from lowtide.quotes.symbol import Bar, Quote, Symbol, rescale
from lowtide.times import DAY
from storage.ports import Reader, Span, Table
from storage.queries import find, read_all
from storage.tables.history import ROWS_MAX, History, read_history


class ClosedBar(Struct, frozen=True):
    subject: str
    bar: Bar


def bar_key(subject: str, day: int) -> str:
    return f"{subject}|{day + 100_000:06d}"


SYMBOLS = Table("symbols", Symbol, lambda s: s.id)
SYMBOLS_BY_NAME = SYMBOLS.index("name", lambda s: s.name)
QUOTES = Table("quotes", Quote, lambda q: q.id)
BARS = Table("bars", ClosedBar, lambda b: bar_key(b.subject, b.bar.day))


class Quoted(NamedTuple):
    symbol: Symbol
    quote: Quote

    def change(self) -> Change:
        return self.quote.change(self.symbol.past)


async def read_quoted(db: Reader, ids: Iterable[str]) -> dict[str, Quoted]:
    """A symbol that changed between the two reads is read again, so it always fits its quote."""
    found: dict[str, Quoted] = {}
    wanted = list(ids)
    while wanted:
        quotes = await db.get(QUOTES, wanted)
        symbols = await db.get(SYMBOLS, quotes)
        found |= {id: Quoted(symbol, quotes[id]) for id, symbol in symbols.items()}
        wanted = [id for id, symbol in symbols.items() if symbol.edition > quotes[id].edition]
    return found


async def read_bars(db: Reader, id: str, first_day: int | None = None) -> list[Bar]:
    """The closed ones, oldest first."""
    span = Span.under(id)
    span = span if first_day is None else Span(bar_key(id, first_day), span.stop)
    return [closed.bar for closed in await read_all(db, BARS, span)]


async def read_with_closes(db: Reader, id: str) -> tuple[Quoted, list[int]]:
    while True:
        quoted = (await read_quoted(db, [id]))[id]
        closes = [bar.close for bar in await read_bars(db, id)]
        after = await find(db, QUOTES, id)
        if after is None or after.edition == quoted.quote.edition:
            return quoted, closes


async def read_symbol_history(db: Reader, quoted: Quoted, since: int) -> History:
    """In today's shares. Sessions with no tick are drawn from their bars."""
    symbol, quote = quoted
    days, rows = await read_history(db, quote.shown, since)
    rows = [_in_todays_shares(row, symbol) for row in rows]
    bars = await read_bars(db, symbol.id, since // DAY) + ([quote.bar] if quote.bar else [])
    drawn = (bar_row(symbol.id, bar, symbol.profile.hours) for bar in bars)
    merged = with_bars(rows, (row for row in drawn if row.last_seen >= since))
    if len(merged) == len(rows):
        return History(days, rows)
    rows = merged
    days = max(days, (rows[-1].last_seen - rows[0].first_seen) // DAY // ROWS_MAX + 1)
    return History(days, coarsen(rows, days))


def _in_todays_shares(row: Segment, symbol: Symbol) -> Segment:
    for split in symbol.splits:
        if split.through is not None and row.last_seen <= split.through:
            names = ("value", "low", "high") if isinstance(row, Rollup) else ("value",)
            row = replace(row, **{n: rescale(getattr(row, n), split.factor) for n in names})
    return row
