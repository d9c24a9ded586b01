"""An item as callers see it: each shop's price with its age, and how they rank."""

from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from gateway.api.operation import view_from
from lowtide.catalog.mapping import Method, State
from lowtide.catalog.model import Catalog, Condition, Decision, EcbRate, Item
from lowtide.catalog.prices.cells import Cell, cells
from lowtide.catalog.prices.item_prices import (
    ItemPrices,
    Price,
    compare,
    own_price,
    position,
    priced,
    ranked,
    under_map,
)
from lowtide.catalog.prices.sizes import Quantity, quantity
from lowtide.catalog.prices.suggesting import Suggestion, margin_percent, suggest
from lowtide.products.offers import Identity
from lowtide.reading.model import Availability
from lowtide.times import SECOND, to_datetime


class Conversion(Struct):
    rate: Decimal
    date: date
    source: Literal["ecb"] | UnsetType = UNSET  # absent for a rate that a user typed


def conversion(price: Price) -> Conversion | None:
    if (rate := price.rate) is None:
        return None
    return Conversion(rate.rate, rate.date, "ecb" if isinstance(rate, EcbRate) else UNSET)


class ListingView(Struct, kw_only=True):
    shop: str
    url: str
    product_id: str | None = None
    cents: int | None = None
    currency: str | None = None
    availability: Availability | None = None  # null when not observed
    condition: Condition | None
    observed_at: datetime | None = None
    age_seconds: int | None = None
    compared_cents: int | None  # in the catalog's currency, with shipping if that counts
    converted: Conversion | None
    unit_cents: int | None = None
    unit: str | None = None
    rank: int | None
    excluded: str | None  # why it is not ranked
    missed: str | None  # why the latest look gave no price
    state: State
    method: Method
    confidence: float
    reason: str
    mapped_since: datetime | None
    decision: Decision | None
    decided_by: str | None
    evidence: Identity | None = None


class ItemView(Struct, kw_only=True):
    item_id: str
    sku: str
    name: str
    title: str | None
    parent: str | None
    category: str | None
    brand: str | None
    model: str | None
    size: str | None
    colour: str | None
    pack: int | None
    gtin: str | None
    mpn: str | None
    own_cents: int | None  # from the page at `own_url`, or else `own_given_cents`
    own_given_cents: int | None
    own_url: str | None
    own_observed_at: datetime | None  # null unless the own price is the page's
    own_problem: str | None  # why `own_url` gives no price
    cost_cents: int | None
    margin_percent: float | None  # of the own price
    suggestion: Suggestion
    map_cents: int | None
    priority: int
    edition: int
    unit: str
    own_unit_cents: int | None
    cheapest_cents: int | None = None  # in stock, and under the comparison rule
    cheapest_shop: str | None = None
    cheapest_url: str | None = None
    position: int | None = None  # of the own price among the shops; 1 is the cheapest
    gap_cents: int | None = None  # the own price less the cheapest
    gap_percent: float | None = None
    under_map: list[str]
    cells: dict[str, Cell]  # its row of the matrix, by shop
    listings: list[ListingView]


def item_view(catalog: Catalog, item: Item, item_prices: ItemPrices | None, now: int) -> ItemView:
    prices = compare(catalog, item, item_prices, now)
    order = ranked(prices)
    ranks = {price.link.url: rank for rank, price in enumerate(order, 1)}
    usual, given, own = quantity(item), item.own_cents, own_price(catalog, item, item_prices)
    item = priced(catalog, item, item_prices)
    view = view_from(
        ItemView,
        item,
        item_id=item.id,
        own_given_cents=given,
        own_url=item.own_link and item.own_link.url,
        own_observed_at=own.observed_at and to_datetime(own.observed_at),
        own_problem=own.problem,
        margin_percent=margin_percent(item.own_cents, item.cost_cents),
        suggestion=suggest(catalog, item, order),
        unit=usual.unit,
        own_unit_cents=item.own_cents and round(item.own_cents / usual.amount),
        under_map=list(dict.fromkeys(price.link.shop for price in under_map(item, prices))),
        cells=cells(prices, now),
        listings=[_listing(price, ranks.get(price.link.url), usual, now) for price in prices],
    )
    if order:
        best = order[0]
        view.cheapest_cents, view.cheapest_shop = best.total, best.link.shop
        view.cheapest_url = best.link.url
    view.position, view.gap_cents = position(item, order)
    if view.gap_cents is not None and item.own_cents:
        view.gap_percent = round(100 * view.gap_cents / item.own_cents, 2)
    return view


def _listing(price: Price, rank: int | None, usual: Quantity, now: int) -> ListingView:
    link, listing = price.link, price.listing
    mapping, offer = listing.mapping, listing.offer
    view = view_from(
        ListingView,
        mapping,
        price,
        listing,
        link,
        compared_cents=price.total,
        converted=conversion(price),
        rank=rank,
        confidence=mapping.confidence / 100,
        mapped_since=to_datetime(listing.since) if listing.since else None,
    )
    if offer is not None:
        view.product_id, view.cents, view.currency = offer.product, offer.cents, offer.currency
        view.availability, view.evidence = offer.availability, offer.identity
        view.observed_at, view.age_seconds = to_datetime(offer.at), max(now - offer.at, 0) // SECOND
        view.unit_cents, view.unit = price.per_unit(usual)
    return view
