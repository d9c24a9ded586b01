"""What a symbol's page draws beside its prices: the caller's rules, their firings, indicators."""

import asyncio
from datetime import datetime
from typing import Annotated

from msgspec import Struct, field

from gateway.api.alerts.model import AlertView
from gateway.api.alerts.views import views
from gateway.api.operation import Call, operation
from gateway.api.products.history import Period
from gateway.api.products.operations import own_alerts_on
from gateway.api.quotes.symbols import known_symbol
from lowtide.alerts.notification import Statement
from lowtide.errors import matching
from lowtide.quotes.indicators import over_time
from lowtide.quotes.symbol import Symbol, rescale
from lowtide.quotes.values import to_text, to_units
from lowtide.times import DAY, to_datetime
from storage.ports import Span
from storage.tables.alerts import NOTIFICATIONS_BY_USER
from storage.tables.symbols import read_bars

_FIRINGS_MAX = 200
_POINTS_MAX = 1000
_INDICATOR = r"(sma|ema|rsi):([1-9][0-9]{0,2}|1000)"


class QuoteFiring(Struct):
    at: datetime
    price: str  # in today's shares
    series: str  # that the rule watched, such as "rsi:14"
    value: str | None  # of that series, as it was told


class SymbolSummary(Struct):
    alerts: list[AlertView]
    firings: list[QuoteFiring]


class Indicators(Period, kw_only=True):
    series: Annotated[
        str,
        matching(
            rf"^{_INDICATOR}(,{_INDICATOR}){{0,7}}(?!\n)$",
            "up to 8 indicators with commas between, such as sma:50,rsi:14",
        ),
    ]


class Point(Struct):
    start: datetime = field(name="from")
    to: datetime
    value: str


class IndicatorHistory(Struct):
    series: dict[str, list[Point]]


@operation("GET", "/symbols/{symbol}/summary")
async def get_symbol_summary(call: Call, symbol: str) -> SymbolSummary:
    """Your alerts on a symbol, and their latest firings."""
    found, _ = await known_symbol(call, symbol)
    own, keys = Span.under(call.user.id), Span.prefix(f"{found.id}-")
    fired = await call.service.db.scan(
        NOTIFICATIONS_BY_USER, own, keys=keys, reverse=True, limit=_FIRINGS_MAX
    )
    said = [each.about for each in fired if isinstance(each.about, Statement)]
    return SymbolSummary(
        await views(call.service, await own_alerts_on(call, found.id)),
        [_firing(found, each) for each in said if each.facts.get("price")],
    )


@operation("GET", "/symbols/{symbol}/indicators")
async def get_indicators(call: Call, symbol: str, query: Indicators) -> IndicatorHistory:
    """Each indicator at the close of up to 1,000 sessions, from when it has enough bars."""
    (found, quote), now = await known_symbol(call, symbol), call.service.clock.now()
    bars = await read_bars(call.service.db, found.id) + ([quote.bar] if quote.bar else [])
    first = sum(bar.day < query.since(now) // DAY for bar in bars)
    wanted = range(len(bars) - 1, first - 1, -((len(bars) - first) // _POINTS_MAX + 1))[::-1]
    series = {name: list[Point]() for name in query.series.split(",")}
    values = await asyncio.to_thread(over_time, series, [bar.close for bar in bars], wanted)
    for place, each in zip(wanted, values, strict=True):
        _, start, stop = found.profile.hours.session_of(bars[place].day)
        span = to_datetime(min(start, now)), to_datetime(min(stop - 1, now))
        for name, value in each.items():
            series[name].append(Point(*span, to_text(value)))
    return IndicatorHistory(series)


def _firing(symbol: Symbol, said: Statement) -> QuoteFiring:
    facts, price = said.facts, to_units(said.facts["price"])
    for split in symbol.splits:
        if split.through is not None and said.seen_at <= split.through:
            price = rescale(price, split.factor)
    series = ":".join(str(facts[name]) for name in ("metric", "period") if facts.get(name))
    value = None if facts.get("current_value") is None else str(facts["current_value"])
    return QuoteFiring(to_datetime(said.seen_at), to_text(price), series, value)
