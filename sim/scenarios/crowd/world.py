"""Shops, people and installs around the real actors. Nothing here fails except by lying."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from random import Random

from actors.core.appending import append
from actors.core.context import Clock, Context
from actors.core.messages import Create, Message, Reported
from actors.roles import make_actor
from actors.runtime.in_process import InProcess
from lowtide import settings
from lowtide.alerts.alert import Alert, alert_id
from lowtide.alerts.notification import Sighting
from lowtide.alerts.rules import Below
from lowtide.history import Segment
from lowtide.ids import product_id, subject_id
from lowtide.times import SECOND
from sim.harness.rig import post
from sim.scenarios.faults.model.events import START
from sim.scenarios.load.report import Check
from sim.shop import Catalog, Observer, Product, Served, Storefront
from sim.shop.catalog import CURRENCY
from sim.shop.memory import MemoryWeb
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Span
from storage.queries import find
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.history import read_history
from storage.tables.products import PRODUCTS, TRUST

SHOP = "shop.example"
FARM = "farm.example"  # a shop whose prices the attackers set, to earn trust at


class LoopClock(Clock):
    def now(self) -> int:
        return START + int(self.monotonic_s() * SECOND)

    def monotonic_s(self) -> float:
        return asyncio.get_running_loop().time()


@dataclass(eq=False)
class FetchedArticle:
    url: str
    product: Product
    fetched_at: list[int] = field(default_factory=list)

    @property
    def id(self) -> str:
        return product_id(self.url)


class Fetches(Observer):
    def __init__(self) -> None:
        self.articles: list[FetchedArticle] = []  # by their products' numbers

    def served(self, served: Served) -> None:
        self.articles[served.product].fetched_at.append(round(served.at * SECOND))


@dataclass(frozen=True)
class Install:
    id: str
    network: str
    user: str | None = None


class World:
    def __init__(self, seed: int, requests_per_second: float) -> None:
        self.random, self.clock, self.db = Random(seed), LoopClock(), MemoryDatabase()
        self._peers = InProcess(self.clock)
        self._fetches = {SHOP: Fetches(), FARM: Fetches()}
        self.shops = {
            host: Storefront(
                f"https://{host}", Catalog(), Random(seed), lambda: self.clock.now() / SECOND, seen
            )
            for host, seen in self._fetches.items()
        }
        self._numbers = itertools.count()
        text = (
            f'[actors]\nfetchers = 1\n[shops."{SHOP}"]\nrequests_per_second = {requests_per_second}'
            f'\n[shops."{FARM}"]\nrequests_per_second = 5'
        )
        self._context = Context(
            settings.parse(text),
            self.db,
            MemoryLog(),
            self._peers,
            MemoryWeb(self.shops, delay_s=0.2),
            self.clock,
            Random(seed),
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        context = self._context
        async with self._peers.hosting(
            context.roster.names(), lambda name: make_actor(name, context)
        ):
            yield

    def sell(self, cents: int, host: str = SHOP) -> FetchedArticle:
        shop, articles = self.shops[host], self._fetches[host].articles
        (product,) = shop.stock(Product(len(articles), f"Kettle M{len(articles)}", cents, cents))
        articles.append(FetchedArticle(shop.origin + product.path, product))
        return articles[-1]

    def count(self, name: str) -> int:
        """One of the shard's counters for the shop."""
        return self._peers.actors["shard-0"].counts[name, SHOP]

    def install(self, user: str | None = None) -> Install:
        """Each is on a network of its own."""
        number = next(self._numbers)
        return Install(subject_id("x", f"{number}"), f"network-{number}", user)

    async def submit(self, *commands: Message) -> None:
        await post(self._context, commands, next(self._numbers))

    async def watch(self, product: str, target: int, url: str = "", user: str = "ada") -> None:
        id = alert_id(product, f"{next(self._numbers):08x}")
        alert = Alert(id, product, subject_id("u", user), Below(target), self.clock.now())
        await self.submit(Create(product, alert, url))

    async def report(self, *said: tuple[Install, str, int]) -> None:
        """Each is an install, a product's id and a price."""
        context, now = self._context, self.clock.now()
        reports = [
            Reported(product, by.id, by.user, by.network, now, now, cents, CURRENCY)
            for by, product, cents in said
        ]
        await append(context.log, context.roster, context.peers, reports)

    async def earn_trust(self, count: int) -> list[Install]:
        """New installs, which then report true changes until they are trusted."""
        installs, article = [self.install() for _ in range(count)], self.sell(5000, FARM)
        await self.watch(article.id, 1, article.url)
        for _ in range(100):
            await asyncio.sleep(30)
            novices = [each for each in installs if not await self.trusts(each)]
            if not novices:
                return installs
            article.product.cents += 1
            await self.report(*((each, article.id, article.product.cents) for each in novices))
        raise AssertionError("honest installs never earned trust")

    async def trusts(self, install: Install) -> bool:
        trust = await find(self.db, TRUST, install.id)
        return trust is not None and trust.trusted

    async def history(self, id: str) -> list[Segment]:
        product = await find(self.db, PRODUCTS, id)
        return list((await read_history(self.db, product.shown if product else None, 0)).rows)

    async def announced(self, drops: Mapping[str, int], since: int) -> tuple[dict[str, int], Check]:
        """When each product's true drop was told, and whether anything else was."""
        told: dict[str, int] = {}
        false = []
        for each in await self.db.scan(NOTIFICATIONS, Span(), limit=100_000):
            if isinstance(about := each.about, Sighting):
                real = drops.get(about.subject) == about.value and each.created_at >= since
                if real and about.subject not in told:
                    told[about.subject] = each.created_at
                else:
                    false.append(f"{about.title} at {about.value}")
        return told, Check("no false or doubled alert", not false, str(len(false)), (*false[:5],))
