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
from actors.shard.lanes import LaneReader
from actors.shard.places import with_places
from lowtide.observations import Cause
from lowtide.products import Product, leads
from lowtide.scheduling.lanes import Lane, due_after, rest
from lowtide.settings import Shop
from lowtide.times import SECOND
from storage.ports import Unavailable
from storage.tables.products import PRODUCTS, Place

ORDER_DEADLINE = 60 * SECOND

_ROUND = 200
_URGENT_ROUND = 10
_PULSE = 2 * SECOND  # asks the budget this often while orders are out, to notice a restart
_LANES_PER_ROUND = 1000


class Issued(NamedTuple):
    since: int | None  # None while the product is being read
    deadline: int


class Dispatcher:
    def __init__(self, shard: str, context: Context) -> None:
        self._shard, self._context = shard, context
        self._lanes = LaneReader(context.db, context.roster.keys(shard))
        self.next_order = 0
        self.paused = False
        self._priority: Agenda[HostLane] = Agenda()  # never behind other shops' backlog
        self._others: Agenda[HostLane] = Agenda()
        self._issued: dict[HostLane, OrderedDict[str, Issued]] = {}
        self._lane_of: dict[str, HostLane] = {}
        self._room: dict[HostLane, int] = {}
        self._budget_epoch: int | None = None
        self._intervals = context.shops.intervals  # those that the agenda was made under
        self._wakeup = Wakeup()
        self._urgent = Wakeup()

    async def reload(self, epoch: int) -> None:
        """Lanes are found again between rounds, so that a person's add does not wait for that."""
        self.next_order = max(self.next_order, epoch << 40)
        await self._context.shops.refresh(self._context.clock.monotonic_s())
        self.reissue_all()
        self._lanes.forget()
        self._wakeup.set()

    def committed(self, products: Iterable[Product]) -> None:
        now = self._context.clock.now()
        for product in products:
            places = {
                lane: since
                for lane in (product.schedule.lane, Lane.EXTRA)
                if (since := product.schedule.place_in(lane)) is not None
            }
            for lane, since in places.items():
                self._lanes.placed(product.host, lane, since)
            if (old := self._lane_of.get(product.id)) is not None:
                place = places.get(old[1]) if old[0] == product.host else None
                if place is not None and place == self._issued[old][product.id].since:
                    continue
                self._forget(old, product.id)
            shop = self._context.shops.at(product.host)
            for lane, since in places.items():
                self._look_at((product.host, lane), _due_at(lane, since, shop, now))
            if product.schedule.lane is Lane.PRIORITY:
                self._urgent.set()
        self._wakeup.set()

    def _look_at(self, key: HostLane, time: float) -> None:
        (self._priority if key[1] is Lane.PRIORITY else self._others).add(key, time)

    async def run(self) -> None:
        clock = self._context.clock
        while not self.next_order:  # until the shard has its epoch, no order would count
            await self._wakeup.wait(_PULSE / SECOND)
        offered_at = 0
        while True:
            now, lanes, surveying = clock.now(), [], False
            if self._context.shops.intervals != self._intervals:
                self._intervals = self._context.shops.intervals
                self._lanes.forget()  # a shorter interval may have made resting products due
            try:
                for key, since in (await self._lanes.survey()).items():
                    self._look_at(key, _due_at(key[1], since, self._context.shops.at(key[0]), now))
                now = clock.now()
                # Priority orders need no pause: only this shard's own commits make them.
                lanes = self._priority.take(now, _LANES_PER_ROUND)
                if not self.paused:
                    lanes += self._others.take(now, _LANES_PER_ROUND)
                orders = await self._orders(lanes, now)
                if orders or (self._issued and abs(now - offered_at) >= _PULSE):
                    offered_at = now
                    await self._offer(orders)
                surveying = self._lanes.surveying and len(lanes) < _LANES_PER_ROUND
            except (Unavailable, Unreachable):
                self.reissue_all()
                for key in lanes:
                    self._look_at(key, now)
            await asyncio.sleep(_URGENT_ROUND / SECOND)
            if surveying:
                continue
            await self._urgent.wait(_ROUND / SECOND)
            idle = min(min(self._priority.first(), self._others.first()) - clock.now(), _PULSE)
            if idle > 0:
                await self._wakeup.wait(idle / SECOND)

    async def _orders(self, lanes: list[HostLane], now: int) -> dict[HostLane, list[Order]]:
        for key in lanes:
            self._expire(key, now)
        room = {key: self._room.get(key, QUEUE_MIN) for key in lanes}
        limits = {key: len(self._issued.get(key, ())) + room[key] + 1 for key in lanes}
        claimed = {}
        for key, waiting in (await self._lanes.read(limits)).items():
            if (due := self._due(key, waiting, room[key], now)) is not None:
                claimed[key] = self._claim(key, due, now)
        ids = [id for each in claimed.values() for id in each]
        found = await self._context.db.get(PRODUCTS, ids) if ids else {}
        return {key: self._issue(key, numbers, found, now) for key, numbers in claimed.items()}

    def _due(self, key: HostLane, waiting: list[Place], room: int, now: int) -> list[str] | None:
        """As many due products as there is room for, or None if the lane has nothing due."""
        lane, shop = key[1], self._context.shops.at(key[0])
        due: list[str] = []
        for id, since in waiting:
            # A product's own lane takes it over from the extra one, or it would lose its turn.
            if id in self._lane_of and (
                lane is Lane.EXTRA or self._lane_of[id][1] is not Lane.EXTRA
            ):
                continue
            if (due_at := _due_at(lane, since, shop, now)) > now:
                self._look_at(key, due_at)
                break
            if len(due) == room:
                return due
            due.append(id)
        return due or None

    def _claim(self, key: HostLane, ids: list[str], now: int) -> dict[str, int]:
        """The orders' numbers, by product."""
        # Numbered before reading, so that no order that predates a commit outnumbers it.
        first, self.next_order = self.next_order, self.next_order + len(ids)
        # Claimed before reading, so that a commit made meanwhile withdraws the claim.
        for id in ids:
            if id in self._lane_of:
                self._forget(self._lane_of[id], id)
            self._lane_of[id] = key
            self._issued.setdefault(key, OrderedDict())[id] = Issued(None, now + ORDER_DEADLINE)
        return {id: number for number, id in enumerate(ids, first)}

    def _issue(
        self, key: HostLane, numbers: dict[str, int], found: dict[str, Product], now: int
    ) -> list[Order]:
        lane, shop = key[1], self._context.shops.at(key[0])
        orders = []
        for id, number in numbers.items():
            if self._lane_of.get(id) != key:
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
            self._look_at(key, now if free else now + room.full_for_s[key] * SECOND)

    def _expire(self, key: HostLane, now: int) -> None:
        while key in self._issued:
            id, issued = next(iter(self._issued[key].items()))
            if issued.deadline > now:
                self._look_at(key, issued.deadline)
                return
            self._forget(key, id)

    def _forget(self, key: HostLane, id: str) -> None:
        del self._lane_of[id], self._issued[key][id]
        if not self._issued[key]:
            del self._issued[key]
            self._room.pop(key, None)

    def reissue_all(self) -> None:
        for key in self._issued:
            self._look_at(key, 0)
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
        unconditional=awaited or bool(product.leads.claims) or product.leads.differ,
        seek_lists=leads.seeks_lists(product),
        worked=product.confirmed is not None and not refused,
        choice=product.verification.choice,
        last_place=product.verification.place,
        after=product.schedule.order,
    )


def _due_at(lane: Lane, since: int, shop: Shop, now: int) -> int:
    # New products are spaced out only to interleave people's lists; all are due.
    return now if lane is Lane.NEW else since + rest(lane, shop)


def _due_since(product: Product, lane: Lane, shop: Shop, now: int) -> int | None:
    """The product's place in a lane, if it may be ordered from there now."""
    schedule = product.schedule
    since = schedule.place_in(lane)
    if since is None or _due_at(lane, since, shop, now) > now:
        return None
    # A promised check must not be left waiting among the extra ones.
    if lane is Lane.EXTRA and schedule.since + due_after(schedule.tier, shop) <= now:
        return None
    return since
