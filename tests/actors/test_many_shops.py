"""Thousands of shops and users, measured in database reads and on a virtual clock."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from actors.budget.budget import Budget
from actors.budget.protocol import DueOrders, Order, Report
from actors.core.appending import append
from actors.core.context import Context
from actors.core.messages import Add, Check, Control, Deliver, Outcome
from actors.core.roster import BUDGET
from actors.core.turn import Turn
from actors.core.web import Response
from actors.fetcher.fetcher import Fetcher
from actors.notifier.notifier import Notifier
from actors.runtime.in_process import InProcess
from actors.shard.lanes import LaneReader
from actors.shard.shard import Shard
from gateway.api.channels.news import Known, wait_for_news
from gateway.api.operation import STOPPING
from gateway.server.figures import gather_status, shop_counts
from gateway.server.service import Service
from lowtide.alerts.notification import Notice, Notification
from lowtide.delivery.channels import Channel, Webhook
from lowtide.ids import product_id
from lowtide.observations import Observation
from lowtide.products import commands
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.scheduling.shop_state import Controls, RobotsFile, ShopState
from lowtide.times import DAY, HOUR, SECOND
from sim.scenarios.faults.world.loop import Process, VirtualLoop, at_once
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit, Span
from storage.queries import DueKeys
from storage.tables.accounts import CHANNELS
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.products import PRODUCTS, PRODUCTS_BY_WAKE, SHOP_COUNTS
from storage.tables.shops import CONTROLS, ROBOTS, SHOPS
from tests.actors.test_domains import Hosts, listed
from tests.support.counting import CountingDatabase


class World(Hosts):
    def __init__(self, settings=""):
        super().__init__(settings)
        self.db, self._loop, self.peers = CountingDatabase(), VirtualLoop(), InProcess(self)
        self.context = Context(self.settings, self.db, MemoryLog(), self.peers, self, self)

    def play(self, story, *names):
        cast = {BUDGET: Budget, "shard-0": Shard, "fetcher-0": Fetcher}

        async def main():
            async with self.peers.hosting(list(names or cast), lambda n: cast[n](n, self.context)):
                await story

        self._loop.play(main(), Process("world"))

    async def send(self, messages):
        await append(self.context.log, self.context.roster, self.peers, messages)

    def store(self, urls, lane, since):
        commit = Commit()
        for url in urls:
            product = commands.create(product_id(url), url, lane, since)
            product.schedule.tier = Lane.TRACKED
            commit.put(PRODUCTS, product)
            commit.put(SHOP_COUNTS, ShopCounts(product.host, "shard-0", {"tracked": 1}))
            origin = f"https://{product.host}"
            commit.put(ROBOTS, RobotsFile(product.host, origin, self.now() + HOUR, ""))
        at_once(self.db.commit(commit))


def links(count):
    return [f"https://shop{n}.example/p" for n in range(count)]


def test_a_list_of_links_at_idle_shops_is_read_all_at_once():
    world, urls = World(), links(300)

    async def story():
        now = world.now()
        await world.send([Add(product_id(u), u, now + n * SECOND) for n, u in enumerate(urls)])
        await asyncio.sleep(5)

    world.play(story())
    assert {each.url for each in world.requests} >= set(urls)


class SlowShops(World):
    async def get(self, url, headers, gate, *, bytes_max, turn):
        await super().get(url, headers, gate, bytes_max=bytes_max, turn=turn)
        await asyncio.sleep(1)
        return Response(404, {}, b"")


@pytest.mark.slow
def test_a_priority_fetch_overtakes_thousands_of_overdue_shops_just_after_a_start():
    world, url = SlowShops(), "https://quiet.example/wanted"
    world.store(links(4000), Lane.TRACKED, world.now() - DAY)
    world.store(["https://quiet.example/p"], Lane.TRACKED, world.now())

    async def story():
        await asyncio.sleep(0.9)
        await world.send([Add(product_id(url), url, 0), Check(product_id(url), urgent=True)])
        await asyncio.sleep(1.2)

    world.play(story())
    assert url in {each.url for each in world.requests}
    assert len(world.requests) < 3000
    assert world.db.reads.total() < 200


def test_a_start_at_thousands_of_idle_shops_takes_few_reads():
    world = World()
    world.store(links(2000), Lane.TRACKED, world.now())
    world.play(asyncio.sleep(3), "shard-0")
    assert world.db.reads["products"] < 15


def reads_for_outcomes(urls):
    world = World()
    world.store(urls, Lane.NEW, world.now())
    shard, counted = Shard("shard-0", world.context), []
    for order, cents in ((1, 1000), (2, 1000), (3, 950)):
        world._now_s += 3600
        seen = Observation(cents, "USD", "in_stock", support=2)
        turn = Turn(world.db, world.now())
        world.db.reads.clear()
        at_once(shard.apply(turn, [Outcome(product_id(u), order, turn.now, seen) for u in urls]))
        counted.append(world.db.reads.total())
        at_once(world.db.commit(turn.commit))
    assert {each.confirmed.cents for each in turn.commit.writes[PRODUCTS].values()} == {950}
    return counted


def test_outcomes_cost_as_few_reads_at_many_shops_as_one_outcome_does():
    assert reads_for_outcomes(links(200)) == reads_for_outcomes(links(1))


def test_the_budget_loads_shops_together_and_reads_all_of_them_only_at_its_start():
    world = World()
    commit = Commit()
    for n in range(500):
        commit.put(SHOPS, ShopState(f"shop{n}.example", leased=True))
    at_once(world.db.commit(commit))
    budget = Budget(BUDGET, world.context)
    at_once(budget.reload())
    at_once(budget.chores(world.now()))
    assert world.db.reads.total() < 10

    # A commit that happened, though the budget was told that it failed.
    turn, paused = Turn(world.db, world.now()), Controls("shop7.example", paused=True)
    at_once(budget.apply(turn, [Control("000", paused)]))
    at_once(world.db.commit(turn.commit))
    world.db.rows.clear()
    at_once(budget.reload())
    assert +world.db.rows == {CONTROLS.name: 1}
    assert budget.budget_for(world.settings.shop_at("shop7.example")).shop.paused


@pytest.mark.slow
def test_more_than_a_thousand_hosts_of_one_domain_all_get_a_turn_before_any_gets_a_third():
    world = World(listed("main", "mall.example", 100))
    urls = [f"https://s{n}.mall.example/p" for n in range(1500)]
    world.store(urls, Lane.NEW, 0)
    served = Counter()

    async def story():
        await asyncio.sleep(0.01)
        orders = {
            (url.split("/")[2], Lane.NEW): [Order(f"{url}{n}", n, url, 0) for n in range(4)]
            for url in urls
        }
        await world.peers.call(BUDGET, "offer", DueOrders("shard-0", orders))
        report = Report("fetcher", room=1000)
        while world.monotonic_s() < 19:
            grants = await world.peers.call(BUDGET, "exchange", report)
            served.update(job.shop for job in grants.jobs)
            used = [(job.shop, job.token.number, job.token.not_before_s) for job in grants.jobs]
            report = replace(report, receipt=grants.receipt, used=used)
            await asyncio.sleep(0.1)

    world.play(story(), BUDGET)
    assert len(served) == len(urls)
    assert max(served.values()) <= 2


class WalkedEntries(MemoryDatabase):
    """Counts every entry that a scan passes, whoever owns it."""

    walked = 0

    async def entries(self, order, span, **how):
        found = await super().entries(order, span, **how)
        passed = span.before(found[-1]) if len(found) == how["limit"] else span
        self.walked += len(await super().entries(order, passed, limit=10**6))
        return found

    async def entries_each(self, order, ranges, **how):
        return [await self.entries(order, span, limit=limit, **how) for span, limit in ranges]


def waiting(id, at):
    product = commands.create(id, f"https://shop.example/{id}", Lane.RETRY, at)
    product.schedule.wake_at = at
    return product


async def test_a_stalled_shards_entries_are_passed_once_and_none_of_its_own_is_missed():
    db, own, commit = WalkedEntries(), Span("000", "200"), Commit()
    for n in range(200):
        commit.put(PRODUCTS, waiting(f"300p{n}", 10 * n + 1))
    await db.commit(commit.put(PRODUCTS, waiting("100p1", 1000)))
    lanes, wakes, key = (
        LaneReader(db, own),
        DueKeys(PRODUCTS_BY_WAKE, own),
        ("shop.example", "retry"),
    )

    async def found():
        places = (await lanes.read({key: 5}))[key]
        return [each.product for each in places], await wakes.read(db, 5000, 1)

    assert await found() == (["100p1"], ["100p1"])
    db.walked = 0
    assert await found() == (["100p1"], ["100p1"])
    assert db.walked < 5

    commit = Commit().put(PRODUCTS, waiting("100p0", 5)).put(PRODUCTS, waiting("100p2", 4000))
    wakes.will_commit(commit)
    await db.commit(commit)
    lanes.placed(*key, 5)
    lanes.placed(*key, 4000)
    assert await found() == (["100p0", "100p1", "100p2"], ["100p0"])


def reads_for_deliveries(users):
    world, commit, messages = World(), Commit(), []
    for n in range(users):
        user = f"001u{n}"
        hook = Webhook("https://hook.example/", "whsec_c2VjcmV0")
        commit.put(CHANNELS, Channel(f"{user}-c", user, 0, hook, digest=bool(n % 2)))
        commit.put(NOTIFICATIONS, Notification(f"n{n}", user, world.now(), Notice("A", "B")))
        messages.append(Deliver(user, f"n{n}", ()))
    at_once(world.db.commit(commit))
    notifier, turn, given = Notifier("notifier-0", world.context), Turn(world.db, world.now()), []
    notifier._scheduler._senders.give = lambda queue, channel, pending: given.extend(pending)
    at_once(notifier.apply(turn, messages))
    at_once(world.db.commit(turn.commit))
    turn.take_effect()
    at_once(notifier.after_turn())
    assert len(given) == users // 2  # the others wait for their digest
    return world.db.reads.total()


def test_deliveries_to_many_users_cost_as_few_reads_as_to_two():
    assert reads_for_deliveries(200) == reads_for_deliveries(2)


async def test_open_inboxes_share_one_small_read_and_see_news(monkeypatch):
    monkeypatch.setattr("gateway.server.service._GLANCE_S", 0)
    world, commit, users = World(), Commit(), [f"001u{n}" for n in range(20)]
    for user in users:
        for n in range(100):
            commit.put(NOTIFICATIONS, Notification(f"{user}-{n}", user, n, Notice("A", "B")))
    await world.db.commit(commit)
    service = Service(world.settings, (world.db, MemoryLog()), None, "")
    request = SimpleNamespace(app={STOPPING: asyncio.Event()}, transport=True)
    calls = [
        SimpleNamespace(service=service, user=SimpleNamespace(id=u), request=request) for u in users
    ]
    marks = [(await wait_for_news(call, Known())).mark for call in calls]
    world.db.rows.clear()
    world.db.reads.clear()
    tabs = [
        asyncio.create_task(wait_for_news(c, Known(m))) for c, m in zip(calls, marks, strict=True)
    ]
    await asyncio.sleep(0)
    await world.db.commit(
        Commit().put(NOTIFICATIONS, Notification("new", users[0], 500, Notice("A", "B")))
    )
    assert (await tabs[0]).times_ms[0] == 500
    assert not tabs[1].done()
    assert [(await tab).mark for tab in tabs[1:]] == marks[1:]
    assert world.db.reads.total() <= 2 * len(users) + 40
    assert world.db.rows.total() < 400 * len(users)  # 4,000 each if every look read a hundred


async def test_status_is_paged_and_costs_the_same_reads_at_any_number_of_shops():
    world = World(listed("main", "shop0.example", 1))
    world.store([*links(700), "https://www.shop0.example/p"], Lane.TRACKED, world.now())
    peers = SimpleNamespace(dashboard_url=None)
    service = Service(world.settings, (world.db, MemoryLog()), peers, "")
    actors = [
        await Shard(name, world.context).health()
        for name in service.roster.names("shard", "matcher", "notifier")
    ]
    first = await gather_status(service, actors, limit=500)
    assert world.db.reads.total() < 20
    rest = await gather_status(service, actors, first.next, 500)
    assert (len(first.shops), len(rest.shops), rest.next) == (500, 200, None)
    shops = {each.shop: each for each in first.shops + rest.shops}
    assert (len(shops), shops["main"].products[Lane.TRACKED]) == (700, 2)
    assert all(Lane.TRACKED in each.oldest_price_s for each in shops.values())

    world.db.rows.clear()
    assert await shop_counts(service, ["shop5.example"]) == {"shop5.example": {"tracked": 1}}
    assert world.db.rows.total() == 2
