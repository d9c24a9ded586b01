"""Offers a shard's due products to the budget, as many as it has room for.

Nothing here is stored. A product's place in its lane moves only when an outcome commits, so an
order that is lost anywhere is simply issued again after its deadline.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple

from actors.budget.protocol import QUEUE_MIN, DueOrders, HostLane, Order, Room
from actors.core.context import Context, Unreachable
from actors.core.roster import BUDGET
from actors.core.waiting import Agenda, Wakeup
from actors.shard.places import with_places
from lowtide.observations import Cause
from lowtide.products import Product
from lowtide.scheduling.lanes import Lane, due_after, rest
from lowtide.settings import Shop
from lowtide.times import SECOND
from storage.ports import Unavailable
from storage.queries import first_parts
from storage.tables.products import PRODUCTS, PRODUCTS_BY_DUE, in_lane

ORDER_DEADLINE = 60 * SECOND

_ROUND = 200
_URGENT_ROUND = 10
_PULSE = 2 * SECOND  # asks the budget this often while orders are out, to notice a restart
_LANES_PER_ROUND = 500


class Issued(NamedTuple):
    since: int | None  # None while the product is being read
    deadline: int


class Dispatcher:
    def __init__(self, shard: str, context: Context) -> None:
        self._shard, self._context = shard, context
        self._keys = context.roster.keys(shard)
        self.next_order = 0
        self.paused = False
        self._agenda: Agenda[HostLane] = Agenda()
        self._issued: dict[HostLane, OrderedDict[str, Issued]] = {}
        self._lane_of: dict[str, HostLane] = {}
        self._room: dict[HostLane, int] = {}
        self._budget_epoch: int | None = None
        self._wakeup = Wakeup()
        self._urgent = Wakeup()

    async def reload(self, epoch: int) -> None:
        self.next_order = max(self.next_order, epoch << 40)
        self.reissue_all()
        async for host in first_parts(self._context.db, PRODUCTS_BY_DUE):
            for lane in Lane:
                self._agenda.add((host, lane), 0)
        self._wakeup.set()

    def committed(self, products: Iterable[Product]) -> None:
        for product in products:
            if (old := self._lane_of.get(product.id)) is not None:
                since = product.schedule.place_in(old[1]) if old[0] == product.host else None
                if since is not None and since == self._issued[old][product.id].since:
                    continue
                self._forget(old, product.id)
            shop = self._context.shops.at(product.host)
            for lane in (product.schedule.lane, Lane.EXTRA):
                if (since := product.schedule.place_in(lane)) is not None:
                    self._agenda.add((product.host, lane), since + rest(lane, shop))
            if product.schedule.lane is Lane.PRIORITY:
                self._urgent.set()
        self._wakeup.set()

    async def run(self) -> None:
        clock = self._context.clock
        offered_at = 0
        while True:
            now = clock.now()
            lanes = [] if self.paused else self._agenda.take(now, _LANES_PER_ROUND)
            try:
                orders = await self._orders(lanes, now)
                if orders or (self._issued and abs(now - offered_at) >= _PULSE):
                    offered_at = now
                    await self._offer(orders)
            except (Unavailable, Unreachable):
                self.reissue_all()
                for key in lanes:
                    self._agenda.add(key, now)
            await asyncio.sleep(_URGENT_ROUND / SECOND)
            await self._urgent.wait(_ROUND / SECOND)
            idle = min(self._agenda.first() - clock.now(), _PULSE)
            if idle > 0:
                await self._wakeup.wait(idle / SECOND)

    async def _orders(self, lanes: list[HostLane], now: int) -> dict[HostLane, list[Order]]:
        orders = {}
        for key in lanes:
            self._expire(key, now)
            due = await self._due(key, now)
            if due is not None:
                orders[key] = await self._issue(key, due, now)
        return orders

    async def _due(self, key: HostLane, now: int) -> list[str] | None:
        """As many due products as there is room for, or None if the lane has nothing due."""
        host, lane = key
        wait = rest(lane, self._context.shops.at(host))
        room = self._room.get(key, QUEUE_MIN)
        limit = len(self._issued.get(key, ())) + room + 1
        waiting = await in_lane(self._context.db, host, lane, keys=self._keys, limit=limit)
        due: list[str] = []
        for id, since in waiting:
            # A product's own lane takes it over from the extra one, or it would lose its turn.
            if id in self._lane_of and (
                lane is Lane.EXTRA or self._lane_of[id][1] is not Lane.EXTRA
            ):
                continue
            # New products are spaced out only to interleave people's lists; all are due.
            due_at = now if lane is Lane.NEW else since + wait
            if due_at > now:
                self._agenda.add(key, due_at)
                break
            if len(due) == room:
                return due
            due.append(id)
        return due or None

    async def _issue(self, key: HostLane, ids: list[str], now: int) -> list[Order]:
        # Numbered before reading, so that no order that predates a commit outnumbers it.
        first, self.next_order = self.next_order, self.next_order + len(ids)
        lane, shop = key[1], self._context.shops.at(key[0])
        # Claimed before reading, so that a commit made meanwhile withdraws the claim.
        for id in ids:
            if id in self._lane_of:
                self._forget(self._lane_of[id], id)
            self._lane_of[id] = key
            self._issued.setdefault(key, OrderedDict())[id] = Issued(None, now + ORDER_DEADLINE)
        found = await self._context.db.get(PRODUCTS, ids)
        orders = []
        for number, id in enumerate(ids, first):
            if id not in self._lane_of:
                continue
            product = found.get(id)
            if product is not None and (since := _due_since(product, lane, shop, now)) is not None:
                orders.append(_order(product, number, since))
                self._issued[key][id] = Issued(since, now + ORDER_DEADLINE)
            else:
                self._forget(key, id)
        return orders

    async def _offer(self, orders: dict[HostLane, list[Order]]) -> None:
        orders = await with_places(self._context, orders)
        room: Room = await self._context.peers.call(BUDGET, "offer", DueOrders(self._shard, orders))
        if self._budget_epoch not in (None, room.epoch):
            self.reissue_all()
        self._budget_epoch = room.epoch
        now = self._context.clock.now()
        for key, free in room.free.items():
            self._room[key] = free
            self._agenda.add(key, now if free else now + room.full_for_s[key] * SECOND)

    def _expire(self, key: HostLane, now: int) -> None:
        while key in self._issued:
            id, issued = next(iter(self._issued[key].items()))
            if issued.deadline > now:
                self._agenda.add(key, issued.deadline)
                return
            self._forget(key, id)

    def _forget(self, key: HostLane, id: str) -> None:
        del self._lane_of[id], self._issued[key][id]
        if not self._issued[key]:
            del self._issued[key]
            self._room.pop(key, None)

    def reissue_all(self) -> None:
        for key in self._issued:
            self._agenda.add(key, 0)
        self._issued, self._lane_of, self._room = {}, {}, {}


def _order(product: Product, number: int, since: int) -> Order:
    awaited = (
        product.schedule.lane is Lane.PRIORITY or product.price.announce or product.hold is not None
    )
    refused = product.failure is not None and product.failure.cause is Cause.BLOCKED
    return Order(
        product.id,
        number,
        product.url,
        since,
        product.verification.validators,
        unconditional=awaited or bool(product.leads.claims),
        worked=product.confirmed is not None and not refused,
        choice=product.verification.choice,
    )


def _due_since(product: Product, lane: Lane, shop: Shop, now: int) -> int | None:
    """The product's place in a lane, if it may be ordered from there now."""
    schedule = product.schedule
    since = schedule.place_in(lane)
    if since is None or (since + rest(lane, shop) > now and lane is not Lane.NEW):
        return None
    # A promised check must not be left waiting among the extra ones.
    if lane is Lane.EXTRA and schedule.since + due_after(schedule.tier, shop) <= now:
        return None
    return since
