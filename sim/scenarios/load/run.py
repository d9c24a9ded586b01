"""One load test, from starting the server to the report.

Prices hold still while the alerts are set, move while the clock runs, and hold still again at
the end, so that whatever is on its way can arrive before the verdict. The shop refuses a few
requests only then, since Lowtide must answer that by fetching at less than the limit.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp

from sim.harness import figures
from sim.harness.client import for_each
from sim.harness.processes import Usage
from sim.harness.receiver import Receiver
from sim.harness.server import Progress, Server, ServerFault
from sim.harness.servers import MongoServer, RedisServer, StoreServer
from sim.scenarios.load import untidiness
from sim.scenarios.load.chaos import CLOSING_S, Chaos, Disturbance
from sim.scenarios.load.crowd import Charts, Crowd
from sim.scenarios.load.model import Claims, Fault, Verdict, judge
from sim.scenarios.load.plan import CHANGE_CHANCE, Plan
from sim.scenarios.load.report import Report
from sim.scenarios.load.spells import WAITS_IN_NEW_MARKUP
from sim.scenarios.load.users import Users
from sim.shop import Record, Shop, ShopProcess
from sim.shop.hosting import Hosting
from sim.shop.misbehaviour import REFUSALS, Misbehaviour

SAMPLE_S = 5
LOGGING_S = 0.5
QUIET_S = 2
ASK_AGAIN_S = 3
SETTLE_S = 20
SETTLE_AFTER_KILLS_S = 90
NEW_ALERT_PAUSE_S = 0.5


async def run(
    plan: Plan,
    progress: Progress = lambda _: None,
    folder: Path | None = None,
    beside: Callable[[Server], Awaitable[None]] = lambda _: asyncio.sleep(0),
) -> Report:
    """`folder` may hold data to start from. `beside` runs while the load is held."""
    async with AsyncExitStack() as stack:
        catalog = untidiness.catalog_for(plan.products, plan.untidiness, plan.seed)
        chances = untidiness.at_opening(plan.untidiness)
        shop = await stack.enter_async_context(
            ShopProcess(catalog, chances, "etag", Hosting(plan.shops, plan.https))
        )
        receiver = await stack.enter_async_context(Receiver())
        stores: dict[str, StoreServer] = {}
        urls: dict[str, str] = {}
        if plan.cluster:
            progress("Starting MongoDB and Redis")
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="lowtide-")))
            mongo = await stack.enter_async_context(MongoServer(scratch / "mongodb"))
            redis = await stack.enter_async_context(RedisServer(scratch / "redis"))
            stores = {"mongodb": mongo, "redis": redis}
            urls = {"database": mongo.url, "log": redis.url}
        server = Server(
            plan.settings(shop.origins, urls),
            in_process=plan.in_process,
            folder=folder,
            environment=shop.trust,
        )
        progress("Starting the server")
        await stack.enter_async_context(server)
        chaos = Chaos(server, stores, receiver, plan.seed)
        return await LoadTest(plan, server, shop, receiver, chaos, progress).run(beside)


@dataclass
class LoadTest:
    plan: Plan
    server: Server
    shop: ShopProcess
    receiver: Receiver
    chaos: Disturbance
    progress: Progress

    def __post_init__(self) -> None:
        plan, server, shop, receiver = self.plan, self.server, self.shop, self.receiver
        self.users = Users(server.admin, shop, receiver, plan.seed)
        self.crowd = Crowd(server.admin, shop, plan.reports, plan.seed)
        self.charts = Charts(server.admin, plan.charts, plan.seed)
        self.product_ids: list[str] = []
        self.record = Record()
        self.samples: list[Usage] = []
        self.simulator_samples: list[Usage] = []

    async def run(self, beside: Callable[[Server], Awaitable[None]]) -> Report:
        ready_s = self.server.ready_s
        await self._set_up()
        if self.plan.reports:
            self.progress("Installs are earning trust")
            await self.crowd.earn_trust(self.product_ids, self._until_fetched)
        await self.shop.call(Shop.set_change_chance, CHANGE_CHANCE)
        await self.shop.call(Shop.misbehave, untidiness.under_load(self.plan.untidiness))
        await asyncio.gather(self._hold_load(), beside(self.server))
        if self.plan.reports and not self.plan.kills:  # a kill resets the server's counters
            await self.crowd.read_counters()
        await self._come_to_rest()
        claims = await self._settle()
        unclean = []
        try:
            await self.server.stop()
        except ServerFault as fault:
            unclean.append(str(fault))
        # Anything sent while stopping counts too.
        verdict = await self._judge(claims)
        verdict.faults[Fault.UNCLEAN_STOP] += unclean
        verdict.faults[Fault.BAD_WEBHOOK] += self.receiver.refusals
        return self._report(claims, verdict, ready_s)

    async def _set_up(self) -> None:
        plan, users = self.plan, self.users
        await users.sign_up(plan.users)
        # What visitors look at: no members-only page, and no further branch or variant.
        self.product_ids = (await users.track_everything())[: plan.products]
        readable = [each.number for each in self.shop.catalog.products if not each.instead]
        unfetched = set(readable)
        # Alerts are spread evenly over the catalog.
        wanted = Counter(readable[n * len(readable) // plan.alerts] for n in range(plan.alerts))

        deadline = time.monotonic() + 60 + 10 * plan.pass_s + plan.alerts / 10
        while unfetched or not await users.all_armed():
            if time.monotonic() > deadline:
                raise self.server.fault(
                    f"did not finish setting up, with {len(unfetched)} products never fetched"
                )
            # A product just fetched is fresh, so its alerts need no fetch of their own.
            fresh = unfetched & await self._newly_fetched()
            unfetched.difference_update(fresh)
            await asyncio.sleep(LOGGING_S)
            await for_each((p for p in sorted(fresh) for _ in range(wanted[p])), users.set_alert)
            self.progress(
                f"Setting up: {len(readable) - len(unfetched)} of {len(readable)} products "
                f"fetched, {len(users.alerts)} of {plan.alerts} alerts set"
            )

    async def _until_fetched(self, products: set[int], since: float) -> None:
        """A product with no armed alert is owed only a daily check, so stragglers are asked for."""
        deadline = time.monotonic() + 60 + 10 * self.plan.pass_s
        ask_at = time.monotonic() + ASK_AGAIN_S
        while products:
            if time.monotonic() > deadline:
                raise self.server.fault(f"never fetched {len(products)} products again")
            if time.monotonic() > ask_at:
                await for_each(sorted(products), self._ask_for)
                ask_at = time.monotonic() + ASK_AGAIN_S
            await asyncio.sleep(LOGGING_S)
            products = products - await self._newly_fetched(since)

    async def _ask_for(self, product: int) -> None:
        """Lowtide does nothing while the price is fresh, and may refuse. The caller asks again."""
        with suppress(aiohttp.ClientError, TimeoutError):
            await self.server.admin.call("POST", "/previews", {"url": self.shop.url(product)})

    async def _newly_fetched(self, since: float = 0) -> set[int]:
        served = (await self._collect()).served
        return {page.product for page in served if page.is_own and page.at >= since}

    async def _hold_load(self) -> None:
        await self._sample()
        plan = self.plan
        work = asyncio.gather(asyncio.sleep(plan.seconds), self.chaos.run(plan.kills, plan.seconds))
        newcomers = asyncio.create_task(self.users.keep_setting_alerts(NEW_ALERT_PAUSE_S))
        tasks: list[asyncio.Future[Any]] = [work, newcomers]
        for visitors in (self.crowd, self.charts):
            if visitors.rate:
                tasks.append(asyncio.create_task(visitors.run(self.product_ids)))
        try:
            while not work.done():
                done, _ = await asyncio.wait(tasks, timeout=SAMPLE_S, return_when="FIRST_COMPLETED")
                for task in done:
                    task.result()
                if not (plan.kills or self.server.running):
                    raise self.server.fault("ended by itself")
                await self._sample()
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _sample(self) -> None:
        cpu_s = {"shop": self.shop.cpu_s(), "users": time.process_time()}
        self.simulator_samples.append(Usage(time.time(), cpu_s, {}))
        self.samples.append(await asyncio.to_thread(self.server.processes.usage))
        await self._collect()
        if len(self.samples) > 1:
            first, before, now = self.samples[0], *self.samples[-2:]
            done = f"{now.at - first.at:.0f} of {self.plan.seconds:g} s"
            if self.plan.kills:
                kills = f"{len(self.chaos.deaths)} of {self.plan.kills} {self.chaos.unit}"
                done = f"{now.at - first.at:.0f} s, {kills}"
            self.progress(
                f"{done}: {self._rate(before.at, now.at):.0f} fetches a second, "
                f"{len(self.receiver.deliveries)} webhooks, {figures.total_mb(now):.0f} MB"
            )

    async def _come_to_rest(self) -> None:
        """Until Lowtide has been served every final price."""
        self.progress("Waiting for the last prices to be fetched")
        prices = await self.shop.call(Shop.come_to_rest)
        if self.plan.untidiness:
            await self.shop.call(Shop.refuse_next, REFUSALS)
        await self._collect()
        # Instalments are held for an admin, and looked at ever more rarely meanwhile.
        lasting = (p for p in self.record.served if p.flaw in (None, Misbehaviour.INSTALMENTS))
        last = {p.product: p.false_cents or p.cents for p in lasting if p.is_own}
        await self._until_fetched({n for n, cents in last.items() if cents != prices[n]}, 0)

    async def _settle(self) -> Claims:
        self.progress("Waiting for the last notifications")
        await asyncio.sleep(QUIET_S)
        patience_s = SETTLE_AFTER_KILLS_S + 2 * self.plan.pass_s if self.plan.kills else SETTLE_S
        deadline = time.monotonic() + patience_s + WAITS_IN_NEW_MARKUP * self.plan.wait_s
        while True:
            claims = await self.users.claims(with_histories=self.plan.kills > 0)
            if (await self._judge(claims)).clean or time.monotonic() > deadline:
                return claims
            await asyncio.sleep(QUIET_S)

    async def _collect(self) -> Record:
        news = await self.shop.call(Shop.take_record)
        self.record.extend(news)
        return news

    async def _judge(self, claims: Claims) -> Verdict:
        await self._collect()
        alerts = list(self.users.alerts.values())
        return judge(self.record.served, alerts, claims, self.receiver.deliveries, self.plan.wait_s)

    def _rate(self, start: float, end: float) -> float:
        pages = sum(start <= page.at < end and page.is_own for page in self.record.served)
        return pages / (end - start)

    def _fullest_window(self) -> int:
        _, window_s = self.plan.shop_window
        by_shop = defaultdict(list)
        for shop, at_ns in zip(self.record.arrival_shops, self.record.arrivals_ns, strict=True):
            by_shop[shop].append(at_ns)
        return max(figures.fullest_second(each, window_s) for each in by_shop.values())

    def _report(self, claims: Claims, verdict: Verdict, ready_s: float) -> Report:
        first, last = self.samples[0], self.samples[-1]
        peak = max(self.samples, key=figures.total_mb)
        return Report(
            plan=self.plan,
            seconds=last.at - first.at,
            fetches_a_second=self._rate(first.at, last.at),
            closing_fetches_a_second=self._rate(last.at - CLOSING_S, last.at),
            fullest_second=figures.fullest_second(self.record.arrivals_ns),
            fullest_window=self._fullest_window(),
            crowd=self.crowd.figures(last.at - first.at, self._rate(first.at, last.at)),
            charts=self.charts.figures(last.at - first.at),
            alerts=len(self.users.alerts),
            notifications=len(claims.inbox),
            expected_notifications=verdict.expected,
            repeated_webhooks=verdict.repeats,
            faults=verdict.faults,
            delay_p50_s=figures.percentile(verdict.delays_s, 50),
            delay_p99_s=figures.percentile(verdict.delays_s, 99),
            jumps=figures.delays(verdict.jump_delays_s),
            drops_in_new_markup=figures.delays(verdict.new_markup_delays_s),
            misbehaviours=dict(Counter(kind for kind, _ in self.record.misbehaviours)),
            ready_s=ready_s,
            cores=figures.cores_by_role(first, last),
            simulator_cores=figures.cores_by_role(
                self.simulator_samples[0], self.simulator_samples[-1]
            ),
            memory_peak_mb=figures.total_mb(peak),
            memory_at_peak_mb={role: held / figures.MB for role, held in peak.memory_bytes.items()},
            memory_trend_mb_a_minute=figures.trend_mb_a_minute(self.samples),
            deaths=self.chaos.deaths,
            server_output=self.server.output[-100_000:],
        )
