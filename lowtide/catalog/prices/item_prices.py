"""An item's prices: the last good offer and the mapping of each link, and their ranking."""

from datetime import date
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.mapping import UNSEEN, Mapping
from lowtide.catalog.model import Catalog, Condition, EcbRate, Item, Link, Rate
from lowtide.catalog.prices.sizes import OwnSize, Quantity, own_sizes
from lowtide.changes import PRICE, TIME, UNIT, Change, Values, Watch, percent_units
from lowtide.money import VALUE_MAX, from_cents, to_cents
from lowtide.observations import Cause
from lowtide.products import Product
from lowtide.products.offers import Offer
from lowtide.times import to_datetime

UNDERCUT = "undercut"  # how far the cheapest rival is below the own price, in percent
UNDER_MAP = "under_map"  # how many shops are below the minimum advertised price; -1 for none
IMPLAUSIBLE = "outside the plausible bounds"

# The link answered, and no longer leads to the product. Other failures say nothing of that.
DELISTING = frozenset((Cause.GONE, Cause.NOT_A_PRODUCT, Cause.MISMATCH))


class LinkPrice(Struct, omit_defaults=True):
    mapping: Mapping = UNSEEN
    since: int = 0  # when the mapping took effect
    offer: Offer | None = None
    missed: str | None = None  # why a later fetch gave no price
    waiting: Offer | None = None  # shown once `run` accepts its shop
    run: int | None = None  # the last run that counted it
    level: int | None = None  # the firing level that its product was last sent
    delisted: bool = False  # since `offer`, which is kept to be shown


class ItemPrices(Struct, omit_defaults=True):
    item: str
    listings: dict[str, LinkPrice] = field(default_factory=dict)  # by link
    watch: Watch | None = None  # while it has alerts
    change: int = 0
    at: int = 0
    values: Values = field(default_factory=dict)

    def latest_change(self, currency: str | None) -> Change:
        values = self.values | {TIME: self.at}
        return Change(self.item, self.change, self.at, values, currency, values.get(PRICE))


class Price(NamedTuple):
    """One link's place in the comparison."""

    link: Link
    listing: LinkPrice
    condition: Condition | None = None
    advertised: int | None = None  # in the catalog's currency
    total: int | None = None  # with shipping, if that counts
    rate: Rate | None = None
    excluded: str | None = None  # why it is not ranked
    size: Quantity | None = None  # where the item's does not hold for it

    def per_unit(self, usual: Quantity) -> tuple[int, str] | tuple[None, None]:
        if self.total is None or not self.listing.mapping.matched:
            return None, None
        amount, unit = self.size or usual
        return round(self.total / amount), unit


class OwnPrice(NamedTuple):
    cents: int | None
    observed_at: int | None = None  # if it comes from the own link
    problem: str | None = None  # why the own link gives none


_UNLISTED = LinkPrice()


def own_price(catalog: Catalog, item: Item, item_prices: ItemPrices | None) -> OwnPrice:
    """The own link's last good price, at any age and without shipping, or else the given one."""
    if item.own_link is None:
        return OwnPrice(item.own_cents)
    listing = (item_prices.listings if item_prices else {}).get(item.own_link.url, _UNLISTED)
    if (offer := listing.offer) is None or listing.delisted:
        return OwnPrice(item.own_cents, None, listing.missed or "it has not been read yet")
    rate = rate_on(catalog, offer.currency, to_datetime(offer.at).date())
    cents = _converted(offer.cents, offer, rate, catalog.currency)
    # One link for all of an article's variants shows the price of only one of them.
    gtin = None if offer.identity.gtin_shared else valid_gtin(offer.identity.gtin)
    objections = (
        (listing.mapping.reason, not listing.mapping.matched),
        ("its page has another GTIN", gtin and item.gtin and gtin != item.gtin),
        ("its page shows no price", not offer.cents),
        (f"there is no exchange rate for {offer.currency}", not cents),
        (f"its price is {IMPLAUSIBLE}", not catalog.comparison.bounds.allow(cents or 0, None)),
    )
    problem = next((reason for reason, holds in objections if holds), None)
    return OwnPrice(item.own_cents, None, problem) if problem else OwnPrice(cents, offer.at)


def priced(catalog: Catalog, item: Item, item_prices: ItemPrices | None) -> Item:
    """The item with its current own price, for comparing. It is not to be stored."""
    if item.own_link is None:
        return item
    return replace(item, own_cents=own_price(catalog, item, item_prices).cents)


def compare(catalog: Catalog, item: Item, item_prices: ItemPrices | None, now: int) -> list[Price]:
    listings, prices = item_prices.listings if item_prices else {}, []
    offers: set[str] = set()
    # Any other match rests on evidence that it is this very variant.
    grouped = {
        link.url: listing.offer.identity
        for link in item.links
        if (listing := listings.get(link.url, _UNLISTED)).offer
        and (listing.mapping.state, listing.mapping.method) == ("exact", "person")
    }
    sizes, own = own_sizes(item, grouped), own_price(catalog, item, item_prices).cents
    overtaken = _overtaken(item, listings)
    for link in item.links:
        listing = listings.get(link.url, _UNLISTED)
        price = _price(catalog, link, listing, sizes.get(link.url), own, now)
        if listing.offer is not None and price.excluded is None:
            if listing.offer.product in offers or link.url in overtaken:
                price = price._replace(excluded="duplicate link")
            else:
                offers.add(listing.offer.product)
        prices.append(price)
    return prices


def _overtaken(item: Item, listings: dict[str, LinkPrice]) -> set[str]:
    """Links whose product has made a later offer through another link that would rank alike."""
    times: dict[object, dict[str, int]] = {}
    for link in item.links:
        if (listing := listings.get(link.url, _UNLISTED)).offer and listing.mapping.matched:
            alike = listing.offer.product, link.shop, link.condition
            times.setdefault(alike, {})[link.url] = listing.offer.at
    return {url for each in times.values() for url, at in each.items() if at < max(each.values())}


def is_delisted(product: Product) -> bool:
    return product.failure is not None and product.failure.cause in DELISTING


def ranked(prices: list[Price]) -> list[Price]:
    """Cheapest first."""
    return sorted((p for p in prices if p.excluded is None), key=lambda p: p.total or 0)


def _price(
    catalog: Catalog,
    link: Link,
    listing: LinkPrice,
    size: OwnSize | None,
    own: int | None,
    now: int,
) -> Price:
    offer, rule = listing.offer, catalog.comparison
    if offer is None:
        return Price(link, listing, link.condition, excluded="not observed")
    condition = link.condition or offer.identity.condition
    rate = rate_on(catalog, offer.currency, to_datetime(offer.at).date())
    advertised = _converted(offer.cents, offer, rate, catalog.currency)
    shipping: int | None = 0
    if rule.with_shipping and offer.terms.shipping:
        shipping = _converted(offer.terms.shipping.cents, offer, rate, catalog.currency)
    elif rule.with_shipping:
        shipping = rule.shipping_fees.get(link.shop)
    total = (
        None if advertised is None or shipping is None else min(advertised + shipping, VALUE_MAX)
    )
    objections = (
        ("not matched", not listing.mapping.matched),
        ("delisted", listing.delisted),
        ("other size", size is not None and size.differs),
        ("out of stock", offer.availability == "out_of_stock" or offer.cents is None),
        (IMPLAUSIBLE, advertised is not None and not rule.bounds.allow(advertised, own)),
        ("too old", now - offer.at > rule.max_age),
        ("other condition", condition not in rule.conditions),
        ("no exchange rate", advertised is None),
        ("shipping unknown", shipping is None),
    )
    excluded = next((reason for reason, holds in objections if holds), None)
    return Price(
        link, listing, condition, advertised, total, rate, excluded, size.quantity if size else None
    )


def rate_on(catalog: Catalog, currency: str | None, day: date) -> Rate | None:
    if currency is None or currency == catalog.currency:
        return None
    known = (r for r in reversed(catalog.rates) if r.currency == currency and r.date <= day)
    if typed := next(known, None):
        return typed
    if (ecb := catalog.ecb) and (rate := ecb.between(currency, catalog.currency, day)):
        return EcbRate(currency, ecb.date, rate)
    return None


def _converted(cents: int | None, offer: Offer, rate: Rate | None, currency: str) -> int | None:
    if cents is None or offer.currency == currency:
        return cents
    return None if rate is None else exchange(cents, rate, currency)


def exchange(cents: int, rate: Rate, currency: str) -> int:
    return min(to_cents(from_cents(cents, rate.currency) * rate.rate, currency), VALUE_MAX)


def position(item: Item, order: list[Price]) -> tuple[int | None, int | None]:
    """The own price's place among the shops, where 1 is the cheapest, and its gap to the best."""
    if not (order and (own := item.own_cents)):
        return None, None
    cheaper = {price.link.shop for price in order if (price.total or 0) < own}
    return len(cheaper) + 1, own - (order[0].total or 0)


def under_map(item: Item, prices: list[Price]) -> list[Price]:
    """The minimum is on the advertised price, so shipping is left out."""
    floor = item.map_cents or 0
    return [price for price in ranked(prices) if (price.advertised or 0) < floor]


def series(item: Item, prices: list[Price]) -> Values:
    """With no price that qualifies there is no value, which neither fires nor re-arms.

    Nor is there one while a list's price is among them, since that is only a lead.
    """
    order = ranked(prices)
    if not order or any(p.listing.offer and p.listing.offer.source == "list" for p in order):
        return {}
    values = {PRICE: order[0].total or 0}
    if item.own_cents:
        values[UNDERCUT] = percent_units(item.own_cents - values[PRICE], item.own_cents)
    if item.map_cents:
        values[UNDER_MAP] = len({price.link.shop for price in under_map(item, prices)}) or -1
    return values


def firing_level(catalog: Catalog, item: Item, watch: Watch, price: Price) -> int | None:
    """The highest price on this link's page, in its own currency, that would fire an alert."""
    if price.excluded not in (None, "too old") or price.total is None or price.advertised is None:
        return None
    shipping = price.total - price.advertised
    levels = [watch.falls.get(PRICE, 0) - shipping]
    if item.own_cents and UNDERCUT in watch.rises:
        levels.append(
            item.own_cents * (100 * UNIT - watch.rises[UNDERCUT]) // (100 * UNIT) - shipping
        )
    if item.map_cents and UNDER_MAP in watch.rises:
        levels.append(item.map_cents - 1)
    level = max(levels)
    if rate := price.rate:
        level = to_cents(from_cents(level, catalog.currency) / rate.rate, rate.currency)
    return min(level, VALUE_MAX) if level > 0 else None
