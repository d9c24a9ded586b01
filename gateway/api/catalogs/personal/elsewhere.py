"""The same thing at other shops, for a person who knows nothing of catalogs."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from actors.core.messages import Delete
from gateway.api.alerts.creating import create
from gateway.api.alerts.model import AlertView
from gateway.api.alerts.terms import Terms
from gateway.api.alerts.views import views
from gateway.api.catalogs.items import Cents, delete_item
from gateway.api.catalogs.personal.comparisons import Comparison, read_comparison, store
from gateway.api.catalogs.views import Conversion, conversion
from gateway.api.links import product_url
from gateway.api.operation import Call, Input, Problem, Reply, operation, refusing
from gateway.api.products.history import Period, SegmentView, get_history
from gateway.api.products.operations import Link as GivenLink
from gateway.api.products.operations import own_alerts_on
from gateway.api.products.previews import preview_link
from lowtide.alerts.rules import Below
from lowtide.catalog.editing import decided
from lowtide.catalog.elsewhere import SHOPS_SHOWN_MAX, Entry, priced
from lowtide.catalog.model import Item, Link
from lowtide.catalog.prices.item_prices import Price, exchange, ranked, rate_on
from lowtide.catalog.prices.sizes import quantity
from lowtide.reading.model import Availability
from lowtide.times import to_datetime

_LINES_MAX = 8


class ShopOffer(Struct, kw_only=True):
    shop: str
    url: str | None  # null, as `product_id` is, where the only link known is another user's
    product_id: str | None = None
    here: bool  # the product that was asked about
    watched: bool  # your alerts on the cheapest count it
    can_watch: bool
    title: str | None = None
    cents: int | None = None
    currency: str | None = None  # also of the shipping and the unit price
    shipping_cents: int | None = None  # null where the page declares none
    unit_cents: int | None = None
    unit: str | None = None
    availability: Availability | None = None
    last_checked: datetime | None = None
    problem: str | None = None
    compared_cents: int | None  # in the comparison's currency
    converted: Conversion | None
    cheapest: bool
    excluded: str | None  # why it is not ranked


class Elsewhere(Struct):
    currency: str
    with_shipping: bool  # `compared_cents` includes it
    item_id: str | None  # once you have added a link or an alert
    offers: list[ShopOffer]  # cheapest first
    alerts: list[AlertView]


class Line(Struct):
    shop: str
    converted: bool  # all of it at today's rate
    segments: list[SegmentView]


class Lines(Struct):
    currency: str | None
    lines: list[Line]


class Leaving(Input):
    url: str | None = None


class CheapestAlert(Terms, kw_only=True):
    target_cents: Cents


@operation("GET", "/products/{id}/elsewhere")
async def get_elsewhere(call: Call, id: str) -> Elsewhere:
    """A product beside other shops' products with its GTIN, and the links that you have added."""
    found = await read_comparison(call, id)
    catalog, item = found.catalog, found.item
    alerts = await views(call.service, await own_alerts_on(call, item.id)) if item else []
    offers = [offer for _, offer in _offers(call, found)]
    shipping = catalog.comparison.with_shipping
    return Elsewhere(catalog.currency, shipping, item.id if item else None, offers, alerts)


@operation("GET", "/products/{id}/elsewhere/history")
async def get_history_elsewhere(call: Call, id: str, query: Period) -> Lines:
    """The histories of the 8 cheapest other shops, in this product's currency."""
    found = await read_comparison(call, id)
    catalog, into = found.catalog, found.product.currency
    if into and into != catalog.currency:
        catalog = replace(catalog, currency=into, rates=())
    today, lines = to_datetime(call.service.clock.now()).date(), list[Line]()
    for entry, offer in _offers(call, found):
        if offer.here or not (into and entry.product and offer.currency):
            continue
        rate = rate_on(catalog, offer.currency, today)
        if (rate or offer.currency == into) and len(lines) < _LINES_MAX:
            segments = (await get_history(call, entry.product.id, query)).segments
            for each in segments:
                each.cents = exchange(each.cents, rate, into) if rate and each.cents else each.cents
                each.low_cents = each.high_cents = None
            lines.append(Line(entry.shop, rate is not None, segments))
    return Lines(into, lines)


@operation("POST", "/products/{id}/elsewhere")
async def add_elsewhere(call: Call, id: str, body: GivenLink) -> Elsewhere:
    """Add another shop's link to the same thing. It is fetched now, and tracked from then on."""
    url, found = await product_url(call.service, body.url, "url"), await read_comparison(call, id)
    if url not in (entry.url for entry in found.entries):
        if sum(entry.watched for entry in found.entries) >= SHOPS_SHOWN_MAX:
            raise Problem(422, f"a product can be compared with {SHOPS_SHOWN_MAX} links at most")
        read = await preview_link(call, GivenLink(url))
        if read.cause and read.cause.lasting:
            raise Problem(422, f"`url`: {read.problem}")
        if read.product and read.product.product_id == found.product.id:
            raise Problem(422, "`url` leads to this very product; give another shop's link")
        if read.product and read.product.private:
            raise Problem(422, "`url` is a private product of yours, which Lowtide cannot fetch")
        found = await read_comparison(call, id)  # its GTIN may have put it there already
        same = read.product and read.product.product_id
        found.entries[:] = [e for e in found.entries if e.watched or _id(e) != same]
    link = Link(url, call.service.settings.shop_for(url).name)
    with refusing():
        await store(call, found, lambda item: decided(item, link, "confirmed", call.user.name))
    return await get_elsewhere(call, id)


@operation("DELETE", "/products/{id}/elsewhere", 204)
async def remove_elsewhere(call: Call, id: str, query: Leaving) -> None:
    """Leave a shop's `url` out. With none, end the comparison and delete your alerts on it."""
    found = await read_comparison(call, id)
    if query.url is None:
        if found.item is None:
            raise Problem(404, "you have added no link or alert to this product's comparison")
        if alerts := await own_alerts_on(call, found.item.id):
            await call.submit(*(Delete(alert.subject, alert.id) for alert in alerts))
        return await delete_item(call, found.item.id)
    others = {entry.url: entry for entry in found.entries[1:]}
    url = query.url if query.url in others else await product_url(call.service, query.url, "url")
    if (entry := others.get(url)) is None:
        raise Problem(404, "`url` is not one of the other shops' links")
    gtin = found.product.public.gtin
    would_return = gtin and entry.product and entry.product.public.gtin == gtin
    link, answer = Link(url, entry.shop), "rejected" if would_return else "removed"
    await store(call, found, lambda item: decided(item, link, answer, call.user.name))
    return None


@operation("POST", "/products/{id}/elsewhere/alerts", 201, 202)
async def alert_on_cheapest(call: Call, id: str, body: CheapestAlert) -> Reply[AlertView]:
    """Set an alert on the cheapest of the shops that are shown now, and of those added later."""
    found = await read_comparison(call, id)
    if not any(entry.linkable for entry in found.entries[1:]):
        raise Problem(409, "there is no other shop to watch yet; add one's link first")
    return await create(call, await store(call, found), Below(body.target_cents), body)


def _id(entry: Entry) -> str | None:
    return entry.product.id if entry.product else None


def _offers(call: Call, found: Comparison) -> list[tuple[Entry, ShopOffer]]:
    prices = priced(found.catalog, found.entries, call.service.clock.now())
    lowest = next((price.total for price in ranked(prices)), None)
    both = sorted(
        zip(found.entries, prices, strict=True),
        key=lambda each: (each[1].excluded is not None, each[1].total or 0),
    )
    return [(e, _offer(e, price, lowest, e is found.entries[0])) for e, price in both]


def _offer(entry: Entry, price: Price, lowest: int | None, here: bool) -> ShopOffer:
    view = ShopOffer(
        shop=entry.shop,
        url=entry.url,
        here=here,
        watched=entry.watched,
        can_watch=entry.linkable,
        compared_cents=price.total,
        converted=conversion(price),
        cheapest=price.excluded is None and price.total == lowest,
        excluded=price.excluded,
    )
    if (product := entry.product) is None:
        return view
    # An id leads to the product's own link and its failures, which may be another user's.
    if here or entry.watched or entry.url == product.url:
        view.product_id, view.problem = product.id, product.problem
    if offer := price.listing.offer:
        view.title = product.name if product.details.title else None
        view.cents, view.currency = offer.cents, offer.currency
        view.availability, view.last_checked = offer.availability, to_datetime(offer.at)
        view.shipping_cents = product.public.shipping
        amount, unit = quantity(Item("", "", title=view.title))
        if offer.cents and (amount, unit) != (Decimal(1), "piece"):
            view.unit_cents, view.unit = round(offer.cents / amount), unit
    return view
