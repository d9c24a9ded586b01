"""What takes hours or days to show, with the settings that a user has."""

import asyncio
from decimal import Decimal
from itertools import pairwise

import pytest
from msgspec.structs import replace

from actors.core.messages import Edit, Rearm
from actors.fetcher import reading
from lowtide.accounts import User
from lowtide.alerts.rules import Below, Follow, Low
from lowtide.times import HOUR
from sim.scenarios.faults.model.events import Received, Requested
from storage.ports import Commit
from storage.tables.accounts import USERS
from storage.tables.alerts import ALERTS
from storage.tables.owners import HAND_OFFS, SET_ASIDE, HandOff
from storage.tables.shops import BREAKERS
from tests.actors.scene import DAY_S, HOUR_S, directed


async def track(scene, *rules, **options):
    scene.start()
    scene.users.track(scene.article, rules, options)
    await asyncio.sleep(15)
    assert scene.product().confirmed.cents == scene.article.usual


@directed
async def test_a_webhook_that_is_down_for_26_hours_gets_its_notification_once(scene):
    for channel in scene.users.channels:
        scene.stage.begin_outage("receiver down", channel.id, 26 * HOUR_S)
    await track(scene, Below(scene.article.usual))
    (notification,) = scene.inbox()
    await scene.let_pass(28 * HOUR_S, step_s=600)

    received = scene.told(Received)
    assert {each.notification for _, each in received} == {notification.id}
    assert len(received) == len({each.channel for _, each in received})
    assert all(26 * HOUR_S < at_s < 26.5 * HOUR_S for at_s, _ in received)


@directed
async def test_each_watcher_is_told_once_that_a_product_has_been_unreadable_for_days(scene):
    await track(scene, *[Below(1)] * 8)
    watchers = sorted({alert.user for alert in scene.stored(ALERTS)})
    scene.site.withdraw(scene.article)
    await scene.let_pass(2.75 * DAY_S, step_s=3 * HOUR_S)
    assert scene.inbox() == []

    await scene.let_pass(4 * DAY_S, step_s=6 * HOUR_S)
    assert sorted(each.user for each in scene.inbox()) == watchers
    assert all("cannot be read" in each.about.title for each in scene.inbox())

    for name in ("shard-0", "matcher-0"):
        scene.world.cluster.crash(scene.world.cluster.current[name])
    await asyncio.sleep(5)
    await scene.let_pass(20 * DAY_S, step_s=DAY_S)
    assert len(scene.inbox()) == len(watchers)
    assert {alert.state for alert in scene.stored(ALERTS)} == {"armed"}


@directed
async def test_a_dead_page_is_tried_ever_less_often_but_never_given_up(scene):
    await track(scene, Follow())
    scene.site.withdraw(scene.article)
    await scene.let_pass(DAY_S, step_s=HOUR_S)
    await scene.let_pass(30 * DAY_S, step_s=12 * HOUR_S)

    tries_s = [at_s for at_s, request in scene.told(Requested) if request.status == 404]
    waits_s = [after - before for before, after in pairwise(tries_s)]
    assert len(tries_s) < 16
    assert waits_s[0] < 2 * HOUR_S
    assert all(6.9 * DAY_S < wait_s < 8.1 * DAY_S for wait_s in waits_s[-2:])
    assert scene.changes() == [scene.article.usual]  # never taken for sold out


@pytest.mark.parametrize(("intervals", "gap"), [(2.9, False), (3.1, True)])
@directed
async def test_a_silence_of_over_three_promised_intervals_is_a_gap(scene, intervals, gap):
    await track(scene, Follow())
    await scene.let_pass(HOUR_S, step_s=HOUR_S / 4)
    before = scene.product()
    assert before.price.promised in (2 * HOUR, 24 * HOUR)
    since_s = (scene.world.gateway.clock.now() - before.shown.last_seen) / 1000
    await scene.let_pass(intervals * before.price.promised / 1000 - since_s)
    await asyncio.sleep(15)

    shown = scene.product().shown
    assert shown.last_seen > before.shown.last_seen
    assert (shown.after_gap, shown.value) == (gap, before.shown.value)
    assert scene.closed_segments() == ([before.shown] if gap else [])


@directed
async def test_poisoned_messages_are_set_aside_and_stall_nothing(scene):
    await track(scene, Below(scene.article.usual - 1))
    (alert,) = scene.stored(ALERTS)
    await scene.world.gateway.log.append({0: b"\xff not JSON"})
    await scene.db.commit(Commit().put(HAND_OFFS, HandOff("matcher-0", "a", "0", '[{"type":1}]')))
    edits = [{"cooldown": "soon"}, {"note": "beside the poison"}]
    scene.users.submit([Edit(alert.subject, alert.id, options) for options in edits])
    scene.sell_at(scene.article.usual - 1)
    await scene.let_pass(HOUR_S, step_s=HOUR_S / 4)

    aside = scene.stored(SET_ASIDE)
    assert sorted(each.owner for each in aside) == ["matcher-0", "matcher-0", "shard-0"]
    assert all(each.reason for each in aside)
    assert [each.note for each in scene.inbox()] == ["beside the poison"]
    assert scene.told(Received)
    assert scene.stored(HAND_OFFS) == []


@pytest.mark.parametrize(("signals", "share"), [(1, "0.8"), (1, "0.1"), (2, "0.5")])
@directed
async def test_a_reader_that_shifts_a_shops_prices_trips_its_breaker(
    scene, monkeypatch, signals, share
):
    admin = User(scene.users.channels[0].user, "admin", 0, admin=True)
    await scene.db.commit(Commit().put(USERS, admin))
    scene.start()
    for article in scene.articles:
        article.product.signals = signals
        scene.users.track(article, [Below(article.usual - 1)], {})
    await asyncio.sleep(15)
    prices, extract = scene.changes(), reading.extract
    assert len(prices) == len(scene.articles)

    def misread(*arguments, **options):
        found = extract(*arguments, **options)
        return replace(found, price=found.price * Decimal(share))

    monkeypatch.setattr(reading, "extract", misread)
    monkeypatch.setattr(
        reading, "reader_key", lambda hints, key=reading.reader_key: "9" + key(hints)
    )
    monkeypatch.setattr("lowtide.observations.READER_VERSION", "next")
    await scene.let_pass(HOUR_S, step_s=60)
    await scene.let_pass(2 * DAY_S, step_s=2 * HOUR_S)

    assert [breaker.shop for breaker in scene.stored(BREAKERS) if breaker.reason] == ["busy"]
    assert scene.changes() == prices
    titles = [each.about.title for each in scene.inbox()]
    asked = [title for title in titles if title.startswith("Is the price of")]
    assert (len(asked), {*titles} - {*asked}) == (len(prices), {"The breaker for busy has tripped"})


@pytest.mark.parametrize("cause", ["cooldown", "re-arm"])
@directed
async def test_a_low_that_still_holds_fires_though_its_price_had_to_be_fetched(scene, cause):
    usual = scene.article.usual
    await track(scene, Low(), cooldown=12 * HOUR)
    for percent in (90, 100, 85):
        scene.sell_at(usual * percent // 100)
        await scene.let_pass(HOUR_S, step_s=HOUR_S / 4)
    (alert,) = scene.stored(ALERTS)
    assert (alert.state, len(scene.inbox())) == ("cooling", 1)

    if cause == "re-arm":
        scene.stage.later(HOUR_S - 60, scene.users.submit, [Rearm(alert.subject, alert.id, 1)])
    await scene.let_pass(HOUR_S if cause == "re-arm" else 12 * HOUR_S)
    await asyncio.sleep(15)
    assert [each.about.value for each in scene.inbox()] == [usual * 90 // 100, usual * 85 // 100]
