"""Adds very many tracked products, with their alerts, straight to a stopped server's database.

Their keys are spread evenly over every slot, so the products that are fetched lie scattered among
them. They are never due themselves, since no shop serves them, and they have no closed history.
"""

import asyncio
import gc
import multiprocessing
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from lowtide.accounts import User
from lowtide.alerts.alert import Alert, State, alert_id
from lowtide.alerts.rules import Below
from lowtide.changes import Watch
from lowtide.ids import SLOTS
from lowtide.products import Product
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.settings import Settings
from lowtide.times import DAY
from sim.bench.results import require
from sim.harness.server import Progress
from storage.ports import Commit, Span
from storage.stores import open_database
from storage.tables.accounts import USERS
from storage.tables.alerts import ALERTS, INTERESTS, Interest
from storage.tables.products import PRODUCTS, SHOP_COUNTS

ALERTS_A_PRODUCT = 2.5

_PRODUCTS_A_USER = 20
_PER_COMMIT = 5000
_WRITERS = 2  # one makes records while the other holds the write lock


async def fill(data: Path, count: int, progress: Progress) -> None:
    """They are copies of a product that the server has read, so their records are of real size."""
    async with open_database(Settings(), data) as db:
        read = [each for each in await db.scan(PRODUCTS, Span(), limit=100) if each.confirmed]
    require(read, "the server has read no product")
    pool = ProcessPoolExecutor(_WRITERS, multiprocessing.get_context("spawn"), gc.disable)
    try:
        batches = [range(n, min(n + _PER_COMMIT, count)) for n in range(0, count, _PER_COMMIT)]
        jobs = [pool.submit(_write, data, read[0], batch, count) for batch in batches]
        counts: Counter[str] = Counter()
        for batch, job in zip(batches, jobs, strict=True):
            counts += await asyncio.wrap_future(job)
            progress(f"Seeding: {batch.stop:,} of {count:,} products")
    finally:
        pool.shutdown(cancel_futures=True)
    async with open_database(Settings(), data) as db:
        await db.commit(
            Commit().put(SHOP_COUNTS, ShopCounts(read[0].host, f"seeded-{count}", counts))
        )


def _write(data: Path, model: Product, numbers: range, count: int) -> Counter[str]:
    commit = Commit()
    counts: Counter[str] = Counter()
    for number in numbers:
        counts.update(_add(commit, model, number, count).count_keys())

    async def store() -> None:
        async with open_database(Settings(), data) as db:
            await db.commit(commit)

    asyncio.run(store())
    return counts


def _add(commit: Commit, model: Product, number: int, count: int) -> Product:
    """Every key and index entry rises with `number`, which is the cheapest order to insert in."""
    assert model.shown is not None and model.last_price is not None
    id, at = _id("p", number, count), model.shown.last_seen
    user = _id("u", number - number % _PRODUCTS_A_USER, count)
    if number % _PRODUCTS_A_USER == 0:
        commit.put(USERS, User(user, user, at))
    watch = Watch(int((number + 1) * ALERTS_A_PRODUCT) - int(number * ALERTS_A_PRODUCT))
    for n in range(watch.watchers):
        rule = Below(model.last_price * (70 + (number + n) % 20) // 100)
        triggers = rule.fires({})
        watch.include(*triggers)
        own = alert_id(id, f"{n:012x}")
        commit.put(ALERTS, Alert(own, id, user, rule, at, state=State.ARMED, triggers=triggers))
    product = replace(
        model,
        id=id,
        url=f"{model.url}-{id}",
        schedule=replace(model.schedule, lane=Lane.TRACKED, tier=Lane.TRACKED, since=at + DAY),
        watch=watch,
        price=replace(model.price, shown=replace(model.shown, subject=id)),
    )
    commit.put(PRODUCTS, product).put(INTERESTS, Interest(id, watch))
    return product


def _id(kind: str, number: int, count: int) -> str:
    slot, within = divmod(number * (SLOTS << 48) // count, 1 << 48)
    return f"{slot:03x}{kind}{within:012x}{count:08x}"
