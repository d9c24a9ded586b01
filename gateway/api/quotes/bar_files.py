"""Daily bars from a file that an admin uploads."""

import datetime as dt
from contextlib import aclosing
from typing import Literal

from msgspec import Struct

from actors.core.messages import Backfill
from gateway.api.operation import Access, Call, Input, Label, Reply, operation, refusing
from gateway.api.quotes.symbols import named
from gateway.api.quotes.ticks import BARS_MAX, checked_bar
from gateway.api.uploads import read_apart, uploaded
from lowtide.quotes.files import Order, bars_of_one
from lowtide.quotes.values import symbol_id, to_date

_BYTES_MAX = 50 << 20


class BarFileTerms(Input):
    encoding: Label = "utf-8"
    decimal: Literal[".", ","] | None = None
    dates: Order | None = None


class Loaded(Struct):
    taken: int
    first_date: dt.date
    last_date: dt.date
    left_out: int  # rows with no close


@operation(
    "POST",
    "/symbols/{symbol}/bars/file",
    200,
    202,
    access=Access.ADMIN,
    takes="application/octet-stream",
)
async def load_bars(call: Call, symbol: str, query: BarFileTerms) -> Reply[Loaded]:
    """Add or replace daily bars from a CSV or XLSX file, all or none. It fires nothing."""
    name, now = named(symbol), call.service.clock.now()
    how = name, query.encoding, query.decimal, query.dates
    async with (
        uploaded(call.request, _BYTES_MAX) as file,
        aclosing(read_apart(call, file, bars_of_one, *how)) as reading,
    ):
        with refusing():
            read, left_out = await anext(reading)
    bars = []
    for bar in read:
        with refusing(f"the bar of {to_date(bar.day)}"):
            bars.append(checked_bar(bar, now))
    parts = (bars[start : start + BARS_MAX] for start in range(0, len(bars), BARS_MAX))
    status = await call.submit(*(Backfill(symbol_id(name), name, p) for p in parts), applied=200)
    return Reply(status, Loaded(len(bars), to_date(bars[0].day), to_date(bars[-1].day), left_out))
