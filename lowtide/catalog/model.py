"""What a person says about a catalog: its items, their links, and how prices are compared."""

import re
from collections import Counter
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from lowtide.catalog.ecb import DayRates
from lowtide.catalog.likeness.traits import fold
from lowtide.ids import digest, subject_id
from lowtide.reading.model import Condition as Condition
from lowtide.times import DAY, HOUR

SHOPS_MAX = 200
LINKS_AN_ITEM_MAX = 200
PRIORITY_USUAL = 5  # 1 is the most important, and 9 the least

Role = Literal["viewer", "editor", "owner"]
Decision = Literal["confirmed", "rejected"]
Percent = Annotated[int, Meta(ge=0, le=100)]

_CATALOG_ID_LENGTH = 16


class Bounds(Struct, frozen=True, forbid_unknown_fields=True):
    """What a plausible price is. The percentages are of the item's own price, where it has one."""

    min_cents: Annotated[int, Meta(ge=1, le=10**15)] | None = None
    max_cents: Annotated[int, Meta(ge=1, le=10**15)] | None = None
    min_percent: Annotated[int, Meta(ge=1, le=100)] | None = None
    max_percent: Annotated[int, Meta(ge=100, le=100_000)] | None = None

    def allow(self, cents: int, own: int | None) -> bool:
        if not (self.min_cents or 0) <= cents <= (self.max_cents or cents):
            return False
        if own and self.min_percent and 100 * cents < self.min_percent * own:
            return False
        return not (own and self.max_percent and 100 * cents > self.max_percent * own)


class Pricing(Struct, frozen=True, forbid_unknown_fields=True):
    """The rule for suggested prices. With nothing to beat the cheapest by, they match it."""

    beat_cents: Annotated[int, Meta(ge=0, le=10**15)] = 0
    beat_percent: Decimal = Decimal(0)
    least_margin: Decimal = Decimal(0)  # in percent of the price


class Comparison(Struct, frozen=True, omit_defaults=True):
    """Prices that fail this rule are shown, but never ranked or alerted on."""

    max_age: int = 2 * DAY
    conditions: tuple[Condition, ...] = ("new",)
    with_shipping: bool = False
    shipping_fees: dict[str, int] = field(default_factory=dict)  # by shop, where pages give none
    bounds: Bounds = Bounds()


class Rate(Struct, frozen=True):
    """From this date, one unit of `currency` is worth `rate` of the catalog's."""

    currency: str
    date: date
    rate: Decimal


class EcbRate(Rate, frozen=True):
    """One that nobody typed."""


class Schedule(Struct, frozen=True, omit_defaults=True):
    deadline: str  # such as "07:00"
    days: tuple[int, ...] = ()  # Monday is 0; none means every day
    window: int = 12 * HOUR  # a run starts no longer than this before its deadline
    shops: tuple[str, ...] = ()  # none means all
    more_deadlines: tuple[str, ...] = ()
    every: int | None = None  # from `deadline` on, round the clock or as far as `until`
    until: str | None = None


class Thresholds(Struct, frozen=True):
    """The least that a shop must reach for its part of a run to be accepted."""

    coverage: Percent = 90
    completeness: Percent = 0  # of observed listings that have each field named below
    fields: tuple[Literal["price", "stock", "title", "sku", "gtin", "shipping"], ...] = ("price",)


class Catalog(Struct, frozen=True, omit_defaults=True):
    id: str
    owner: str
    name: str
    currency: str
    created_at: int
    time_zone: str = "UTC"
    members: dict[str, Role] = field(default_factory=dict)  # by user
    comparison: Comparison = Comparison()
    rates: tuple[Rate, ...] = ()  # by date
    ecb: DayRates | None = None  # for currencies that have no rate above
    schedule: Schedule | None = None
    thresholds: Thresholds = Thresholds()
    pricing: Pricing = Pricing()
    continuous: bool = True  # its products are tracked between runs
    items: int = 0
    listings: dict[str, int] = field(default_factory=dict)  # by shop
    own_listings: dict[str, int] = field(default_factory=dict)  # own links, by shop
    shop_names: str = ""  # a digest of the settings by which its links' shops were named
    former_shops: tuple[str, ...] = ()  # that lost their last link, the latest first
    edition: int = 0  # counts imports and edits of items
    deleted: bool = False
    version: int = 0

    @property
    def fetched(self) -> Counter[str]:
        """How many links it has at each shop, the own links included."""
        return Counter(self.listings) + Counter(self.own_listings)

    def is_own(self, shop: str) -> bool:
        """A marketplace, where it has rivals' links too, is not."""
        return shop in self.own_listings and shop not in self.listings

    def items_holding(self, listings: int) -> int:
        """How many items make a page of about this many listings."""
        return max(listings * self.items // max(self.fetched.total(), self.items, 1), 10)

    def shops(self, *, past: bool) -> list[str]:
        """The columns of a matrix."""
        return sorted({*self.listings, *(self.former_shops if past else ())})

    def role_of(self, user: str) -> Role | None:
        return None if self.deleted else "owner" if user == self.owner else self.members.get(user)


class Link(Struct, frozen=True, omit_defaults=True):
    url: str
    shop: str
    condition: Condition | None = None  # by default, what the page's title says
    decision: Decision | None = None
    decided_by: str | None = None
    kept: int = 0  # the last replacing import that named it
    found: bool = False  # Lowtide added it, so it is judged more strictly and no file names it


class Item(Struct, frozen=True, omit_defaults=True):
    id: str
    sku: str
    since: int = 0
    edition: int = 0
    title: str | None = None
    parent: str | None = None  # the same for all variants of one article
    category: str | None = None
    brand: str | None = None
    model: str | None = None
    size: str | None = None
    colour: str | None = None
    pack: int | None = None
    gtin: str | None = None
    mpn: str | None = None
    own_cents: int | None = None  # as given; `priced` puts the own link's price in its place
    own_link: Link | None = None
    cost_cents: int | None = None
    map_cents: int | None = None  # the minimum advertised price
    priority: int = PRIORITY_USUAL
    links: tuple[Link, ...] = ()
    dismissed: tuple[str, ...] = ()  # former links that a person turned down, never found again
    removed: bool = False
    kept: int = 0

    @property
    def name(self) -> str:
        return self.title or " ".join(filter(None, (self.brand, self.model))) or self.sku

    @property
    def fetched(self) -> tuple[Link, ...]:
        """The rivals' links, and the own."""
        return (*self.links, self.own_link) if self.own_link else self.links

    def link(self, url: str) -> Link | None:
        return next((link for link in self.fetched if link.url == url), None)


def catalog_id(seed: str) -> str:
    return subject_id("c", seed)[:_CATALOG_ID_LENGTH]


def items_prefix(catalog: str) -> str:
    """Items inherit their catalog's slot, so that one shard sees all of a comparison."""
    return f"{catalog[:3]}i{catalog[4:]}"


def item_id(catalog: str, sku: str) -> str:
    """Ids sort much as SKUs do, so lists need no index and an import writes in order."""
    return items_prefix(catalog) + sku_order(sku) + digest(sku, 6)


def sku_order(sku: str, *, padded: bool = True) -> str:
    return re.sub(r"[^0-9a-z]+", "", fold(sku))[:20].ljust(20 * padded, "0")


def catalog_of(item: str) -> str:
    return f"{item[:3]}c{item[4:_CATALOG_ID_LENGTH]}"
