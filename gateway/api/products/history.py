"""A product's history, read straight from the database."""

import csv
from datetime import datetime
from io import StringIO
from typing import Annotated

from aiohttp import web
from msgspec import Struct, field

from gateway.api.operation import Call, Input, operation
from gateway.api.products.operations import known_product
from gateway.api.products.own_history import own_history, stays_at
from lowtide.errors import matching
from lowtide.history import Rollup, Segment, Source, extremes, lowest
from lowtide.importing.sheets import safe_cell
from lowtide.money import from_cents
from lowtide.products import Product
from lowtide.reading.model import Availability
from lowtide.times import DAY, Duration, to_datetime
from storage.tables.history import every_segment


class Period(Input):
    """`range` is a number of hours, days, weeks, months or years, such as "90d", or "all"."""

    range: Annotated[
        str,
        matching(r"^(all|[1-9][0-9]{0,3}[hdwmy])(?!\n)$", "`all`, or a length such as 30d or 1y"),
    ] = "1y"

    def since(self, now: int) -> int:
        if self.range == "all":
            return 0
        months = self.range.endswith("m")
        return max(
            now - (int(self.range[:-1]) * 30 * DAY if months else Duration.parse(self.range)), 0
        )


class SegmentView(Struct, omit_defaults=True):
    start: datetime = field(name="from")
    to: datetime
    cents: int | None
    source: Source
    availability: Availability | None
    after_gap: bool
    low_cents: int | None = None  # in a roll-up, whose `cents` is its last price
    high_cents: int | None = None


class HistoryView(Struct):
    product_id: str
    currency: str | None
    resolution: str  # "segment", "day", or a number of days such as "3d"
    low_cents: int | None  # of all time
    range_low_cents: int | None
    range_high_cents: int | None
    last_checked: datetime | None
    segments: list[SegmentView]


@operation("GET", "/products/{id}/history")
async def get_history(call: Call, id: str, query: Period) -> HistoryView:
    """At most about 1,000 rows: the segments themselves, or else roll-ups of whole days."""
    product = await known_product(call, id)
    since = query.since(call.service.clock.now())
    stays = await stays_at(call, product)
    days, rows = await own_history(call, stays, since)
    low = product.all_time_low
    if len(stays) > 1:
        low = lowest(extremes(row)[0] for row in (await own_history(call, stays, 0)).rows)
    bounds = [extremes(row) for row in rows]
    return HistoryView(
        product.id,
        product.currency,
        {0: "segment", 1: "day"}.get(days, f"{days}d"),
        low,
        lowest(low for low, _ in bounds),
        max((high for _, high in bounds if high is not None), default=None),
        to_datetime(product.shown.last_seen) if product.shown else None,
        [_view(row) for row in rows],
    )


@operation("GET", "/products/{id}/history.csv", gives="text/csv")
async def download_history(call: Call, id: str) -> web.StreamResponse:
    """Every segment of a product's history, for a spreadsheet."""
    product = await known_product(call, id)
    response = web.StreamResponse()
    response.content_type, response.charset = "text/csv", "utf-8"
    response.headers["Content-Disposition"] = f'attachment; filename="prices-{product.id}.csv"'
    await response.prepare(call.request)
    # Excel takes a file for UTF-8 only when it starts with this mark.
    await response.write(
        "\ufeffdate,last_seen,price,currency,availability,source,title,url\r\n".encode()
    )
    for stay in await stays_at(call, product):
        async for segments in every_segment(call.service.db, stay.product.shown):
            text = StringIO()
            csv.writer(text).writerows(_cells(stay.product, row) for row in stay.within(segments))
            await response.write(text.getvalue().encode())
    return response


def _cells(product: Product, row: Segment) -> tuple[object, ...]:
    currency = product.currency
    return (
        f"{to_datetime(row.first_seen):%Y-%m-%dT%H:%M:%SZ}",
        f"{to_datetime(row.last_seen):%Y-%m-%dT%H:%M:%SZ}",
        from_cents(row.value, currency) if row.value is not None and currency else None,
        currency,
        row.availability,
        row.source,
        safe_cell(product.name),
        product.url,
    )


def _view(row: Segment) -> SegmentView:
    return SegmentView(
        to_datetime(row.first_seen),
        to_datetime(row.last_seen),
        row.value,
        row.source,
        row.availability,
        row.after_gap,
        *((row.low, row.high) if isinstance(row, Rollup) else ()),
    )
