"""Rules on change and on selling out, waits, intervals and the crowd, on the virtual clock."""

import asyncio
from decimal import Decimal

import pytest

from actors.core.messages import Check, Control, Edit, Reported
from actors.core.web import Response
from gateway.server import sessions
from gateway.server.accounts import add_user
from gateway.server.service import Service
from lowtide.alerts.payload import payload
from lowtide.alerts.rules import Below, Move, SoldOut
from lowtide.crowd.trust import Trust
from lowtide.ids import subject_id
from lowtide.scheduling.shop_state import Controls
from lowtide.times import HOUR, MINUTE
from sim.scenarios.faults.model.events import PriceAndStock
from sim.scenarios.faults.world.loop import at_once
from storage.ports import Commit
from storage.stores import Stores
from storage.tables.products import TRUST
from tests.actors.scene import DAY_S, HOUR_S, directed
from tests.actors.test_alert_waits import the_alert, told


async def watch(scene, rule, **options):
    scene.sell_at(8000)
    scene.start()
    scene.users.track(scene.article, [rule], options)
    await asyncio.sleep(10)


async def check(scene, *prices):
    for cents in prices:
        scene.site.change(scene.article, PriceAndStock(cents or 8000, in_stock=bool(cents)))
        scene.users.submit([Check(scene.product().id)])
        await asyncio.sleep(5)


def messages(scene):
    return [payload(each).message for each in sorted(scene.inbox(), key=lambda n: n.created_at)]


@directed
async def test_a_ladder_waits_a_full_day_between_rungs(scene):
    await watch(scene, Below(7000, further=True))
    await check(scene, 6900, 6500)
    await scene.let_pass(DAY_S - HOUR_S, HOUR_S)
    await scene.let_pass(HOUR_S - 60)
    assert told(scene) == [6900]
    await asyncio.sleep(70)
    assert told(scene) == [6900, 6500]


@directed
async def test_a_drop_that_stands_when_a_cooldown_ends_is_told_then(scene):
    await watch(scene, Below(7000), cooldown=6 * HOUR)
    await check(scene, 6900, 8000, 6800)
    await scene.let_pass(5 * HOUR_S, HOUR_S)
    await scene.let_pass(HOUR_S - 60)
    assert (told(scene), the_alert(scene).state) == ([6900], "cooling")
    await asyncio.sleep(70)
    assert told(scene) == [6900, 6800]


@directed
async def test_small_drops_add_up_from_the_last_peak(scene):
    await watch(scene, Move("down", Decimal(5)))
    await check(scene, 8400, 8200, 7980, None, 7900, 7500)
    assert told(scene) == [7980, 7500]
    assert "has dropped to $79.80 at busy (was $84.00)" in messages(scene)[0]


@directed
async def test_each_selling_out_is_told_once(scene):
    await watch(scene, SoldOut())
    await check(scene, 7900, None, None, 8000, None)
    assert ["is sold out at busy." in each for each in messages(scene)] == [True, True]


@pytest.mark.parametrize(("floor", "soon"), [("5m", True), ("20m", False)])
@directed
async def test_an_alerts_interval_holds_as_far_as_the_admin_allows(scene, floor, soon):
    scene.users.submit([Control("000", Controls("busy", min_alert_interval=floor))])
    await watch(scene, Below(7000), interval=6 * MINUTE)
    scene.sell_at(6900)
    await scene.let_pass(340)
    assert told(scene) == []
    await asyncio.sleep(30)
    assert told(scene) == ([6900] if soon else [])
    alert = the_alert(scene)
    scene.users.submit([Edit(alert.subject, alert.id, {"interval": None})])
    await asyncio.sleep(5)
    assert scene.product().schedule.pace is None


@directed
async def test_only_those_who_ask_hear_of_a_price_that_the_crowd_agrees_on(scene):
    installs = [subject_id("x", name) for name in "abcd"]
    for install, score in zip(installs, (100, 100, 0, 100), strict=True):
        at_once(scene.db.commit(Commit().put(TRUST, Trust(install, score))))

    async def report(install, network, cents=6500):
        now = scene.users.gateway.clock.now()
        said = Reported(scene.product().id, install, None, network, now, now, cents, "USD")
        await scene.users.log([said])
        await asyncio.sleep(5)

    await watch(scene, Below(7000), unconfirmed=True)
    scene.users.track(scene.article, [Below(7100)], {})
    answer, scene.site.answer = scene.site.answer, lambda *_: Response(403, {}, b"")
    await check(scene, 8000)
    await report(installs[0], "home")
    await report(installs[1], "home")
    await report(installs[2], "work")
    assert told(scene) == []
    for _ in range(2):
        await report(installs[3], "work")
    (notification,) = map(payload, scene.inbox())
    assert (notification.cents, notification.target_cents) == (6500, 7000)
    assert notification.unconfirmed and notification.message.startswith("Unconfirmed: ")

    scene.site.answer = answer  # the crowd was wrong, and that must not cost the next drop
    await scene.let_pass(2 * HOUR_S, HOUR_S / 2)
    await check(scene, 6900)
    assert told(scene) == [6500, 6900, 6900]


@directed
async def test_a_sign_in_link_lasts_a_day_and_a_session_ninety(scene):
    gateway = scene.users.gateway
    service = Service(
        gateway.settings, Stores(scene.db, gateway.log), gateway.peers, "http://a.test"
    )
    service.clock, commit = gateway.clock, Commit()
    user = add_user(commit, "ada", gateway.clock.now())
    await scene.db.commit(commit)
    used, late = [(await sessions.sign_in_link(service, user)).partition("=")[2] for _ in range(2)]
    await asyncio.sleep(DAY_S - 60)
    session = await sessions.trade_link(service, used)
    await asyncio.sleep(120)
    assert await sessions.trade_link(service, late) is None
    await asyncio.sleep(90 * DAY_S - 180)
    assert (await sessions.caller_with_ticket(service, session)).user == user
    await asyncio.sleep(120)
    assert await sessions.caller_with_ticket(service, session) is None


@directed
async def test_a_shorter_interval_applies_to_products_that_are_resting(scene):
    await watch(scene, Below(7000))
    scene.sell_at(6900)
    await scene.let_pass(120)
    scene.users.submit([Control("000", Controls("busy", min_interval="1m"))])
    await asyncio.sleep(10)
    assert told(scene) == [6900]
