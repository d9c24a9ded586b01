"""Races, each run in just the order that does harm."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from actors.budget.protocol import DueOrders, Order, Room
from actors.core.appending import append
from actors.core.messages import Check, Fed, Outcome
from actors.core.owner import Owner
from actors.core.roster import BUDGET
from actors.fetcher.fetcher import Fetcher
from actors.shard.dispatcher import Dispatcher
from actors.shard.shard import Shard
from lowtide.alerts.rules import Below, Follow, Low
from lowtide.observations import Observation
from lowtide.products import commands
from lowtide.scheduling.lanes import Lane
from storage.ports import Commit, Conflict, Unavailable
from storage.tables.alerts import INTERESTS, Interest
from storage.tables.products import PRODUCTS
from tests.actors.scene import directed


@directed
async def test_a_job_granted_in_a_reply_that_nobody_hears_is_given_out_again(scene):
    scene.start()
    budget, unheard = scene.actor(BUDGET), []
    exchange = budget.exchange

    async def twice(report):
        grants = await exchange(report)
        if not unheard and any(job.order for job in grants.jobs):
            unheard.extend(grants.jobs)
            return await exchange(report)
        return grants

    budget.exchange = twice
    scene.users.track(scene.article, [Follow()], {})
    await asyncio.sleep(150)
    assert unheard
    assert scene.changes() == [scene.article.usual]


@directed
async def test_a_product_that_changes_lane_while_it_is_being_ordered_is_ordered_there(scene):
    db, lanes = scene.db, []
    product = commands.create(scene.article.subject, scene.article.url, Lane.NEW, 0)
    await db.commit(Commit().put(PRODUCTS, product))

    class OvertakenReads:
        scan, entries, entries_each = db.scan, db.entries, db.entries_each

        async def get(self, table, keys):
            found = await db.get(table, keys)
            if product.schedule.lane is Lane.NEW:
                product.schedule.lane = Lane.PRIORITY
                await db.commit(Commit().put(PRODUCTS, product))
                dispatcher.committed([product])
            return found

    class ForgetfulBudget:
        async def call(self, name, method, offer):
            lanes.extend(lane for (_, lane), orders in offer.orders.items() if orders)
            return Room(1, dict.fromkeys(offer.orders, 10), {})

    context = replace(scene.world.gateway, db=OvertakenReads(), peers=ForgetfulBudget())
    dispatcher = Dispatcher("shard-0", context)
    await dispatcher.reload(epoch=1)
    running = asyncio.create_task(dispatcher.run())
    await asyncio.sleep(100)
    running.cancel()
    assert lanes == [Lane.PRIORITY] * 2  # at once, and again after the deadline


@directed
async def test_an_older_page_under_a_higher_order_number_is_not_believed(scene):
    gateway, subject = scene.world.gateway, scene.article.subject
    scene.start("shard-0", "matcher-0")
    scene.users.track(scene.article, [Below(9000)], {})
    await asyncio.sleep(5)

    # Both orders are out. The second reaches the shop while the sale is still on, and is slow.
    async def fetched(order, cents, era):
        seen = Observation(cents, "USD", "in_stock", support=2)
        outcome = Outcome(subject, order, gateway.clock.now(), seen, era)
        await append(gateway.log, gateway.roster, gateway.peers, [outcome])
        await asyncio.sleep(5)

    await fetched(1, 10_000, era=8)
    await fetched(2, 8500, era=7)
    assert scene.changes() == [10_000]
    assert scene.inbox() == []
    assert scene.product().schedule.lane is Lane.PRIORITY


@directed
async def test_orders_that_were_out_together_but_fetched_in_turn_both_count(scene):
    gateway, subject = scene.world.gateway, scene.article.subject
    scene.start("shard-0", "matcher-0")
    scene.users.track(scene.article, [Below(9000)], {})
    for order, cents in ((1, 10_000), (2, 8500)):
        await asyncio.sleep(5)
        seen = Observation(cents, "USD", "in_stock", support=2)
        outcome = Outcome(subject, order, gateway.clock.now(), seen, fetch_generation=7)
        await append(gateway.log, gateway.roster, gateway.peers, [outcome])
    await asyncio.sleep(5)
    assert scene.changes() == [10_000, 8500]


@directed
async def test_an_order_made_before_the_last_outcome_was_taken_is_read_in_full(scene):
    """Or its page could match the reading before that one, and a return to that price be lost."""
    scene.start()
    scene.users.track(scene.article, [Follow()], {})
    await asyncio.sleep(30)
    product, usual = scene.product(), scene.article.usual
    for later, cents in ((1, usual * 9 // 10), (2, usual)):
        scene.sell_at(cents)
        last, known = product.schedule.order, product.verification.validators
        order = Order(product.id, last + later, product.url, later, known, after=last)
        offer = DueOrders("shard-0", {(product.host, Lane.PRIORITY): [order]})
        await scene.world.gateway.peers.call(BUDGET, "offer", offer)
        await asyncio.sleep(5)
    assert scene.changes() == [usual, usual * 9 // 10, usual]
    assert scene.product().schedule.order == last + 2


@directed
async def test_a_low_counts_the_prices_that_came_in_the_same_turn(scene):
    gateway, subject = scene.world.gateway, scene.article.subject
    scene.start("shard-0", "matcher-0")
    scene.users.track(scene.article, [Follow()], {})

    async def feed(*prices):
        await asyncio.sleep(5)
        rows = [
            Fed(subject, at, Observation(cents, "USD", "in_stock"))
            for at, cents in enumerate(prices, gateway.clock.now() - 100)
        ]
        await append(gateway.log, gateway.roster, gateway.peers, rows)
        await asyncio.sleep(5)

    await feed(10_000)
    scene.users.track(scene.article, [Low(days=30)], {})
    await feed(8000, 9900, 9000)
    assert [each.about.value for each in scene.inbox()] == [8000]


@directed
async def test_a_doubtful_commit_cannot_land_behind_the_reload(scene):
    db, on_its_way = scene.db, []

    class Doubtful:
        doubted = False

        def __getattr__(self, name):
            return getattr(db, name)

        async def commit(self, commit):
            if INTERESTS in commit.writes and not self.doubted:
                self.doubted = True
                on_its_way.append(commit)
                raise Unavailable("no answer came")
            await db.commit(commit)

    class Remembering(Owner):
        accepts = Check

        async def reload(self):
            self.subjects = [interest.subject for interest in scene.stored(INTERESTS)]
            with suppress(IndexError, Conflict):
                await db.commit(on_its_way.pop())

        async def apply(self, turn, messages):
            for message in messages:
                turn.put(INTERESTS, Interest(message.subject))
            turn.then(lambda: self.subjects.extend(message.subject for message in messages))

    owner = Remembering("shard-0", replace(scene.world.gateway, db=Doubtful()))
    scene.users.submit([Check(scene.article.subject)])
    running = asyncio.create_task(owner.run())
    await asyncio.sleep(30)
    running.cancel()
    assert owner.context.db.doubted
    assert owner.subjects == [each.subject for each in scene.stored(INTERESTS)]
    assert owner.subjects == [scene.article.subject]


@directed
async def test_a_shard_orders_nothing_before_it_has_its_epoch(scene, monkeypatch):
    """Such an order's outcome is too old to count, and the budget drops the next as a repeat."""

    def slowed(method, seconds):
        async def slow(*arguments):
            await asyncio.sleep(seconds)
            return await method(*arguments)

        return slow

    monkeypatch.setattr(Shard, "_hold_epoch", slowed(Shard._hold_epoch, 3))
    monkeypatch.setattr(Fetcher, "observe", slowed(Fetcher.observe, 5))
    product = commands.create(scene.article.subject, scene.article.url, Lane.NEW, 0)
    product.schedule.order = 100  # as if an earlier shard had tried
    await scene.db.commit(Commit().put(PRODUCTS, product))
    scene.start()
    await asyncio.sleep(20)
    assert scene.product().confirmed is not None
