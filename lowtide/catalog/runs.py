"""A run: when it must start, what it counted, and which shops' parts of it are accepted."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct, field

from lowtide.catalog.model import Catalog, Item, Thresholds
from lowtide.observations import Cause
from lowtide.products.offers import Offer
from lowtide.scheduling.list_counts import Reach
from lowtide.times import HOUR, MINUTE, SECOND

LISTINGS_PER_SECOND = 2000  # the pace at which a shard walks a catalog
FIELDS = ("price", "stock", "title", "sku", "gtin", "shipping")

_USABLE_SHARE = 0.8  # of a shop's limit; the rest goes to retries and other people's fetches
_CATEGORIES_MAX = 200
_SPARE = 5 * MINUTE
_SINGLY_FOR_MAX = HOUR  # pages say more than tiles, so a short run fetches them all

Stage = Literal["waiting", "asking", "fetching", "publishing", "cancelling", "over"]
Verdict = Literal["accepted", "quarantined"]


class Coverage(Struct, omit_defaults=True):
    expected: int = 0
    duplicates: int = 0  # links that led to an offer that another link had counted
    observed: int = 0
    missed: dict[str, int] = field(default_factory=dict)  # by cause
    fields: dict[str, int] = field(default_factory=dict)  # observed listings that had each
    capacity: int | None = None  # set for a shop that cannot be fetched whole in time
    verdict: Verdict | None = None
    reason: str | None = None
    by_lists: bool = False  # the shop's lists may answer, once they are proven
    from_lists: int = 0  # of those observed

    @property
    def offers(self) -> int:
        return self.expected - self.duplicates

    @property
    def unanswered(self) -> int:
        return self.offers - self.observed - sum(self.missed.values())

    def count(self, offer: Offer, *, duplicate: bool) -> None:
        if duplicate:
            self.duplicates += 1
        elif offer.quality != "accepted":
            cause = offer.cause or offer.quality
            self.missed[cause] = self.missed.get(cause, 0) + 1
        else:
            self.observed += 1
            self.from_lists += offer.source == "list"
            page = offer.identity
            given = (offer.cents, offer.availability, page.title, page.sku, page.gtin)
            for name, value in zip(FIELDS, (*given, offer.terms.shipping), strict=True):
                self.fields[name] = self.fields.get(name, 0) + (value is not None)


class Run(Struct, omit_defaults=True):
    catalog: str
    number: int
    scheduled_at: int
    deadline: int
    scope: tuple[str, ...] = ()  # shops; none means all
    stage: Stage = "waiting"
    edition: int = 0
    started_at: int | None = None
    finished_at: int | None = None
    accepted_at: int | None = None
    problem: str | None = None  # why it gave no matrix
    cursor: str | None = None  # how far its stage has got through the items
    shops: dict[str, Coverage] = field(default_factory=dict)
    categories: dict[str, Coverage] = field(default_factory=dict)
    priorities: dict[str, Coverage] = field(default_factory=dict)
    cancelled_by: str | None = None

    def accepts(self, shop: str) -> bool:
        return shop in self.shops and self.shops[shop].verdict == "accepted"

    def coverages(self, shop: str, item: Item) -> list[Coverage]:
        """Each count that a listing is part of."""
        category = item.category or "(none)"
        if category not in self.categories and len(self.categories) >= _CATEGORIES_MAX:
            category = "(other)"
        return [
            self.shops.setdefault(shop, Coverage()),
            self.categories.setdefault(category, Coverage()),
            self.priorities.setdefault(str(item.priority), Coverage()),
        ]


def run_id(catalog: str, number: int) -> str:
    return f"{catalog}-{number:08d}"


class ShopPlan(Struct):
    shop: str
    listings: int
    needs: int  # how long fetching them all takes
    capacity: int  # listings that fit in the time that there is
    by_lists: bool = False
    requests_saved: int = 0

    @property
    def fits(self) -> bool:
        return self.listings <= self.capacity


class Plan(Struct):
    start: int
    deadline: int
    shops: list[ShopPlan]


def takes_lists(catalog: Catalog) -> bool:
    """A tile gives no more than a title and a price."""
    asked = set(catalog.thresholds.fields) if catalog.thresholds.completeness else set()
    needs_pages = catalog.continuous or catalog.comparison.with_shipping
    return asked <= {"price", "title"} and not needs_pages


def plan(
    listings: Mapping[str, int],
    rates: Mapping[str, float],
    earliest: int,
    deadline: int,
    lists: Mapping[str, Reach] | None = None,
) -> Plan:
    """Backwards from the deadline: the slowest shop sets the start, with as long again to spare.

    `lists` has the shops whose lists may be used.
    """
    total = sum(listings.values())
    length = max(cutoff(total, earliest, deadline) - earliest, 0)
    shops = []
    for shop, count in sorted(listings.items()):
        usable, reach = rates[shop] * _USABLE_SHARE, (lists or {}).get(shop)
        is_long = count * SECOND > usable * min(_SINGLY_FOR_MAX, length / 2)
        requests = reach.requests(count) if reach is not None and is_long else count
        rate = min(usable * count / max(requests, 1), LISTINGS_PER_SECOND * count / max(total, 1))
        needs = int(count / rate * SECOND) if rate else 0
        by_lists, capacity = reach is not None and is_long, int(rate * length / SECOND)
        shops.append(ShopPlan(shop, count, needs, capacity, by_lists, count - requests))
    wanted = 2 * max((shop.needs for shop in shops), default=0) + _SPARE + _publishing(total)
    return Plan(max(deadline - wanted, earliest), deadline, shops)


def cutoff(listings: int, start: int, deadline: int) -> int:
    """When fetching ends, so that the matrix is out by the deadline."""
    return deadline - min(_publishing(listings), (deadline - start) // 4)


def _publishing(listings: int) -> int:
    return 3 * SECOND + 2 * listings * SECOND // LISTINGS_PER_SECOND


def decide(coverage: Coverage, thresholds: Thresholds) -> None:
    """A shop on a rolling crawl is held to the share that was planned for it."""
    owed = coverage.offers
    if coverage.capacity is not None:
        owed = max(min(owed, coverage.capacity), owed - coverage.unanswered)
    # A dead link is the shop's answer. When half are dead, the shop has more likely changed.
    if (dead := coverage.missed.get(Cause.GONE, 0)) < coverage.observed:
        owed -= dead
    reason = None
    if 100 * coverage.observed < thresholds.coverage * owed or not coverage.observed:
        reason = f"{coverage.observed:,} of {owed:,} listings were observed"
        reason += f", under {thresholds.coverage}%" if coverage.observed else ""
    for name in thresholds.fields:
        given = coverage.fields.get(name, 0)
        if not reason and 100 * given < thresholds.completeness * coverage.observed:
            reason = f"{given:,} of {coverage.observed:,} had a {name} field"
            reason += f", under {thresholds.completeness}%"
    coverage.verdict, coverage.reason = "quarantined" if reason else "accepted", reason
