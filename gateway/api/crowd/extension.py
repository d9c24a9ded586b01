"""All that an install's token allows besides a bare report. Each call is about one page.

Addresses come in bodies, which no proxy logs, and none is kept unless its page is tracked.
"""

import asyncio
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from actors.core.messages import Create, Delete, Message, Visited
from gateway.api.alerts.operations import NewAlert, create_alert
from gateway.api.alerts.views import view_of
from gateway.api.crowd.intake import Sender, intake_of
from gateway.api.crowd.observations import file
from gateway.api.limits import check_quota, limit_rate
from gateway.api.links import product_url
from gateway.api.operation import Access, Call, Id, Input, Label, Problem, operation
from gateway.api.products.choices import Candidates, NewChoice, choose, list_candidates
from gateway.api.products.history import HistoryView, Period, get_history
from gateway.api.products.operations import (
    Link,
    NewProducts,
    ProductView,
    as_seen_by,
    known_product,
    own_alerts_on,
    track_products,
    view,
)
from gateway.server.service import Service
from lowtide.alerts.alert import Alert, State, follow_id
from lowtide.alerts.rules import Follow
from lowtide.crowd.guide import CLIPPING_CHARACTERS_MAX, Guide, Part, guide_for, product_marks
from lowtide.ids import private_product_id
from lowtide.money import VALUE_MAX, minor_digits
from lowtide.observations import Cause, Failure, Observation, observe
from lowtide.products import Product, identity
from lowtide.reading import Hints
from lowtide.reading.hints import hints_for
from lowtide.times import DAY, MINUTE
from lowtide.urls import host_of
from lowtide.verification.corrections import with_choice
from storage.queries import find
from storage.tables.alerts import ALERTS
from storage.tables.products import EVIDENCE, current_products, ids_of_links
from storage.tables.shops import read_shop

_ALERTS_SHOWN_MAX = 20


class Site(Input):
    host: Label = ""


class Welcome(Struct):
    user: str | None
    marks: list[Part]  # of a product's page at that host


class OwnAlert(Struct):
    rule: str
    wording: str | None
    target_cents: int | None
    rung_cents: int | None
    state: State
    paused: bool


class Sight(Struct):
    product: ProductView | None = None
    history: HistoryView | None = None
    digits: int = 2  # of the currency, after the decimal point
    alerts: tuple[OwnAlert, ...] = ()
    guide: Guide | None = None
    unsure: bool = False  # no price could be read, but there are amounts to choose from


class Clipping(Link):
    html: Annotated[str, Meta(max_length=CLIPPING_CHARACTERS_MAX)]
    age_ms: Annotated[int, Meta(ge=0, le=DAY)] = 0  # since the page was loaded


class WholePage(Link):
    html: str


class PageChoice(Link):
    cents: Annotated[int, Meta(ge=1, le=VALUE_MAX)]


class PageAlert(Input):
    product_id: Id
    rule: Literal["below", "in_stock", "low"] = "below"
    target_cents: Annotated[int, Meta(ge=1, le=VALUE_MAX)] | None = None


@operation("POST", "/extension/hello", access=Access.ANYONE)
async def greet_install(service: Service, request: web.Request, body: Site) -> Welcome:
    """With an install's token: whose it is, and how to tell a product's page at a host."""
    sender = await intake_of(service).admit(request, "views")
    hints = await _hints(service, body.host) if body.host else Hints()
    return Welcome(sender.user.name if sender.user else None, product_marks(hints))


@operation("POST", "/extension/look", access=Access.ANYONE)
async def look_at_page(service: Service, request: web.Request, body: Link) -> Sight:
    """With an install's token: what is known of a page, and what to clip. Nothing is fetched."""
    sender = await intake_of(service).admit(request, "views")
    product = await _product_at(sender, await product_url(service, body.url, "url"))
    if product is None:
        return Sight()
    call, evidence = sender.as_reader(), await find(service.db, EVIDENCE, product.id)
    own = [view_of(alert, None) for alert in await _live_alerts(call, product.id)]
    hints = await _hints(service, product.host)
    guide = guide_for(product.verification.place, evidence.candidates if evidence else (), hints)
    return Sight(
        view(product, service.settings),
        await get_history(call, product.id, Period()),
        minor_digits(product.currency) if product.currency else 2,
        msgspec.convert(own[:_ALERTS_SHOWN_MAX], tuple[OwnAlert, ...], from_attributes=True),
        None if product.copy_of else guide,  # a copy takes no reports
        unsure=bool(evidence and product.failure and product.failure.cause is Cause.UNREADABLE),
    )


@operation("POST", "/extension/clippings", 202, access=Access.ANYONE)
async def report_clipping(service: Service, request: web.Request, body: Clipping) -> None:
    """With an install's token: the bits of a page that its guide named. They become a report."""
    sender = await intake_of(service).admit(request, "reports")
    seen_at, url = service.clock.now() - body.age_ms, await product_url(service, body.url, "url")
    product = await _product_at(sender, url)
    if product is None or product.confirmed is None:
        return
    seen = await _read(service, body.html, url, product)
    if isinstance(seen, Observation):
        seen = identity.own_view(product, seen)
    if isinstance(seen, Failure) or seen.conflict or not (seen.cents and seen.currency):
        return
    if len({seen.details.seller, product.details.seller} - {None}) <= 1:
        await file(sender, product.id, seen.cents, seen.currency, seen.availability, seen_at)


@operation("POST", "/extension/tracking", 202, access=Access.ANYONE)
async def track_page(service: Service, request: web.Request, body: Link) -> None:
    """With an install's token: track a page for its user."""
    sender = await intake_of(service).admit(request, "actions")
    await track_products(sender.as_user(), NewProducts([body.url]))


@operation("POST", "/extension/alerts", 204, access=Access.ANYONE)
async def alert_on_page(service: Service, request: web.Request, body: PageAlert) -> None:
    """With an install's token: set an alert for its user."""
    sender = await intake_of(service).admit(request, "actions")
    alert = NewAlert(product_id=body.product_id, rule=body.rule, target_cents=body.target_cents)
    await create_alert(sender.as_user(), alert)


@operation("POST", "/extension/candidates", access=Access.ANYONE)
async def list_page_candidates(service: Service, request: web.Request, body: Link) -> Candidates:
    """With an install's token: the amounts that its user may point at."""
    sender = await intake_of(service).admit(request, "actions")
    return await list_candidates(sender.as_user(), await id_at(sender, body.url))


@operation("POST", "/extension/choice", 204, access=Access.ANYONE)
async def choose_on_page(service: Service, request: web.Request, body: PageChoice) -> None:
    """With an install's token: correct a price. Even an admin's token does so only for its user."""
    sender = await intake_of(service).admit(request, "actions")
    call = sender.as_user()
    product = await known_product(call, await id_at(sender, body.url))
    await choose(call, product, NewChoice(body.cents), for_everyone=False)


@operation("POST", "/extension/pages", 204, access=Access.ANYONE)
async def send_page(service: Service, request: web.Request, body: WholePage) -> None:
    """With an install's token: read a page and discard it, making a private product."""
    sender = await intake_of(service).admit(request, "actions")
    call, limit = sender.as_user(), service.settings.crowd.pages_per_minute
    user, url = call.user.id, await product_url(service, body.url, "url")
    await limit_rate(service, f"pages:{user}", limit, MINUTE)
    id, known = private_product_id(user, url), await _product_at(sender, url)
    seen = await _read(service, body.html, url, known if known and known.id == id else None)
    if isinstance(seen, Failure) or seen.cents == 0:
        reason = seen.reason if isinstance(seen, Failure) else "the page gives a price of zero"
        raise Problem(422, reason)
    if known and known.id == id and len({known.currency, seen.currency} - {None}) > 1:
        raise Problem(422, f"this page is in {seen.currency}, and its history in {known.currency}")

    # Alerts are applied apart from products, so the product must be there first.
    follow = await find(service.db, ALERTS, follow_id(id, user))
    adding = follow is None or follow.state is State.DELETED
    await check_quota(call, "products", adding=adding)
    now = service.clock.now()
    await service.command_sender.submit([Visited(id, url, user, now, seen)])
    if adding:
        arming = follow.arming + 1 if follow else 0
        commands: list[Message] = [
            Create(id, Alert(follow_id(id, user), id, user, Follow(), now, arming=arming))
        ]
        if known and known.owner is None and known.confirmed is None:
            # The public product at this link never had a price, so stop fetching it.
            commands.append(Delete(known.id, follow_id(known.id, user)))
        await service.command_sender.submit(commands)


async def _product_at(sender: Sender, url: str) -> Product | None:
    """The user's private product, if there is one, hides the public one."""
    db = sender.service.db
    ids = [private_product_id(sender.user.id, url)] if sender.user else []
    ids += await ids_of_links(db, [url])
    found = await current_products(db, ids)
    product = next((found[id] for id in ids if id in found), None)
    return product and await as_seen_by(sender.as_reader(), product)


async def id_at(sender: Sender, link: str) -> str:
    product = await _product_at(sender, await product_url(sender.service, link, "url"))
    if product is None:
        raise Problem(404, "your server does not know this page yet: start tracking it first")
    return product.id


async def _live_alerts(call: Call, product: str) -> list[Alert]:
    own = await own_alerts_on(call, product)
    return [alert for alert in own if alert.watching and not isinstance(alert.rule, Follow)]


async def _hints(service: Service, host: str) -> Hints:
    shop, _ = await read_shop(service.db, service.settings, service.settings.shop_at(host).name)
    return hints_for(host.partition(":")[0], shop.hints)


async def _read(
    service: Service, html: str, url: str, product: Product | None
) -> Observation | Failure:
    from lowtide.reading import extract

    hints = await _hints(service, host_of(url))
    hints = with_choice(hints, product.verification.choice if product else None)
    async with intake_of(service).reading():
        reading = await asyncio.to_thread(extract, html, url, hints=hints)
    return observe(reading, url, hints)
