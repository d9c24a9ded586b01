"""Reads a link before anyone decides to track it."""

import asyncio
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from actors.budget.permission import origin_of
from actors.core.messages import Add, Check
from gateway.api.limits import limit_fetches
from gateway.api.links import product_url
from gateway.api.operation import Call, Problem, operation
from gateway.api.products.operations import (
    Link,
    ProductView,
    get_product,
    id_of_link,
    known_product,
)
from gateway.server.service import Service
from lowtide.observations import Cause
from lowtide.scheduling.lanes import Lane
from lowtide.times import MINUTE, SECOND, in_words
from storage.queries import find
from storage.tables.products import current_products
from storage.tables.shops import ROBOTS, read_shop

_WAIT_S = 3
_POLL_S = 0.1
_WORTH_WAITING = 30 * SECOND


class Preview(Struct):
    pending: bool  # ask again, by the product's id
    product: ProductView | None = None
    cause: Cause | None = None  # why the latest try gave no price
    problem: str | None = None
    delay: Literal["robots", "asked_to_wait"] | None = None  # what holds up the whole shop


@operation("POST", "/previews")
async def preview_link(call: Call, body: Link) -> Preview:
    """Fetch a link now, unless its price is fresh, and say what was read. Nothing is tracked."""
    service = call.service
    try:
        url = await product_url(service, body.url, "url")
    except Problem as refusal:
        return Preview(False, None, Cause.FORBIDDEN, refusal.detail.removeprefix("`url`: "))
    id, now = await id_of_link(call, url), service.clock.now()
    known = (await current_products(service.db, [id])).get(id)
    if known is not None:
        id = known.id
    shop, _ = await read_shop(service.db, service.settings, service.settings.shop_for(url).name)
    if known is None or (known.fetched and not known.is_fresh(shop, now)):
        await limit_fetches(call)
        if not await service.command_sender.submit([Add(id, url, now), Check(id)]):
            raise Problem(503, "Lowtide is too busy to read a page now; try again shortly")
    return await get_preview(call, id)


@operation("GET", "/previews/{id}")
async def get_preview(call: Call, id: str) -> Preview:
    """What came of reading a product's page. It waits a few seconds for a fetch under way."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_S):
            while (await known_product(call, id)).schedule.lane is Lane.PRIORITY:
                await asyncio.sleep(_POLL_S)
    product = await known_product(call, id)
    shown = await get_product(call, id)
    pending = product.schedule.lane is Lane.PRIORITY and product.fetched
    cause = product.failure.cause if product.failure else None
    if (pending or (cause and not cause.lasting)) and (held := await _held_up(call.service, shown)):
        return held
    return Preview(True, shown) if pending else Preview(False, shown, cause, product.problem)


async def _held_up(service: Service, product: ProductView) -> Preview | None:
    """Why no page of the product's shop can be fetched for now, if that is so."""
    now = service.clock.now()
    _, state = await read_shop(service.db, service.settings, product.shop)
    robots = await find(service.db, ROBOTS, f"{product.shop}|{origin_of(product.url)}")
    if robots and robots.text is None and (failure := robots.failure):
        is_recent = now < max(robots.expires_at, state.backoff.until) + MINUTE
        if is_recent and "robots.txt" in failure.reason:  # and not the whole host that is down
            return Preview(False, product, failure.cause, failure.reason, "robots")
    if (left := state.backoff.until - now) > _WORTH_WAITING:
        problem = f"the shop pushed back, so the next try is in {in_words(left)}"
        return Preview(False, product, Cause.BLOCKED, problem, "asked_to_wait")
    return None
