"""Reads about catalogs that both gateways and shards make."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from lowtide.catalog.item_prices import ItemPrices
from lowtide.catalog.model import Catalog, Item
from lowtide.catalog.runs import Plan, plan
from lowtide.settings import Settings
from lowtide.times import from_datetime
from storage.ports import Reader, Span, sortable
from storage.shops import read_shops
from storage.tables.catalogs import BOARDS, PAST_BOARDS, PAST_ITEMS

Standing = list[tuple[Item, ItemPrices | None]]


async def plan_run(
    db: Reader,
    settings: Settings,
    catalog: Catalog,
    scope: Sequence[str],
    earliest: int,
    deadline: int,
) -> Plan:
    listings = {shop: n for shop, n in catalog.listings.items() if not scope or shop in scope}
    rates = {
        name: 0 if shop.paused else state.usual_rate(shop)
        for name, (shop, state) in (await read_shops(db, settings, listings)).items()
    }
    return plan(listings, rates, earliest, deadline)


def end_of(day: date, catalog: Catalog) -> int:
    midnight = datetime.combine(day + timedelta(days=1), time(), ZoneInfo(catalog.time_zone))
    return from_datetime(midnight) - 1


async def standing(db: Reader, catalog: Catalog, items: list[Item], day: date | None) -> Standing:
    """Items with their boards: now, or as both were at the end of a day."""
    if day is None:
        boards = await db.get(BOARDS, (item.id for item in items))
        return [(item, boards.get(item.id)) for item in items if not item.removed]
    end, found = end_of(day, catalog), Standing()
    for item in items:
        own = Span.prefix(f"{item.id}|")
        if item.since > end:
            later = await db.scan(PAST_ITEMS, own.after(f"{item.id}|{sortable(end + 1)}"), limit=1)
            item = later[0].item if later else item
        if item.since <= end and not item.removed:
            days = Span.through(own.start, f"{item.id}|{day}")
            past = await db.scan(PAST_BOARDS, days, reverse=True, limit=1)
            found.append((item, past[0].board if past else None))
    return found
