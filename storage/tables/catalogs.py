"""Gateways write catalogs and items, in commits that swap the catalog. The shard that owns the
catalog's slot writes the rest, and clears everything away once the catalog is deleted.
"""

from msgspec import Struct, field

from lowtide.catalog.item_prices import ItemPrices, LinkPrice
from lowtide.catalog.mapping import sort_key
from lowtide.catalog.model import Catalog, Item, catalog_of
from lowtide.catalog.observed import Observed
from lowtide.catalog.runs import Run, run_id
from lowtide.ids import digest
from storage.ports import Table, sortable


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


class BoardOfDay(Struct, frozen=True):
    """A board as it stood at the end of a day on which it changed."""

    day: str  # in the catalog's time zone
    board: ItemPrices


class CatalogState(Struct, omit_defaults=True):
    """Where a shard's work on one catalog stands."""

    catalog: str
    wake_at: int | None = None
    sweep: str | None = None  # the last item that was brought up to date, during a sweep
    rebuilding: bool = False  # the sweep takes prices from the kept observations
    observations: int = 0
    settled: int = 0  # observations up to this number belong to no undecided run
    runs: int = 0
    queue: list[int] = field(default_factory=list)  # the first is under way, and the rest wait
    last_deadline: int = 0  # of a scheduled run
    next_deadline: int | None = None
    quarantined: dict[str, str] = field(default_factory=dict)  # shops, with the reason
    rolling: set[str] = field(default_factory=set)


def _in_review(board: ItemPrices) -> str | None:
    waits = any(listing.mapping.state == "review" for listing in board.listings.values())
    return board.item if waits else None


def _waiting(board: ItemPrices) -> str | None:
    return board.item if any(listing.waiting for listing in board.listings.values()) else None


def _by_code(item: Item) -> str | None:
    code = None if item.removed else sort_key(item.mpn or item.model or item.title)
    return f"{catalog_of(item.id)}|{code} {item.id}" if code else None


def _by_offer(kept: Observed) -> str | None:
    offer = kept.offer
    if offer.quality != "accepted" or kept.withheld:
        return None
    return f"{catalog_of(kept.item)}|{offer.product}|{sortable(offer.at)}|{kept.number}"


CATALOGS = Table("catalogs", Catalog, lambda c: c.id)
MEMBERS = Table("catalog_members", Member, lambda m: f"{m.user}|{m.catalog}")
ITEMS = Table(
    "items",
    Item,
    lambda i: i.id,
    {
        "priority": lambda i: f"{catalog_of(i.id)}|{i.priority}|{i.id}" if i.links else None,
        "gtin": lambda i: f"{catalog_of(i.id)}|{i.gtin}|{i.id}" if i.gtin else None,
        "code": _by_code,
    },
)
PAST_ITEMS = Table(
    "past_items", PastItem, lambda p: f"{p.item.id}|{sortable(p.until)}|{p.item.edition}"
)

CATALOG_STATES = Table(
    "desks",
    CatalogState,
    lambda d: d.catalog,
    {"wake": lambda d: None if d.wake_at is None else f"{sortable(d.wake_at)}|{d.catalog}"},
)
BOARDS = Table("boards", ItemPrices, lambda b: b.item, {"review": _in_review, "waiting": _waiting})
PAST_BOARDS = Table("past_boards", BoardOfDay, lambda p: f"{p.board.item}|{p.day}")
PAST_MAPPINGS = Table(
    "past_mappings", PastMapping, lambda p: f"{p.item}|{sortable(p.until)}|{digest(p.url)}"
)
RUNS = Table("runs", Run, lambda r: run_id(r.catalog, r.number))
OBSERVED = Table(
    "observed",
    Observed,
    lambda o: o.id,
    {"number": lambda o: f"{catalog_of(o.item)}|{sortable(o.number)}", "offer": _by_offer},
)
