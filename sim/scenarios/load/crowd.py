"""People who browse during a load test: their installs report prices, and they look at charts."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from sim.harness.client import Client, for_each
from sim.harness.figures import percentile
from sim.shop import Shop, ShopProcess
from sim.shop.catalog import CURRENCY

INSTALLS_A_REPORT_PER_SECOND = 2  # so that each stays at half of its limit
LIAR_SHARE = 0.02
NEWS_CHANCE = 0.02
"""The share of visits that are the first to see a new price."""

_WITNESSES = 8  # of one true change
_TRUE_CHANGES_EACH = 4
_TICK_S = 0.05
_UNANSWERED_S_MAX = 5


@dataclass(frozen=True)
class CrowdFigures:
    installs: int
    liars: int
    accepted_a_second: float
    refused: int
    saved_share: float | None  # of the fetches that the same checking would take with no crowd
    checks: int
    contradicted: int


@dataclass(frozen=True)
class ChartFigures:
    a_second: float
    refused: int
    p99_ms: float | None


class _Visitors:
    """Requests go out at a steady rate, however slowly the server answers."""

    def __init__(self, admin: Client, rate: int, seed: int) -> None:
        self.rate, self._admin, self._random = rate, admin, random.Random(seed)
        self._answered_s: list[float] = []
        self._refused = 0
        self._unanswered = 0

    def _popular(self, products: int) -> int:
        """Half of all visits go to an eighth of the products."""
        return int(products * self._random.random() ** 3)

    async def _ticks(self) -> AsyncIterator[int]:
        """How many requests have come due."""
        began, sent = time.monotonic(), 0
        while True:
            await asyncio.sleep(_TICK_S)
            due = int((time.monotonic() - began) * self.rate) - sent
            sent += due
            room = max(min(due, self.rate * _UNANSWERED_S_MAX - self._unanswered), 0)
            self._refused += due - room
            yield room

    async def _call(self, client: Client, method: str, path: str, body: object = None) -> None:
        began = time.monotonic()
        self._unanswered += 1
        try:
            status, _ = await client.call(method, path, body)
        except (aiohttp.ClientError, TimeoutError):
            status = 503
        finally:
            self._unanswered -= 1
        if status < 400:
            self._answered_s.append(time.monotonic() - began)
        else:
            self._refused += 1


class Charts(_Visitors):
    async def run(self, ids: Sequence[str]) -> None:
        async with asyncio.TaskGroup() as tasks:
            async for due in self._ticks():
                for _ in range(due):
                    path = f"/products/{ids[self._popular(len(ids))]}/history?range=1y"
                    tasks.create_task(self._call(self._admin, "GET", path))

    def figures(self, seconds: float) -> ChartFigures | None:
        p99 = percentile([1000 * each for each in self._answered_s], 99)
        rate = len(self._answered_s) / seconds
        return ChartFigures(rate, self._refused, p99) if self.rate else None


class Crowd(_Visitors):
    def __init__(self, admin: Client, shop: ShopProcess, rate: int, seed: int) -> None:
        super().__init__(admin, rate, seed)
        self._shop = shop
        self._size = rate * INSTALLS_A_REPORT_PER_SECOND
        self._liars = max(round(self._size * LIAR_SHARE), 1)
        self._installs: list[Client] = []
        self._before: Counter[str] = Counter()
        self._counted: Counter[str] | None = None

    async def earn_trust(
        self, ids: Sequence[str], until_fetched: Callable[[set[int], float], Awaitable[None]]
    ) -> None:
        """Every install, the liars too, reports a few true changes that fetches then bear out."""

        async def enrol(_: int) -> None:
            token = (await self._admin.post("/installs"))["token"]
            self._installs.append(replace(self._admin, key=token))

        async def witness(work: tuple[int, list[Client]]) -> None:
            product, group = work
            (cents,) = await self._shop.call(Shop.browse, [product], 1)
            report = _report(ids[product], cents)
            await asyncio.gather(*(each.post("/observations", report) for each in group))

        await for_each(range(self._size), enrol)
        starts = range(0, self._size, _WITNESSES)
        groups = [self._installs[n : n + _WITNESSES] for n in starts] * _TRUE_CHANGES_EACH
        for start in range(0, len(groups), len(ids)):
            work, began = list(enumerate(groups[start : start + len(ids)])), time.time()
            await for_each(work, witness)
            await until_fetched({product for product, _ in work}, began)
        self._before = await self._counters()

    async def run(self, ids: Sequence[str]) -> None:
        turn = 0
        async with asyncio.TaskGroup() as tasks:
            async for due in self._ticks():
                products = [self._popular(len(ids)) for _ in range(due)]
                prices = await self._shop.call(Shop.browse, products, NEWS_CHANCE)
                for product, cents in zip(products, prices, strict=True):
                    turn = (turn + 1) % self._size
                    if turn < self._liars:
                        cents = round(cents * self._random.choice((0.1, 0.8, 0.91)))
                    install, report = self._installs[turn], _report(ids[product], cents)
                    tasks.create_task(self._call(install, "POST", "/observations", report))

    async def read_counters(self) -> None:
        self._counted = await self._counters() - self._before

    def figures(self, seconds: float, fetches_a_second: float) -> CrowdFigures | None:
        if not self.rate:
            return None
        counted = self._counted or Counter()
        saved = counted["saved_thousandths"] / 1000
        share = saved / max(saved + fetches_a_second * seconds, 1)
        return CrowdFigures(
            self._size,
            self._liars,
            len(self._answered_s) / seconds,
            self._refused,
            None if self._counted is None else share,
            counted["report_checks"],
            counted["contradicted"],
        )

    async def _counters(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for family in text_string_to_metric_families(await self._admin.get("/metrics")):
            for sample in family.samples if family.type == "counter" else ():
                name = sample.labels.get("finding", family.name.removeprefix("lowtide_"))
                counts[name] += int(sample.value)
        return counts


def _report(product: str, cents: int) -> dict[str, object]:
    offer = {"cents": cents, "currency": CURRENCY, "seller": "store", "condition": "new"}
    return {"product_id": product, "seen_at": datetime.now(UTC).isoformat(), **offer}
