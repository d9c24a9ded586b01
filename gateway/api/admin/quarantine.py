"""An admin's review of doubtful readings, false history and shops' breakers."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from actors.core.messages import Decide, Strike, Tallied
from gateway.api.admin.shops import shop_name
from gateway.api.operation import Access, Call, Input, Problem, Reply, operation, view_from
from gateway.api.paging import Paging
from gateway.api.products.operations import known_product
from lowtide.money import VALUE_MAX, to_cents
from lowtide.products import Product, verification
from lowtide.settings import Settings
from lowtide.times import from_datetime, to_datetime
from lowtide.verification.quarantine import REASONS, Doubt, Hold, Verdict
from storage.ports import Span
from storage.tables.history import segment_at
from storage.tables.products import HELD_PRODUCTS, current_products


class Held(Struct):
    product_id: str
    title: str
    url: str
    shop: str
    currency: str | None
    confirmed_cents: int | None
    held_currency: str | None
    held_cents: int | None
    held_at: datetime
    doubt: Doubt
    reason: str
    repeats: int
    needs_decision: bool  # it will not be released by repeating
    releasable: bool
    verdict: Verdict


class HeldPage(Struct):
    quarantine: list[Held]
    next: str | None


class Seen(Input):
    """The price that is being decided. Needed if the page has shown several in quarantine."""

    cents: int | None = None
    price: Decimal | None = None  # instead of `cents`, in whole units


class Which(Input):
    """A segment, by its `from` in the product's history at the resolution `segment`."""

    start: Annotated[datetime, Meta(tz=True)]


@operation("GET", "/quarantine", access=Access.ADMIN)
async def list_quarantine(call: Call, query: Paging) -> HeldPage:
    """Products whose latest reading is in doubt, newest first."""
    products, next = await query.read(call, HELD_PRODUCTS, Span())
    return HeldPage([_view(product, call.service.settings) for product in products], next)


@operation("POST", "/quarantine/{id}/release", 204, 202, access=Access.ADMIN)
async def release(call: Call, id: str, body: Seen) -> Reply[None]:
    """Order a fetch, and accept the doubted price if that fetch gives it again."""
    return await _decide(call, id, Verdict.RELEASED, body)


@operation("POST", "/quarantine/{id}/reject", 204, 202, access=Access.ADMIN)
async def reject(call: Call, id: str, body: Seen) -> Reply[None]:
    """Never accept the doubted price, however often it repeats."""
    return await _decide(call, id, Verdict.REJECTED, body)


@operation("POST", "/products/{id}/strike", 204, 202, access=Access.ADMIN)
async def strike_segment(call: Call, id: str, body: Which) -> Reply[None]:
    """Remove a false segment from history. Lows and roll-ups follow."""
    product, first_seen = await known_product(call, id), from_datetime(body.start)
    is_open = product.shown is not None and product.shown.first_seen == first_seen
    if not is_open and not await segment_at(call.service.db, product.id, first_seen):
        raise Problem(404, "`start`: no segment of this product begins then")
    return Reply(await call.submit(Strike(product.id, first_seen)), None)


@operation("DELETE", "/shops/{shop}/breaker", 204, 202, access=Access.ADMIN)
async def reset_breaker(call: Call, shop: str) -> Reply[None]:
    """Let the shop's price changes through again. What is in quarantine is judged as before."""
    reset = Tallied(call.user.id, shop_name(call.service.settings, shop), None)
    return Reply(await call.submit(reset), None)


async def _decide(call: Call, id: str, verdict: Verdict, seen: Seen) -> Reply[None]:
    # Also a user's own copy, since it is listed and only an admin can end its hold.
    product = (await current_products(call.service.db, [id])).get(id)
    if product is None or (hold := product.hold) is None:
        raise Problem(404, f"product {id} has nothing in quarantine")
    cents = seen.cents
    if seen.price is not None and seen.price.is_finite() and hold.currency:
        cents = to_cents(max(min(seen.price, Decimal(VALUE_MAX)), Decimal(0)), hold.currency)
    if cents is None and not verification.shows_one_price(product, call.service.clock.now()):
        raise Problem(409, "its page has shown several doubtful prices: name the one that you mean")
    if verdict is Verdict.RELEASED and cents not in (None, hold.cents):
        raise Problem(409, "another price is in quarantine now: look at it before releasing it")
    if verdict is Verdict.RELEASED and (reason := _why_never_released(product, hold)):
        raise Problem(409, reason)
    cents = hold.cents if cents is None else cents
    decision = Decide(product.id, verdict, cents, was_new=cents != product.last_price)
    return Reply(await call.submit(decision), None)


def _why_never_released(product: Product, hold: Hold) -> str | None:
    if hold.doubt is Doubt.CURRENCY and hold.cents != product.last_price:
        return (
            f"a product has one currency, and this one's is {product.currency}: set the shop's"
            f" `headers` or `cookies` to keep to that market, or track a link that selects"
            f" {hold.currency}"
        )
    return "zero is never a price" if hold.doubt is Doubt.ZERO else None


def _view(product: Product, settings: Settings) -> Held:
    hold = product.hold
    assert hold is not None
    return view_from(
        Held,
        hold,
        product_id=product.id,
        title=product.name,
        url=product.url,
        shop=settings.shop_at(product.host).name,
        currency=product.currency,
        confirmed_cents=product.last_price,
        held_currency=hold.currency,
        held_cents=hold.cents,
        held_at=to_datetime(hold.at),
        reason=REASONS[hold.doubt],
        releasable=_why_never_released(product, hold) is None,
    )
