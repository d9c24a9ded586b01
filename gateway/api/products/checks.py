"""Fetches that a person asks for, within the shop's limit: of a product, or of any link."""

import asyncio
from contextlib import suppress
from typing import Annotated

from msgspec import Meta, Struct

from actors.budget.checks import CHECK_WAIT_S
from actors.core.context import Unreachable
from actors.core.messages import Check
from actors.core.roster import BUDGET
from gateway.api.limits import limit_fetches
from gateway.api.links import product_url
from gateway.api.operation import Call, Id, Input, Problem, Reply, operation
from gateway.api.products.operations import ProductView, get_product, known_product
from lowtide.observations import Cause, Failure
from lowtide.products import Product
from lowtide.products.schedule import is_answered
from lowtide.reading import Hints, Reading
from lowtide.times import SECOND
from storage.tables.products import current_products
from storage.tables.shops import read_shop

_WAIT_S = 10
_POLL_S = 0.05


class Nothing(Input):
    pass


class Selected(Input):
    product_ids: Annotated[list[Id], Meta(min_length=1, max_length=100)]


class NewCheck(Input):
    url: str
    hints: Hints | None = None


class Checked(Struct):
    reading: Reading | None
    cause: Cause | None = None  # why there is no reading
    problem: str | None = None


@operation("POST", "/checks")
async def check_link(call: Call, body: NewCheck) -> Checked:
    """Fetch a link under its shop's limit and hints, and give the reading with every candidate.

    Nothing is stored. It may wait two minutes. An admin may send `hints` to try over the shop's.
    """
    if body.hints is not None and not call.user.admin:
        raise Problem(403, "only an admin may try other hints")
    url = await product_url(call.service, body.url, "url")
    found = await read_now(call, url, body.hints or Hints())
    return (
        Checked(None, found.cause, found.reason) if isinstance(found, Failure) else Checked(found)
    )


@operation("POST", "/products/{id}/check", 200, 202)
async def check_product(call: Call, id: str, body: Nothing) -> Reply[ProductView]:
    """Fetch a product now, whatever `min_interval` is. Calls that overlap share a fetch.

    200 once it has been fetched; `problem` says if that gave no price. 202 if the shop's limit
    puts it off for over 10 seconds; `next_check` says when it will be.
    """
    product = await known_product(call, id)
    if product.visited_only:
        raise Problem(409, "a private product is never fetched; visit its page to update it")
    await limit_fetches(call)
    applied = await call.service.command_sender.submit([Check(product.id)])
    fetched = applied and await until_fetched(call, product.id, product.host)
    return Reply(200 if fetched else 202, await get_product(call, product.id))


@operation("POST", "/products/check", 202)
async def check_products(call: Call, body: Selected) -> Selected:
    """Have several products fetched now. The answer leaves out the private and the unknown."""
    found = await current_products(call.service.db, body.product_ids)
    ids = list(dict.fromkeys(each.id for each in found.values() if _may_check(call, each)))
    if not ids:
        raise Problem(404, "none of these is a product that Lowtide fetches")
    await limit_fetches(call, len(ids))
    await call.submit(*map(Check, ids))
    return Selected(ids)


async def until_fetched(call: Call, id: str, host: str) -> bool:
    """Waits for the outcome of a `Check` that has been applied, unless it cannot come in time."""
    service = call.service
    name = service.settings.shop_at(host).name
    shop, state = await read_shop(service.db, service.settings, name)
    if shop.paused or state.backoff.until > service.clock.now() + _WAIT_S * SECOND:
        return False
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_S):
            while not is_answered(await known_product(call, id)):
                await asyncio.sleep(_POLL_S)
            return True
    return False


async def read_now(call: Call, url: str, hints: Hints) -> Reading | Failure:
    await limit_fetches(call)
    try:
        found: Reading | Failure = await call.service.peers.call(
            BUDGET, "check", url, hints, timeout_s=CHECK_WAIT_S + 5
        )
    except Unreachable:
        raise Problem(503, "Lowtide cannot read a page now; try again shortly") from None
    return found


def _may_check(call: Call, product: Product) -> bool:
    return not product.visited_only and product.owner in (None, call.user.id)
