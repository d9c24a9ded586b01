"""Adds very many tracked products, with their alerts, straight to a stopped server's database.

They are copies of a product that the server has read, so their records are of real size, and the
shop serves each at a link of its own. All are overdue, in an order that leaps about among their
keys. They have no closed history.
"""

import asyncio
import dataclasses
import gc
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Self

from msgspec.structs import replace

from lowtide.accounts import User
from lowtide.alerts.alert import Alert, State, alert_id
from lowtide.alerts.rules import Below
from lowtide.changes import Watch
from lowtide.delivery import Channel, Webhook
from lowtide.ids import SLOTS
from lowtide.products import Product
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.settings import Settings
from lowtide.times import DAY, MINUTE
from sim.bench.results import require
from sim.bench.stage import Stage
from sim.shop import Shop, catalog
from storage.ports import Commit
from storage.stores import open_database
from storage.tables.accounts import CHANNELS, USERS
from storage.tables.alerts import ALERTS, INTERESTS, Interest
from storage.tables.products import PRODUCTS, SHOP_COUNTS, ids_of_links

ALERTS_A_PRODUCT = 2.5

_PRODUCTS_A_USER = 20
_PER_COMMIT = 5000
_WRITERS = 2  # one makes records while the other holds the write lock
# Products fall due in sweeps over every 251st key, which is further than a disk reads ahead. A
# random order would be no colder, and would have each commit write all over the index.
_SWEEPS, _LEAP, _SWEEP = 251, 97, 5 * MINUTE


class _Shelves(dict[str, catalog.Product]):
    """A shop's products by path. A copy is made only when its page is first asked for."""

    def __init__(self, shop: Shop, cents: int) -> None:
        super().__init__(shop.by_path)
        self._original = dataclasses.replace(shop.catalog.products[0], cents=cents)

    def get(self, path: str, default: Any = None) -> Any:
        if path not in self and path.startswith("/p/"):
            self[path] = dataclasses.replace(self._original, path=path)
        return super().get(path, default)


class _Pattern(NamedTuple):
    product: Product
    webhook: Webhook  # every seeded user's
    shops: int


class Filler:
    def __init__(self, stage: Stage, pattern: _Pattern) -> None:
        assert pattern.product.last_price is not None
        self._stage, self._pattern, self._filled = stage, pattern, 0
        stage.shop.by_path = _Shelves(stage.shop, pattern.product.last_price)

    @classmethod
    async def of(cls, stage: Stage) -> Self:
        async with open_database(Settings(), stage.server.data) as db:
            found = await db.get(PRODUCTS, await ids_of_links(db, [stage.shop.url(0)]))
        read = [each for each in found.values() if each.confirmed]
        require(read, "the server has not read the product that is to be copied")
        webhook = Webhook(stage.receiver.url("admin"), stage.receiver.secrets["admin"])
        return cls(stage, _Pattern(read[0], webhook, stage.plan.shops))

    @property
    def visited(self) -> int:
        """Goes up by one when a copy is first fetched."""
        return len(self._stage.shop.by_path)

    async def fill_to(self, total: int) -> None:
        data, count = self._stage.server.data, total - self._filled
        pool = ProcessPoolExecutor(_WRITERS, multiprocessing.get_context("spawn"), gc.disable)
        try:
            batches = [range(n, min(n + _PER_COMMIT, count)) for n in range(0, count, _PER_COMMIT)]
            jobs = [pool.submit(_write, data, self._pattern, batch, count) for batch in batches]
            counts: Counter[str] = Counter()
            for batch, job in zip(batches, jobs, strict=True):
                counts += await asyncio.wrap_future(job)
                self._stage.progress(f"Seeding: {batch.stop:,} of {count:,} products")
        finally:
            pool.shutdown(cancel_futures=True)
        census = ShopCounts(self._pattern.product.host, f"seeded-{count}", counts)
        async with open_database(Settings(), data) as db:
            await db.commit(Commit().put(SHOP_COUNTS, census))
        self._filled = total


def _write(data: Path, pattern: _Pattern, numbers: range, count: int) -> Counter[str]:
    commit = Commit()
    counts: Counter[str] = Counter()
    for number in numbers:
        counts.update(_add(commit, pattern, number, count).count_keys())

    async def store() -> None:
        async with open_database(Settings(), data) as db:
            await db.commit(commit)

    asyncio.run(store())
    return counts


def _add(commit: Commit, pattern: _Pattern, number: int, count: int) -> Product:
    """Every key rises with `number`, which is the cheapest order to insert in."""
    model = pattern.product
    assert model.shown is not None and model.last_price is not None
    id, at = _id("p", number, count), model.shown.last_seen
    user = _id("u", number - number % _PRODUCTS_A_USER, count)
    if number % _PRODUCTS_A_USER == 0:
        commit.put(USERS, User(user, user, at))
        commit.put(CHANNELS, Channel(f"{user}-0", user, at, pattern.webhook))
    watch = Watch(int((number + 1) * ALERTS_A_PRODUCT) - int(number * ALERTS_A_PRODUCT))
    for n in range(watch.watchers):
        rule = Below(model.last_price * (78 + (number + n) % 20) // 100)
        triggers = rule.fires({})
        watch.include(*triggers)
        own = alert_id(id, f"{n:012x}")
        commit.put(ALERTS, Alert(own, id, user, rule, at, state=State.ARMED, triggers=triggers))
    # The fill's size makes the link unique, and a multiple of the shops keeps it at the model's.
    path_number = (count * 10**9 + number) * pattern.shops
    place = number * _LEAP % _SWEEPS * _SWEEP + number // _SWEEPS
    since = at - 2 * DAY + place
    product = replace(
        model,
        id=id,
        url=f"{model.url.rpartition('/')[0]}/{path_number}",
        schedule=replace(model.schedule, lane=Lane.TRACKED, tier=Lane.TRACKED, since=since),
        watch=watch,
        price=replace(model.price, shown=replace(model.shown, subject=id)),
    )
    commit.put(PRODUCTS, product).put(INTERESTS, Interest(id, watch))
    return product


def _id(kind: str, number: int, count: int) -> str:
    slot, within = divmod(number * (SLOTS << 48) // count, 1 << 48)
    return f"{slot:03x}{kind}{within:012x}{count:08x}"
