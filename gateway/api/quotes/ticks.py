"""Ticks and bars that an admin sends in."""

import datetime as dt
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from actors.core.appending import append, backlogs
from actors.core.messages import Backfill, Ticked
from actors.poller.kafka import consuming
from gateway.api.operation import Access, Call, Input, Problem, Reply, operation, refusing
from gateway.api.quotes.symbols import Number, named
from gateway.server.service import Service
from lowtide.quotes.feeds import checked_tick
from lowtide.quotes.symbol import Bar
from lowtide.quotes.values import day_number, symbol_id, symbol_name, to_date, to_price
from lowtide.times import DAY, from_datetime

BARS_MAX = 20_000

_BACKLOG_MAX = 500  # entries of the log


class NewQuote(Input):
    symbol: str
    price: Number
    at: Annotated[dt.datetime, Meta(tz=True)] | None = None  # by default, now


class NewQuotes(Input):
    quotes: Annotated[list[NewQuote], Meta(max_length=20_000)]


class Taken(Struct):
    taken: int


class NewBar(Input):
    date: dt.date
    close: Number
    open: Number | None = None  # by default, the close
    high: Number | None = None
    low: Number | None = None


class NewBars(Input):
    bars: Annotated[list[NewBar], Meta(min_length=1, max_length=BARS_MAX)]


@operation("POST", "/quotes", 202, access=Access.ADMIN)
async def post_quotes(call: Call, body: NewQuotes) -> Taken:
    """Take ticks, all or none, in the order given. A new symbol becomes known."""
    service = call.service
    now, ticks = service.clock.now(), []
    for place, quote in enumerate(body.quotes):
        with refusing(f"`quotes[{place}]`"):
            name = symbol_name(quote.symbol)
            at, price = checked_tick(from_datetime(quote.at) if quote.at else now, quote.price, now)
        ticks.append(Ticked(symbol_id(name), name, at, price))
    if ticks and not await take_ticks(service, ticks):
        raise Problem(429, "earlier quotes are still waiting", {"Retry-After": "1"})
    return Taken(len(ticks))


@operation("POST", "/symbols/{symbol}/bars", 200, 202, access=Access.ADMIN)
async def backfill(call: Call, symbol: str, body: NewBars) -> Reply[Taken]:
    """Add or replace daily bars, priced in today's shares. It fires nothing."""
    name = named(symbol)
    bars: dict[int, Bar] = {}
    for given in body.bars:
        with refusing(f"the bar of {given.date}"):
            bar = _bar(given, call.service.clock.now())
        if bars.setdefault(bar.day, bar) != bar:
            raise Problem(422, f"there are two different bars for {given.date}")
    status = await call.submit(Backfill(symbol_id(name), name, [*bars.values()]), applied=200)
    return Reply(status, Taken(len(bars)))


def _bar(given: NewBar, now: int) -> Bar:
    close = to_price(given.close)
    open, high, low = (
        close if price is None else to_price(price) for price in (given.open, given.high, given.low)
    )
    return checked_bar(Bar(day_number(given.date), open, high, low, close), now)


def checked_bar(bar: Bar, now: int) -> Bar:
    """Its range is widened to hold its open and close."""
    if to_date(bar.day).year < 1900 or bar.day > now // DAY + 1:
        raise ValueError("its date must be between 1900 and today")
    ends = bar.open, bar.close
    return Bar(bar.day, bar.open, max(bar.high, *ends), min(bar.low, *ends), bar.close)


async def take_ticks(service: Service, ticks: Sequence[Ticked]) -> bool:
    """False, with none taken, while the shards are too far behind."""
    if max(await backlogs(service.db, service.log, service.roster)) > _BACKLOG_MAX:
        return False
    await append(service.log, service.roster, service.peers, ticks)
    return True


def from_kafka(service: Service) -> AbstractAsyncContextManager[None]:
    return consuming(service.settings.quotes.kafka, service.clock, partial(take_ticks, service))
