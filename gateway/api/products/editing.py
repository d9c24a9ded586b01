"""A user's own name for a product, and their move to another link. Nobody else sees either.

Both are kept in the options of the user's alerts, and the one that `follow_id` names is where they
are looked up. No price is copied to the new product, whose history all of its watchers share.
"""

import asyncio
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import UNSET, UnsetType

from actors.core.messages import Add, Check, Create, Delete, Edit, Message, Transfer
from gateway.api.limits import check_quota, limit_fetches
from gateway.api.links import product_url
from gateway.api.operation import Call, Input, Label, Problem, Reply, operation
from gateway.api.products.checks import until_fetched
from gateway.api.products.operations import (
    ProductView,
    get_product,
    id_of_link,
    known_product,
    own_alerts_on,
    own_options,
)
from lowtide.alerts.alert import MOVES_MAX, Alert, Former, State, follow_id
from lowtide.alerts.rules import Follow
from lowtide.products import Product
from lowtide.urls import host_of
from storage.queries import find
from storage.tables.alerts import ALERTS, current_alerts

_ARRIVAL_WAIT_S = 3
_POLL_S = 0.02


class ProductEdit(Input):
    title: Label | UnsetType | None = UNSET  # null goes back to the shop's
    url: str | None = None


@operation("PATCH", "/products/{id}", 200, 202)
async def edit_product(call: Call, id: str, body: ProductEdit) -> Reply[ProductView]:
    """Rename a product that you track, or move it to a new link, for yourself alone.

    A move reads the new link first, and answers with the product there. Your alerts go along and
    keep their state, and your history of it begins with the old link's.
    """
    old = await known_product(call, id)
    own = await own_alerts_on(call, old.id)
    if not own:
        raise Problem(404, f"you do not track product {id}")
    new = old if body.url is None else await _read_new_link(call, old, body.url)
    held = await own_options(call, old.id)
    named = {"title": held.title if body.title is UNSET else (body.title or "").strip()}
    ruled = [alert for alert in own if not isinstance(alert.rule, Follow)]
    commands: list[Message] = [Edit(alert.subject, alert.id, named) for alert in ruled]
    if new.id == old.id:
        commands += await _follow(call, new, named)
    else:
        if len(held.former) >= MOVES_MAX:
            raise Problem(409, f"a product can be moved {MOVES_MAX} times; add the link afresh")
        assert new.confirmed is not None
        former = msgspec.to_builtins((*held.former, Former(old.id, new.confirmed.at)))
        commands += await _follow(call, new, named | {"former": former})
        commands += [Edit(new.id, each.id, named) for each in await own_alerts_on(call, new.id)]
        commands += [Transfer(old.id, alert.id, new.id) for alert in ruled]
        commands.append(Delete(old.id, follow_id(old.id, call.user.id)))
    applied = await call.service.command_sender.submit(commands) and await _arrived(call, ruled)
    return Reply(200 if applied else 202, await get_product(call, new.id))


async def _read_new_link(call: Call, old: Product, link: str) -> Product:
    url = await product_url(call.service, link, "url")
    id = await id_of_link(call, url)
    if id == old.id:
        return old
    await limit_fetches(call)
    asked = [Add(id, url, call.service.clock.now()), Check(id)]
    applied = await call.service.command_sender.submit(asked)
    private = applied and (await known_product(call, id)).visited_only
    if not (private or (applied and await until_fetched(call, id, host_of(url)))):
        raise Problem(503, "the new link could not be read in time; nothing was moved")
    new = await known_product(call, id)
    if new.problem or new.confirmed is None:
        raise Problem(422, f"nothing was moved: {new.problem or 'the new link gave no price'}")
    if old.currency and new.currency != old.currency:
        sold = f"sells in {new.currency}" if new.currency else "shows no price"
        raise Problem(422, f"nothing was moved: the new link {sold}, and the old in {old.currency}")
    return new


async def _follow(call: Call, product: Product, options: dict[str, Any]) -> list[Message]:
    id = follow_id(product.id, call.user.id)
    old, edit = await find(call.service.db, ALERTS, id), Edit(product.id, id, options)
    if old is not None and old.watching:
        return [edit]
    await check_quota(call, "products")
    arming, now = old.arming + 1 if old else 0, call.service.clock.now()
    follow = Alert(id, product.id, call.user.id, Follow(), now, arming=arming)
    return [Create(product.id, follow), edit]


async def _arrived(call: Call, alerts: list[Alert]) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(_ARRIVAL_WAIT_S):
            while True:
                found = await current_alerts(call.service.db, [alert.id for alert in alerts])
                if all(alert.state is not State.MOVED for alert in found.values()):
                    return True
                await asyncio.sleep(_POLL_S)
    return False
