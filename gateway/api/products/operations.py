"""Products. What a shop shows publicly is shared by all users; who tracks it is not."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from actors.core.messages import Create, Delete
from gateway.api.limits import check_quota
from gateway.api.links import product_url, product_urls
from gateway.api.operation import Call, Input, Problem, Reply, operation, view_from
from gateway.api.paging import Paging
from gateway.server.service import Service
from lowtide.alerts.alert import Alert, Options, State, follow_id
from lowtide.alerts.notification import MEDIAN_PERIOD, verdict
from lowtide.alerts.rules import Follow
from lowtide.deals import Rating, comparable, rate, usual_price
from lowtide.ids import copy_id, private_product_id
from lowtide.products import Product
from lowtide.products.outlook import next_check
from lowtide.reading import Candidate
from lowtide.reading.model import Availability
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.settings import Settings
from lowtide.times import to_datetime
from storage.ports import Span
from storage.queries import find
from storage.tables.alerts import ALERTS, ALERTS_BY_USER, user_span
from storage.tables.history import read_median
from storage.tables.products import (
    EVIDENCE,
    FAMILIES,
    PRODUCTS,
    current_products,
    ids_of_links,
    read_shop_counts,
)
from storage.tables.shops import read_shop


class NewProducts(Input):
    urls: Annotated[list[str], Meta(min_length=1, max_length=1000)]


class Link(Input):
    url: str


class Added(Struct):
    product_id: str
    url: str


class AddedProducts(Struct):
    products: list[Added]  # in the order of `urls`


class VariantView(Struct):
    product_id: str
    name: str
    url: str
    current_cents: int | None
    availability: Availability | None


class ProductView(Struct, kw_only=True):
    product_id: str
    url: str
    shop: str
    title: str | None
    image: str | None
    brand: str | None
    sku: str | None
    gtin: str | None
    currency: str | None
    current_cents: int | None
    availability: Availability | None
    last_checked: datetime | None
    low_cents: int | None  # of all time
    confirmed_cents: int | None  # by a fetch; `current_cents` may come from a crowd report
    private: bool  # it updates only on its owner's visits
    read_from: str | None
    chosen_for: Literal["everyone", "you"] | None  # if a person has chosen that place
    tier: Lane
    problem: str | None
    # Lists leave these out.
    median_cents: int | None = None  # of 90 days
    usual_cents: int | None = None  # the median, if it rests on a week of history
    verdict: str | None = None
    rating: Rating = "unknown"
    variants: list[VariantView] = field(default_factory=list)
    variants_incomplete: bool = False
    next_check: datetime | None = None  # an estimate
    next_check_reason: str | None = None


class ReadingView(Struct):
    read_at: datetime | None
    candidates: tuple[Candidate, ...]


class ProductPage(Struct):
    products: list[ProductView]
    next: str | None


@operation("POST", "/products", 202)
async def track_products(call: Call, body: NewProducts) -> AddedProducts:
    """Track links with no alert. They are fetched in turn with each shop's other work."""
    service, user = call.service, call.user
    urls = await product_urls(service, {f"urls[{n}]": url for n, url in enumerate(body.urls)})
    ids = await own_ids(call, await ids_of_links(service.db, urls))
    added = list(map(Added, ids, urls))
    wanted = {follow_id(product.product_id, user.id): product for product in added}
    known = await service.db.get(ALERTS, wanted)
    creations: list[Create] = []
    now = service.clock.now()
    for id, product in wanted.items():
        old = known.get(id)
        if old is None or old.state is State.DELETED:
            arming = old.arming + 1 if old else 0
            follow = Alert(id, product.product_id, user.id, Follow(), now, arming=arming)
            creations.append(Create(follow.subject, follow, product.url, len(creations)))
    await check_quota(call, "products", adding=len(creations))
    if creations:
        await service.command_sender.submit(creations)
    return AddedProducts(added)


@operation("GET", "/products")
async def list_products(call: Call, query: Paging) -> ProductPage:
    """The products that you track with no alert, newest first."""
    service = call.service
    own = user_span(call.user.id, follows=True)
    follows, next = await query.read(call, ALERTS_BY_USER, own)
    found = await service.db.get(PRODUCTS, [follow.subject for follow in follows])
    known = [follow for follow in follows if follow.subject in found]
    return ProductPage([view(found[f.subject], service.settings, f.options) for f in known], next)


@operation("GET", "/products/lookup")
async def look_up_product(call: Call, query: Link) -> ProductView:
    """The product that a link leads to, if it is known. Nothing is fetched."""
    url = await product_url(call.service, query.url, "url")
    return await get_product(call, await id_of_link(call, url))


@operation("GET", "/products/{id}")
async def get_product(call: Call, id: str) -> ProductView:
    """A product, with its variants and a verdict on its price."""
    product = await known_product(call, id)
    shown = view(product, call.service.settings, await own_options(call, product.id))
    since = call.service.clock.now() - MEDIAN_PERIOD
    if median := await read_median(call.service.db, product.shown, since):
        shown.median_cents, shown.usual_cents = median.value, usual_price(*median)
        shown.rating = rate(product.buyable, median, product.all_time_low)
        if product.buyable and product.confirmed:
            usual = comparable(median, product.confirmed.previous) or (None, 0)
            shown.verdict = verdict(product.buyable, product.currency, *usual)
    await _add_outlook(call.service, product, shown)
    if product.parent and (family := await find(call.service.db, FAMILIES, product.parent)):
        members = await call.service.db.get(PRODUCTS, family.members)
        shown.variants = sorted(
            (_variant(members[id], name) for id, name in family.members.items()),
            key=lambda v: v.name,
        )
        shown.variants_incomplete = family.incomplete
    return shown


@operation("GET", "/products/{id}/reading")
async def get_reading(call: Call, id: str) -> ReadingView:
    """Every amount on a tracked product's page and why one won, as of its last new layout."""
    evidence = await find(call.service.db, EVIDENCE, (await known_product(call, id)).id)
    if evidence is None:
        return ReadingView(None, ())
    return ReadingView(to_datetime(evidence.at), evidence.candidates)


@operation("DELETE", "/products/{id}", 204, 202)
async def untrack_product(call: Call, id: str) -> Reply[None]:
    """End your tracking of a product, and delete your alerts on it. Its history is kept."""
    own = await own_alerts_on(call, (await known_product(call, id)).id)
    if not own:
        raise Problem(404, f"you do not track product {id}")
    return Reply(await call.submit(*(Delete(alert.subject, alert.id) for alert in own)), None)


async def id_of_link(call: Call, url: str) -> str:
    """The caller's private product at a canonical link if there is one, else the shared one."""
    db = call.service.db
    private = await find(db, PRODUCTS, private_product_id(call.user.id, url))
    if private is not None:
        return private.id
    return (await own_ids(call, await ids_of_links(db, [url])))[0]


async def own_ids(call: Call, ids: list[str]) -> list[str]:
    """Each product's id, or that of the caller's own corrected copy of it."""
    copies = [copy_id(call.user.id, id) for id in ids]
    found = await call.service.db.get(PRODUCTS, copies)
    return [copy if copy in found else id for id, copy in zip(ids, copies, strict=True)]


async def own_alerts_on(call: Call, product: str) -> list[Alert]:
    own, keys = Span.under(call.user.id), Span.prefix(f"{product}-")
    return await call.service.db.scan(ALERTS_BY_USER, own, keys=keys, limit=10_000)


async def own_options(call: Call, product: str) -> Options:
    """With the caller's name for a product, and the links that they moved it from."""
    follow = await find(call.service.db, ALERTS, follow_id(product, call.user.id))
    return follow.options if follow else Options()


async def known_product(call: Call, id: str) -> Product:
    """The caller's own corrected copy, if there is one, stands for the shared product."""
    return await as_seen_by(call, await shared_product(call, id))


async def shared_product(call: Call, id: str) -> Product:
    product = (await current_products(call.service.db, [id])).get(id)
    if product is None or product.owner not in (None, call.user.id):
        raise Problem(404, f"there is no product {id}")
    return product


async def as_seen_by(call: Call, product: Product) -> Product:
    if not product.copied:
        return product
    return await find(call.service.db, PRODUCTS, copy_id(call.user.id, product.id)) or product


async def _add_outlook(service: Service, product: Product, shown: ProductView) -> None:
    shop, state = await read_shop(service.db, service.settings, shown.shop)
    fit = SchedulePlan.of(
        await read_shop_counts(service.db, product.host), shop, state.usual_rate(shop)
    )
    at, shown.next_check_reason = next_check(product, shop, state, fit, service.clock.now())
    shown.next_check = None if at is None else to_datetime(at)


def _variant(product: Product, name: str) -> VariantView:
    shown = product.shown
    cents, availability = (shown.value, shown.availability) if shown else (None, None)
    return VariantView(product.id, name, product.url, cents, availability)


def _chosen_for(product: Product) -> str | None:
    if product.verification.choice is None:
        return None
    return "you" if product.owner else "everyone"


def view(product: Product, settings: Settings, own: Options | None = None) -> ProductView:
    details, shown = product.details, product.shown
    return view_from(
        ProductView,
        details,
        product,
        product_id=product.id,
        shop=settings.shop_at(product.host).name,
        title=(own and own.title) or (product.name if details.title else None),
        current_cents=shown.value if shown else None,
        availability=shown.availability if shown else None,
        last_checked=to_datetime(shown.last_seen) if shown else None,
        low_cents=product.all_time_low,
        read_from=product.verification.place or None,
        tier=product.schedule.tier,
        confirmed_cents=product.confirmed.cents if product.confirmed else None,
        private=product.visited_only,
        chosen_for=_chosen_for(product),
    )
