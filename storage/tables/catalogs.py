"""Gateways write catalogs and items, in commits that swap the catalog. The shard that owns the
catalog's slot writes the rest, and clears everything away once the catalog is deleted.
"""

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.catalog.ecb import DayRates
from lowtide.catalog.mapping import sort_key
from lowtide.catalog.model import Catalog, Item, catalog_of, items_prefix
from lowtide.catalog.prices.item_prices import ItemPrices, LinkPrice
from lowtide.catalog.prices.misreadings import Misreadings, masked
from lowtide.catalog.prices.observed import Observed
from lowtide.catalog.runs import Plan, Run, plan, run_id, takes_lists
from lowtide.ids import digest
from lowtide.products.offers import Offer
from lowtide.scheduling.list_counts import Reach
from lowtide.settings import Settings
from lowtide.times import from_datetime
from lowtide.urls import host_of
from storage.ports import Reader, Span, Table, sortable
from storage.tables.changes import change_spans
from storage.tables.products import read_shop_counts
from storage.tables.searches import ADDRESSES, SEARCHES
from storage.tables.shops import read_shops

PricedItems = list[tuple[Item, ItemPrices | None]]


class Member(Struct, frozen=True):
    user: str
    catalog: str


class PastItem(Struct, frozen=True):
    item: Item
    until: int


class PastMapping(Struct, frozen=True):
    item: str
    url: str
    listing: LinkPrice  # with the evidence that it rested on
    until: int


class PricesOfDay(Struct, frozen=True):
    """An item's prices at the end of a day on which they changed."""

    day: str  # in the catalog's time zone
    prices: ItemPrices = field(name="board")


class CatalogState(Struct, omit_defaults=True):
    """Where a shard's work on one catalog stands."""

    catalog: str
    wake_at: int | None = None
    sweep: str | None = None  # during a pass over all items, the last one brought up to date
    rebuilding: bool = False  # the sweep takes prices from the kept observations
    observations: int = 0
    settled: int = 0  # the runs of all observations up to this number are decided
    runs: int = 0
    queue: list[int] = field(default_factory=list)  # the first is under way, and the rest wait
    last_deadline: int = 0  # of a scheduled run
    next_deadline: int | None = None
    quarantined: dict[str, str] = field(default_factory=dict)  # shops, with the reason
    rolling: set[str] = field(default_factory=set)

    def held(self, catalog: Catalog) -> dict[str, str]:
        """The quarantined shops whose prices wait for a later run, with the reason.

        A continuous catalog may never run again, so there only the run's own readings are held.
        """
        if catalog.continuous:
            return {}
        linked = catalog.fetched if self.quarantined else ()
        return {shop: why for shop, why in self.quarantined.items() if shop in linked}


def _in_review(prices: ItemPrices) -> str | None:
    waits = any(link.mapping.state == "review" for link in prices.listings.values())
    return prices.item if waits else None


def _by_code(item: Item) -> str | None:
    code = None if item.removed else sort_key(item.mpn or item.model or item.title)
    return f"{catalog_of(item.id)}|{code} {item.id}" if code else None


def _by_offer(kept: Observed) -> str | None:
    offer = kept.offer
    if offer.quality != "accepted" or kept.withheld:
        return None
    return f"{catalog_of(kept.item)}|{offer.product}|{sortable(offer.at)}|{kept.number}"


def misreadings_key(catalog: str, product: str) -> str:
    return f"{catalog}|{product}"


CATALOGS = Table("catalogs", Catalog, lambda c: c.id)
ECB_RATES = Table("ecb_rates", DayRates, lambda _: "latest")  # any gateway may put it
MEMBERS = Table("catalog_members", Member, lambda m: f"{m.user}|{m.catalog}")
ITEMS = Table("items", Item, lambda i: i.id)
ITEMS_BY_PRIORITY = ITEMS.index(
    "priority", lambda i: f"{catalog_of(i.id)}|{i.priority}|{i.id}" if i.fetched else None
)
ITEMS_BY_GTIN = ITEMS.index(
    "gtin", lambda i: f"{catalog_of(i.id)}|{i.gtin}|{i.id}" if i.gtin else None
)
ITEMS_BY_CODE = ITEMS.index("code", _by_code)
PAST_ITEMS = Table(
    "past_items", PastItem, lambda p: f"{p.item.id}|{sortable(p.until)}|{p.item.edition}"
)

CATALOG_STATES = Table("desks", CatalogState, lambda s: s.catalog)
CATALOG_STATES_BY_WAKE = CATALOG_STATES.time_index("wake", lambda s: s.wake_at)
ITEM_PRICES = Table("boards", ItemPrices, lambda p: p.item)
PRICES_IN_REVIEW = ITEM_PRICES.index("review", _in_review)
PAST_ITEM_PRICES = Table("past_boards", PricesOfDay, lambda p: f"{p.prices.item}|{p.day}")
PAST_MAPPINGS = Table(
    "past_mappings", PastMapping, lambda p: f"{p.item}|{sortable(p.until)}|{digest(p.url)}"
)
RUNS = Table("runs", Run, lambda r: run_id(r.catalog, r.number))
OBSERVED = Table("observed", Observed, lambda o: o.id)
OBSERVED_BY_NUMBER = OBSERVED.index(
    "number", lambda o: f"{catalog_of(o.item)}|{sortable(o.number)}"
)
OBSERVED_BY_OFFER = OBSERVED.index("offer", _by_offer)
MISREADINGS = Table("misreadings", Misreadings, lambda m: misreadings_key(m.catalog, m.product))


def catalog_spans(catalog: str) -> dict[Table[Any], Span]:
    """Where each table keeps a catalog's items and what was learnt about them."""
    by_item: list[Table[Any]] = [ITEMS, PAST_ITEMS, ITEM_PRICES, PAST_ITEM_PRICES, PAST_MAPPINGS]
    spans = dict.fromkeys(by_item, Span.prefix(items_prefix(catalog)))
    by_catalog: list[Table[Any]] = [RUNS, OBSERVED, MISREADINGS, SEARCHES, ADDRESSES]
    return spans | dict.fromkeys(by_catalog, Span.prefix(catalog)) | change_spans(catalog)


def observed_span(catalog: str, after: int, through: int) -> Span:
    """In `OBSERVED_BY_NUMBER`."""
    return Span(f"{catalog}|{sortable(after + 1)}", f"{catalog}|{sortable(through + 1)}")


async def items_near(db: Reader, catalog: str, code: str, limit: int) -> list[Item]:
    """The items whose codes sort just after this one, and those just before it."""
    own, place = Span.under(catalog), f"{catalog}|{code}"
    later = await db.scan(ITEMS_BY_CODE, own.after(place), limit=limit)
    return later + await db.scan(ITEMS_BY_CODE, own.before(place), limit=limit, reverse=True)


async def plan_run(
    db: Reader,
    settings: Settings,
    catalog: Catalog,
    scope: Sequence[str],
    earliest: int,
    deadline: int,
) -> Plan:
    listings = {shop: n for shop, n in catalog.fetched.items() if not scope or shop in scope}
    rates, lists = {}, {}
    for name, (shop, state) in (await read_shops(db, settings, listings)).items():
        rates[name] = 0 if shop.paused else state.usual_rate(shop)
        if shop.lists and takes_lists(catalog) and name not in catalog.own_listings:
            counts: Counter[str] = Counter()
            for origin in shop.origins:
                counts.update(await read_shop_counts(db, host_of(origin)))
            lists[name] = Reach.of(counts, shop)
    return plan(listings, rates, earliest, deadline, lists)


def end_of(day: date, catalog: Catalog) -> int:
    midnight = datetime.combine(day + timedelta(days=1), time(), ZoneInfo(catalog.time_zone))
    return from_datetime(midnight) - 1


async def items_with_prices(
    db: Reader, catalog: Catalog, items: list[Item], day: date | None
) -> PricedItems:
    """Items with their prices: now, or as both were at the end of a day."""
    if day is None:
        prices = await db.get(ITEM_PRICES, (item.id for item in items))
        return [(item, prices.get(item.id)) for item in items if not item.removed]
    end, found = end_of(day, catalog), PricedItems()
    for item in items:
        own = Span.under(item.id)
        if item.since > end:
            later = await db.scan(PAST_ITEMS, own.after(f"{item.id}|{sortable(end + 1)}"), limit=1)
            item = later[0].item if later else item
        if item.since <= end and not item.removed:
            days = Span.through(own.start, f"{item.id}|{day}")
            past = await db.scan(PAST_ITEM_PRICES, days, reverse=True, limit=1)
            found.append((item, past[0].prices if past else None))
    listings = [each for _, prices in found if prices for each in prices.listings.values()]
    misread = await _misread_among(db, catalog.id, [each.offer for each in listings if each.offer])
    for listing in listings:
        if listing.offer in misread:
            listing.offer = None
    return found


async def without_misread(db: Reader, catalog: str, page: list[Observed]) -> list[Observed]:
    misread = await _misread_among(db, catalog, [kept.offer for kept in page])
    return [replace(k, offer=masked(k.offer)) if k.offer in misread else k for k in page]


async def _misread_among(db: Reader, catalog: str, offers: list[Offer]) -> set[Offer]:
    """Those of the offers that a later correction showed to be wrong."""
    found = await db.get(MISREADINGS, {misreadings_key(catalog, each.product) for each in offers})
    known = {each.product: each for each in found.values()}
    return {each for each in offers if each.product in known and known[each.product].covers(each)}
