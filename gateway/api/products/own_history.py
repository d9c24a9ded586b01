"""A product's history as one user sees it: after a move, the old link's comes before the new."""

from typing import NamedTuple

from msgspec.structs import replace

from gateway.api.operation import Call
from gateway.api.products.operations import own_options
from lowtide.history import Segment
from lowtide.money import VALUE_MAX
from lowtide.products import Product
from lowtide.times import DAY
from storage.tables.history import ROWS_MAX, History, read_history
from storage.tables.products import PRODUCTS


class Stay(NamedTuple):
    """The time for which a user tracked one link."""

    product: Product
    since: int
    until: int

    def within(self, rows: list[Segment]) -> list[Segment]:
        return [
            replace(
                row,
                first_seen=max(row.first_seen, self.since),
                last_seen=min(row.last_seen, self.until),
            )
            for row in rows
            if row.last_seen >= self.since and row.first_seen < self.until
        ]


async def stays_at(call: Call, product: Product) -> list[Stay]:
    former = (await own_options(call, product.id)).former
    found = await call.service.db.get(PRODUCTS, [each.product for each in former]) if former else {}
    stays, since = [], 0
    for each in former:
        if each.product in found:
            stays.append(Stay(found[each.product], since, each.until))
        since = each.until
    return [*stays, Stay(product, since, VALUE_MAX)]


async def own_history(call: Call, stays: list[Stay], since: int) -> History:
    days_a_row = 0
    rows: list[Segment] = []
    for stay in stays:
        start, rows_max = max(since, stay.since), ROWS_MAX // len(stays)
        days, read = await read_history(call.service.db, stay.product.shown, start, rows_max)
        if part := stay.within(read):
            if rows:
                part[0] = replace(part[0], after_gap=part[0].first_seen - rows[-1].last_seen > DAY)
            days_a_row = max(days_a_row, days)
            rows += part
    return History(days_a_row, rows)
