"""The symbols that alerts can be set on, their history, and their splits."""

import datetime as dt
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct, field

from actors.core.messages import CancelSplits, Listed, Message, RecordSplit, Release
from gateway.api.operation import Access, Call, Input, Label, Problem, Reply, operation, refusing
from gateway.api.products.history import Period
from lowtide.changes import PRICE, TIME
from lowtide.history import Rollup, Segment, Source
from lowtide.money import minor_digits
from lowtide.quotes.charting import days_of
from lowtide.quotes.health import delay, problem
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Split, SymbolProfile, rescale
from lowtide.quotes.ticks import is_jump
from lowtide.quotes.values import day_number, symbol_id, symbol_name, to_date, to_text
from lowtide.times import SECOND, to_datetime
from storage.ports import Span
from storage.tables.symbols import (
    SYMBOLS,
    SYMBOLS_BY_NAME,
    Quoted,
    read_quoted,
    read_symbol_history,
)

Number = Decimal  # a decimal string; a JSON number is read exactly too
Shares = Annotated[int, Meta(ge=1, le=10_000)]


class NewSymbol(Input):
    """`hours` is "always", "09:30-16:00" (Monday to Friday) or "Sun-Thu 10:00-15:00". An
    exchange after them, as in "09:30-16:00 NYSE", adds its holidays. What is left out stays as
    it is.
    """

    symbol: Label
    name: Label | None = None
    currency: Label | None = None
    time_zone: Label | None = None
    hours: Label | None = None


class NewSymbols(Input):
    symbols: Annotated[list[NewSymbol], Meta(min_length=1, max_length=1000)]


class NewSplit(Input):
    """`new` shares for every `old`, from the session of `date`, or else from now."""

    new: Shares
    old: Shares = 1
    date: dt.date | None = None


class SplitView(Struct):
    new: int
    old: int
    date: dt.date
    applied: bool


class SymbolView(Struct, kw_only=True):
    symbol: str
    name: str | None
    currency: str | None
    time_zone: str
    hours: str
    trading: bool
    price: str | None
    quoted_at: dt.datetime | None
    delay_s: float | None  # how long after a trade an alert on it may come
    open: str | None
    previous_close: str | None
    bars: int
    series: dict[str, str]  # those that some alert watches, such as "rsi:14"
    splits: list[SplitView]
    suspected_split: SplitView | None
    problem: str | None


class SymbolPage(Struct):
    symbols: list[SymbolView]
    next: str | None


class Search(Input):
    q: Label = ""  # the start of the symbol
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    cursor: Label | None = None


class PriceRow(Struct, omit_defaults=True):
    start: dt.datetime = field(name="from")
    to: dt.datetime
    price: str
    source: Source
    after_gap: bool
    low: str | None = None  # in a roll-up, whose `price` is its last
    high: str | None = None
    first_date: dt.date | None = None  # of a roll-up, at the exchange
    last_date: dt.date | None = None


class SymbolHistory(Struct):
    symbol: str
    currency: str | None
    resolution: str
    last_checked: dt.datetime | None
    segments: list[PriceRow]


@operation("GET", "/symbols")
async def list_symbols(call: Call, query: Search) -> SymbolPage:
    """The known symbols, in alphabetical order."""
    db, span = call.service.db, Span.prefix(query.q.strip().upper()).after(query.cursor)
    names = await db.entries(SYMBOLS_BY_NAME, span, limit=query.limit + 1)
    next = names[-2] if len(names) > query.limit else None
    return SymbolPage(await _views(call, names[: query.limit]), next)


@operation("POST", "/symbols", 201, 202, access=Access.ADMIN)
async def add_symbol(call: Call, body: NewSymbol) -> Reply[SymbolView | None]:
    """Add a symbol, or change what is known of it."""
    status, page = await add_symbols(call, NewSymbols([body]))
    return Reply(201, page.symbols[0]) if status == 200 else Reply(202, None)


@operation("PUT", "/symbols", 200, 202, access=Access.ADMIN)
async def add_symbols(call: Call, body: NewSymbols) -> Reply[SymbolPage]:
    """Add or change many symbols, all or none."""
    service, names = call.service, [named(given.symbol) for given in body.symbols]
    known = await service.db.get(SYMBOLS, map(symbol_id, names))
    commands = []
    for name, given in zip(names, body.symbols, strict=True):
        id = symbol_id(name)
        old = known[id].profile if id in known else service.settings.quotes.profile_of(name)
        with refusing(f"{name}"):
            commands.append(Listed(id, name, _listing(given, old)))
    applied = await service.command_sender.submit(commands)
    return Reply(200 if applied else 202, SymbolPage(await _views(call, names), None))


@operation("GET", "/symbols/{symbol}")
async def get_symbol(call: Call, symbol: str) -> SymbolView:
    """A symbol and its latest quote."""
    return _view(call, await known_symbol(call, symbol))


@operation("GET", "/symbols/{symbol}/history")
async def get_symbol_history(call: Call, symbol: str, query: Period) -> SymbolHistory:
    """At most about 1,000 rows, in today's shares: by the minute, or roll-ups of whole days."""
    quoted, service = await known_symbol(call, symbol), call.service
    days, rows = await read_symbol_history(service.db, quoted, query.since(service.clock.now()))
    return SymbolHistory(
        quoted.symbol.name,
        quoted.symbol.profile.currency,
        {0: "segment", 1: "day"}.get(days, f"{days}d"),
        to_datetime(quoted.quote.at) if quoted.quote.price else None,
        [_row(row, quoted.symbol.profile.hours) for row in rows],
    )


@operation("POST", "/symbols/{symbol}/splits", 200, 202, access=Access.ADMIN)
async def record_split(call: Call, symbol: str, body: NewSplit) -> Reply[SymbolView]:
    """Rescale a symbol's bars and its alerts' levels. It fires nothing."""
    found, quote = await known_symbol(call, symbol)
    hours, now = found.profile.hours, call.service.clock.now()
    held = quote.doubted[0] if quote.suspected else None
    day = day_number(body.date) if body.date else hours.day_at(held.at if held else now)
    split = Split(body.new, body.old, day)
    if body.new == body.old:
        raise Problem(422, "`new` and `old` are equal, which is no split")
    if (
        held
        and day <= hours.day_at(now)
        and is_jump(rescale(quote.price, split.factor), held.price)
    ):
        move = f"from {to_text(quote.price)} to {to_text(held.price)}"
        raise Problem(422, f"a {body.new}-for-{body.old} split does not explain the move {move}")
    if not 1900 <= to_date(day).year < 3000:
        raise Problem(422, "`date` is not a likely date")
    if any(each.day == day and each.through is not None for each in found.splits):
        raise Problem(409, f"a split of {found.name} on {to_date(day)} is already recorded")
    return await _change(call, symbol, RecordSplit(found.id, split, from_now=body.date is None))


@operation("DELETE", "/symbols/{symbol}/splits", 200, 202, access=Access.ADMIN)
async def cancel_splits(call: Call, symbol: str) -> Reply[SymbolView]:
    """Forget the splits that were recorded ahead and have not taken effect."""
    found, _ = await known_symbol(call, symbol)
    if all(split.through is not None for split in found.splits):
        raise Problem(409, f"no split of {found.name} lies ahead")
    return await _change(call, symbol, CancelSplits(found.id))


@operation("POST", "/symbols/{symbol}/release", 200, 202, access=Access.ADMIN)
async def release_symbol(call: Call, symbol: str) -> Reply[SymbolView]:
    """Accept as real a move that looked like a split. Alerts may fire."""
    found, quote = await known_symbol(call, symbol)
    if not quote.suspected:
        raise Problem(409, f"{found.name} is not in quarantine")
    return await _change(call, symbol, Release(found.id, quote.doubted[0].at))


async def _change(call: Call, symbol: str, command: Message) -> Reply[SymbolView]:
    return Reply(await call.submit(command, applied=200), await get_symbol(call, symbol))


def named(text: str) -> str:
    with refusing("`symbol`"):
        return symbol_name(text)


async def known_symbol(call: Call, text: str) -> Quoted:
    name = named(text)
    for quoted in (await read_quoted(call.service.db, [symbol_id(name)])).values():
        return quoted
    raise Problem(404, f"the symbol {name} is not known; an admin can add it")


def _listing(given: NewSymbol, old: SymbolProfile) -> SymbolProfile:
    currency = given.currency.strip().upper() if given.currency else old.currency
    if (
        given.currency or ""
    ).strip() == "GBp":  # as many lists write it; GBP would be 100 times off
        raise ValueError("GBp means pence, which have no code; leave the currency out")
    try:
        minor_digits(currency or "USD")
    except ValueError:
        raise ValueError(f"{currency!r} is not a currency code such as USD") from None
    hours = Hours.parse(given.time_zone or old.hours.zone, given.hours or old.hours.text)
    return SymbolProfile(old.title if given.name is None else given.name, currency, hours)


async def _views(call: Call, names: list[str]) -> list[SymbolView]:
    found = await read_quoted(call.service.db, ids := [symbol_id(name) for name in names])
    return [_view(call, found[id]) for id in ids if id in found]


def _view(call: Call, quoted: Quoted) -> SymbolView:
    (symbol, quote), values = quoted, quoted.change().values
    now, settings, hours = call.service.clock.now(), call.service.settings, symbol.profile.hours
    late, suspected = delay(symbol, quote, settings.quotes), None
    if quote.suspected:
        suspected = SplitView(*quote.suspected, to_date(hours.day_at(quote.doubted[0].at)), False)
    return SymbolView(
        symbol=symbol.name,
        name=symbol.profile.title or None,
        currency=symbol.profile.currency,
        time_zone=hours.zone,
        hours=hours.text,
        trading=hours.session_at(now) is not None,
        price=to_text(quote.price) if quote.price else None,
        quoted_at=to_datetime(quote.at) if quote.price else None,
        delay_s=None if late is None else late / SECOND,
        open=to_text(quote.bar.open) if quote.bar else None,
        previous_close=to_text(symbol.past.closes[-1]) if symbol.past.closes else None,
        bars=symbol.past.count + (quote.bar is not None),
        series={name: to_text(v) for name, v in values.items() if name not in (PRICE, TIME)},
        splits=[
            SplitView(s.new, s.old, to_date(s.day), s.through is not None) for s in symbol.splits
        ],
        suspected_split=suspected,
        problem=problem(symbol, quote, settings.quotes, now),
    )


def _row(row: Segment, hours: Hours) -> PriceRow:
    start, to = to_datetime(row.first_seen), to_datetime(row.last_seen)
    view = PriceRow(start, to, to_text(row.value or 0), row.source, row.after_gap)
    if isinstance(row, Rollup):
        view.low, view.high = to_text(row.low or 0), to_text(row.high or 0)
        view.first_date, view.last_date = map(to_date, days_of(row, hours))
    return view
