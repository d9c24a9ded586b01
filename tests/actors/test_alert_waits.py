"""Quiet days, pauses and further drops, through a real shard and matcher."""

import asyncio

import pytest
from msgspec.structs import replace

from actors.core.messages import Edit
from gateway.api.alerts.views import view_of
from lowtide.alerts.payload import payload
from lowtide.alerts.rules import Below
from sim.scenarios.faults.world.loop import at_once
from storage.ports import Commit
from storage.tables.alerts import ALERTS
from tests.actors.scene import DAY_S, HOUR_S, directed


async def watch(scene, further=False):
    scene.sell_at(8000)
    scene.start()
    scene.users.track(scene.article, [Below(7000, further=further)], {})
    await asyncio.sleep(10)


def the_alert(scene):
    (alert,) = scene.stored(ALERTS)
    return alert


def told(scene):
    return [each.about.value for each in sorted(scene.inbox(), key=lambda n: n.created_at)]


async def until_seen(scene, *prices):
    for cents in prices:
        scene.sell_at(cents)
        while scene.changes()[-1] != cents:
            await scene.let_pass(HOUR_S / 4)
        await asyncio.sleep(2)


async def pause(scene, paused):
    alert = the_alert(scene)
    scene.users.submit([Edit(alert.subject, alert.id, {"paused": paused})])
    await asyncio.sleep(10)


@directed
async def test_a_drop_that_outlasts_the_quiet_is_fetched_and_told(scene):
    await watch(scene)
    await until_seen(scene, 6800, 8000, 6800, 8000, 6900)
    assert told(scene) == [6800, 6800]
    view = view_of(the_alert(scene), scene.product())
    assert (view.state, view.target_cents, view.best_told_cents) == ("armed", 7000, 6800)
    assert view.quiet_until is not None
    await scene.let_pass(DAY_S, HOUR_S)
    assert told(scene) == [6800, 6800, 6900]


@directed
async def test_a_ladder_keeps_its_target_apart_from_its_rung(scene):
    await watch(scene, further=True)
    await until_seen(scene, 6900, 6000)
    await scene.let_pass(2 * DAY_S + 2 * HOUR_S, 2 * HOUR_S)
    assert told(scene) == [6900, 6000]
    view = view_of(the_alert(scene), scene.product())
    assert (view.target_cents, view.rung_cents) == (7000, 5700)
    assert {payload(each).target_cents for each in scene.inbox()} == {7000}


@pytest.mark.parametrize("stored_by_0_1_0", [False, True])
@pytest.mark.parametrize(("between", "due"), [(8000, [6400, 5800]), (6600, [6400])])
@directed
async def test_resuming_tells_a_drop_only_if_it_followed_a_recovery(
    scene, between, due, stored_by_0_1_0
):
    await watch(scene)
    await until_seen(scene, 6400)
    await pause(scene, True)
    if stored_by_0_1_0:  # which took all of a paused alert's triggers away
        at_once(scene.db.commit(Commit().put(ALERTS, replace(the_alert(scene), triggers=()))))
    await until_seen(scene, between, 5800)
    assert told(scene) == [6400]
    await pause(scene, False)
    assert told(scene) == due
