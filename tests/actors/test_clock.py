"""A clock runs ahead and is corrected, while Lowtide runs or while it is off."""

import asyncio
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.core.messages import Control
from actors.rewinding import sweep, tables
from lowtide import history
from lowtide.alerts.rules import Below, Follow
from lowtide.history import Segment
from lowtide.scheduling.allowance import Allowance
from lowtide.scheduling.backoff import Backoff
from lowtide.scheduling.shop_state import Controls, ShopState
from lowtide.times import DAY, HOUR, MINUTE
from sim.scenarios.faults.model.events import Received, Requested
from sim.scenarios.faults.world.stage import SkewedClock
from storage.ports import Commit
from storage.tables.alerts import ALERTS
from storage.tables.owners import OWNERS
from storage.tables.shops import POLLS, SHOPS
from tests.actors.scene import HOUR_S, directed
from tests.actors.test_long_runs import track

either_way = pytest.mark.parametrize("restart", [False, True])


class WrongClock:
    ahead = 365 * DAY

    def __init__(self, monkeypatch):
        true = SkewedClock.now
        monkeypatch.setattr(SkewedClock, "now", lambda clock: true(clock) + self.ahead)

    async def correct(self, scene, restart):
        """Returns the time since the scene began, in seconds."""
        for process in list(scene.world.cluster.current.values()) if restart else ():
            scene.world.cluster.crash(process)
        self.ahead, at_s = 0, scene.stage.loop.now_s
        await asyncio.sleep(20)
        return at_s


@pytest.fixture
def clock(monkeypatch):
    return WrongClock(monkeypatch)


def now(scene):
    return scene.world.gateway.clock.now()


def requests(scene, after_s):
    return [each.path for at_s, each in scene.told(Requested) if at_s > after_s]


async def sell(scene, *prices):
    for cents in prices:
        scene.sell_at(cents)
        await scene.let_pass(HOUR_S, step_s=HOUR_S / 4)


@either_way
@directed
async def test_fetching_goes_on_and_a_drop_is_delivered(scene, clock, restart):
    usual = scene.article.usual
    await track(scene, Below(usual - 1))
    scene.sell_at(usual - 1)
    at_s = await clock.correct(scene, restart)
    assert [each.about.value for each in scene.inbox()] == [usual - 1]
    assert scene.told(Received)
    assert "/robots.txt" in requests(scene, at_s)
    assert not any([(await scene.actor(name).health()).problem for name in scene.world.names])


@pytest.mark.parametrize("ahead", [365 * DAY, 10 * MINUTE])
@directed
async def test_no_alert_fires_on_a_price_from_before_the_correction(scene, clock, ahead):
    clock.ahead, usual = ahead, scene.article.usual
    await track(scene, Follow())
    scene.users.submit([Control("000", Controls("busy", paused=True))])
    scene.sell_at(usual + 500)
    await scene.let_pass(11 * 60)  # the true time overtakes the nearer stamp
    await clock.correct(scene, restart=False)
    scene.users.track(scene.article, [Below(usual)], {})
    await asyncio.sleep(15)
    assert scene.inbox() == []


@directed
async def test_health_fails_until_the_times_are_right_even_across_a_crash(
    scene, clock, monkeypatch
):
    await track(scene, Follow())
    with monkeypatch.context() as patch:
        rewind = sweep.Sweep.stage_page

        async def slow(self, turn):
            await asyncio.sleep(5)
            return await rewind(self, turn)

        patch.setattr(sweep.Sweep, "stage_page", slow)
        clock.ahead = 0
        await asyncio.sleep(9)
        assert "clock went back 365 days" in (await scene.actor("shard-0").health()).problem
    await clock.correct(scene, restart=True)
    assert (await scene.actor("shard-0").health()).problem is None
    assert now(scene) - MINUTE < scene.product().confirmed.at <= now(scene)


@directed
async def test_times_that_an_earlier_release_stored_ahead_are_found(scene, clock):
    await track(scene, Follow())
    for process in scene.world.cluster.current.values():
        scene.world.cluster.crash(process)
    commit = Commit()
    for epoch_record in scene.stored(OWNERS):
        commit.put(OWNERS, replace(epoch_record, latest=None))
    await scene.db.commit(commit)
    await clock.correct(scene, restart=False)
    assert now(scene) - MINUTE < scene.product().confirmed.at <= now(scene)


@directed
async def test_history_keeps_its_prices_in_order_and_leaves_the_future(scene, clock, monkeypatch):
    monkeypatch.setitem(tables.STEPS, "shard", [s._replace(page=1) for s in tables.STEPS["shard"]])
    usual, clock.ahead = scene.article.usual, 0
    await track(scene, Below(usual - 500))
    clock.ahead = 365 * DAY
    await sell(scene, usual - 1, usual - 2)
    await clock.correct(scene, restart=False)
    await sell(scene, usual - 3)

    segments = [*scene.closed_segments(), scene.product().shown]
    assert list(dict.fromkeys(each.value for each in segments)) == [usual - n for n in range(4)]
    times = [time for each in segments for time in (each.first_seen, each.last_seen)]
    assert times == sorted(times) and times[-1] <= now(scene)


@either_way
@directed
async def test_a_cooldown_ends_in_its_own_time(scene, clock, restart):
    usual = scene.article.usual
    await track(scene, Below(usual), cooldown=6 * HOUR)
    await sell(scene, usual * 6 // 5, usual - 1)
    await clock.correct(scene, restart)
    assert scene.inbox()[0].created_at <= now(scene)
    await scene.let_pass(5 * HOUR_S, step_s=HOUR_S)
    assert len(scene.inbox()) == 1
    await scene.let_pass(2 * HOUR_S, step_s=HOUR_S / 2)
    assert len(scene.inbox()) == 2


@either_way
@directed
async def test_a_ladders_wait_ends_in_its_own_time(scene, clock, restart):
    usual = scene.article.usual
    await track(scene, Below(usual, further=True), cooldown=6 * HOUR)
    await sell(scene, usual * 4 // 5)
    await clock.correct(scene, restart)
    await scene.let_pass(5 * HOUR_S, step_s=HOUR_S)
    assert len(scene.inbox()) == 1
    await scene.let_pass(2 * HOUR_S, step_s=HOUR_S / 2)
    assert len(scene.inbox()) == 2


@either_way
@directed
async def test_a_quiet_day_ends_in_its_own_time(scene, clock, restart):
    usual = scene.article.usual
    await track(scene, Below(usual))
    await sell(scene, *[usual * 6 // 5, usual] * 2)
    await clock.correct(scene, restart)
    await scene.let_pass(23 * HOUR_S, step_s=HOUR_S)
    assert len(scene.inbox()) == 2
    await scene.let_pass(2 * HOUR_S, step_s=HOUR_S / 2)
    assert len(scene.inbox()) == 3


@directed
async def test_an_alert_that_expired_early_is_started_again(scene, clock):
    clock.ahead = 0
    await track(scene, Below(1), expires_at=now(scene) + 30 * DAY)
    clock.ahead = 365 * DAY
    await asyncio.sleep(10)
    assert scene.stored(ALERTS)[0].state == "expired"
    await clock.correct(scene, restart=False)
    assert scene.stored(ALERTS)[0].state == "armed"


@directed
async def test_a_held_drop_gets_its_second_look(scene, clock):
    half = scene.article.usual // 2
    await track(scene, Below(half))
    scene.sell_at(half)
    while scene.product().hold is None:
        await scene.let_pass(30)
    await clock.correct(scene, restart=False)
    assert scene.inbox() == []
    await asyncio.sleep(70)
    assert [each.about.value for each in scene.inbox()] == [half]


@either_way
@directed
async def test_polls_go_on(scene, clock, restart):
    scene.start()
    scene.users.submit([Control("000", Controls("busy", feed="https://busy.example/feed.csv"))])
    await asyncio.sleep(15)
    at_s = await clock.correct(scene, restart)
    assert "/feed.csv" in requests(scene, at_s)
    assert scene.stored(POLLS)[0].polled_at <= now(scene)


@either_way
@directed
async def test_a_back_off_is_served_once_and_then_ends(scene, clock, restart):
    backoff = Backoff().pushed_back(now(scene), 10, retry_after=2 * MINUTE)
    await scene.db.commit(Commit().put(SHOPS, ShopState("busy", backoff)))
    scene.start()
    scene.users.track(scene.article, [Follow()], {})
    await asyncio.sleep(5)
    await clock.correct(scene, restart)
    await asyncio.sleep(90)
    assert requests(scene, 0) == []
    await asyncio.sleep(40)
    assert scene.product().confirmed is not None
    assert scene.stored(SHOPS)[0].backoff.until < now(scene)


def test_an_allowance_comes_back():
    allowance = Allowance()
    assert allowance.take(DAY, per_second=1, burst=2)
    assert [allowance.take(at, per_second=1, burst=2) for at in (0, 1100)] == [False, True]


@given(st.lists(st.integers(1, 10**6), min_size=2, max_size=20, unique=True), st.data())
def test_rewound_segments_never_overlap(times, data):
    times.sort()
    segments = [Segment("p", *pair, 1) for pair in zip(times[::2], times[1::2], strict=False)]
    now = data.draw(st.integers(0, segments[-1].last_seen))
    moved = history.rewind(segments, now, now - 5)
    assert all(each.first_seen <= each.last_seen <= now + len(segments) for each in moved)
    assert all(a.last_seen < b.first_seen for a, b in pairwise(moved))
