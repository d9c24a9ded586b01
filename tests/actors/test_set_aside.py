"""Work that fails holds up nothing else, and is not lost."""

import asyncio
from itertools import pairwise

import msgspec
import pytest

from actors.core.inputs.set_aside import replay
from actors.core.messages import Add, Control, Edit
from actors.core.roster import Roster
from actors.matcher import commands
from actors.matcher.backlog import Backlog
from actors.poller.poller import Poller
from lowtide.alerts.rules import Below
from lowtide.ids import product_id
from lowtide.scheduling.shop_state import Controls
from lowtide.settings import Actors, parse
from storage.adapters.memory import MemoryDatabase
from storage.ports import Commit, Span
from storage.stores import open_stores
from storage.tables.alerts import ALERTS
from storage.tables.owners import HAND_OFFS, SET_ASIDE, HandOff, SetAside
from storage.tables.products import PRODUCTS
from storage.tables.shops import POLLS
from tests.actors.scene import HOUR_S, directed
from tests.actors.test_long_runs import track
from tests.support.fixtures import lowtide, settings_for, until


def adds(count):
    urls = [f"https://busy.example/new/{n}" for n in range(count)]
    return [Add(product_id(url), url, 0) for url in urls]


async def restart(scene, name):
    scene.world.cluster.crash(scene.world.cluster.current[name])
    await asyncio.sleep(10)


def broken(*_):
    raise RuntimeError("a fault")


@directed
async def test_a_chore_that_fails_is_tried_ever_less_often_until_it_works(scene, monkeypatch):
    tries_s = []
    with monkeypatch.context() as patch:
        patch.setattr(
            Poller, "_reconcile", lambda *_: broken(tries_s.append(round(scene.stage.loop.now_s)))
        )
        scene.start("budget-0")
        scene.users.submit([Control("000", Controls("busy", feed="https://busy.example/feed"))])
        await asyncio.sleep(200)
        (reason,) = (await scene.actor("budget-0").health()).failing_chores
        assert "Reconcile" in reason and "a fault" in reason
    waits_s = [after - before for before, after in pairwise(sorted(set(tries_s)))]
    assert len(waits_s) < 10 and 59 <= waits_s[-1] <= 62

    await asyncio.sleep(65)
    assert [state.poll.kind for state in scene.stored(POLLS)] == ["feed"]
    assert (await scene.actor("budget-0").health()).failing_chores == []
    assert scene.stored(SET_ASIDE) == []


@pytest.mark.parametrize("way", ["log", "hand-off"])
@directed
async def test_a_message_that_cannot_be_decoded_is_set_aside_alone(scene, way):
    messages = adds(499)
    messages.insert(250, {"type": "FromALaterRelease", "subject": "000"})
    parcel = msgspec.json.encode(messages)
    if way == "log":
        await scene.world.gateway.log.append({0: parcel})
    else:
        await scene.db.commit(
            Commit().put(HAND_OFFS, HandOff("shard-0", "a", "0", parcel.decode()))
        )
    scene.start("shard-0")
    await asyncio.sleep(3)
    assert len(scene.stored(PRODUCTS)) == 499
    await restart(scene, "shard-0")
    (aside,) = scene.stored(SET_ASIDE)
    assert msgspec.json.decode(aside.input) == [messages[250]]
    assert "FromALaterRelease" in aside.reason


@directed
async def test_what_was_set_aside_is_replayed_in_order_after_a_restart(scene, monkeypatch):
    await track(scene, Below(1))
    (alert,) = scene.stored(ALERTS)
    with monkeypatch.context() as patch:
        patch.setattr(commands, "change", broken)
        scene.users.submit([Edit(alert.subject, alert.id, {"note": str(n)}) for n in range(12)])
        await asyncio.sleep(5)
    assert len(scene.stored(SET_ASIDE)) == 12
    await restart(scene, "matcher-0")
    assert scene.stored(ALERTS)[0].options.note == "11"
    assert scene.stored(SET_ASIDE) == []


@directed
async def test_messages_that_fail_only_together_stall_nothing(scene, monkeypatch):
    await track(scene, Below(1))
    (alert,) = scene.stored(ALERTS)
    change = commands.change

    async def once_a_turn(book, command):
        assert not book.staged
        await change(book, command)

    monkeypatch.setattr(commands, "change", once_a_turn)
    scene.users.submit([Edit(alert.subject, alert.id, {"note": note}) for note in "ab"])
    await asyncio.sleep(5)
    assert (scene.stored(ALERTS)[0].options.note, len(scene.stored(SET_ASIDE))) == ("a", 1)


@pytest.mark.parametrize("lasts", [True, False])
@directed
async def test_a_replayed_drop_is_told_only_if_it_still_stands(scene, monkeypatch, lasts):
    usual, admit = scene.article.usual, Backlog.admit
    await track(scene, Below(usual - 1))
    with monkeypatch.context() as patch:
        patch.setattr(Backlog, "admit", lambda *given: broken() if given[2] else admit(*given))
        scene.sell_at(usual - 1)
        await scene.let_pass(HOUR_S, step_s=HOUR_S / 4)
    assert len(scene.stored(SET_ASIDE)) == 1
    if not lasts:
        scene.sell_at(usual)
        await scene.let_pass(HOUR_S, step_s=HOUR_S / 4)
    await restart(scene, "matcher-0")
    assert (len(scene.inbox()), scene.stored(SET_ASIDE)) == (lasts, [])


async def test_a_replay_finds_the_owners_of_another_layout():
    db, roster, messages = MemoryDatabase(), Roster(Actors(shards=2)), adds(20)
    parcel = msgspec.json.encode(messages).decode()
    await db.commit(Commit().put(SET_ASIDE, SetAside("0a", "shard-7", 0, "unknown", parcel)))
    assert [await replay(db, roster), await replay(db, roster)] == [1, 0]
    handed = {
        (message["subject"], each.receiver)
        for each in await db.scan(HAND_OFFS, Span(), limit=10)
        for message in msgspec.json.decode(each.messages)
    }
    assert handed == {(each.subject, roster.owner("shard", each.subject)) for each in messages}


async def test_an_admin_lists_replays_and_discards(server, shop):
    url = shop.sell("/kettle", "80.00")
    parcel = msgspec.json.encode([Add(product_id(url), url, 0)]).decode()
    commit = Commit().put(SET_ASIDE, SetAside("0a", "shard-0", 0, "a fault", parcel))
    commit.put(SET_ASIDE, SetAside("0b", "shard-0", 0, "damaged", "\x1b[2J not JSON"))
    async with open_stores(parse(settings_for(shop)), server.data) as stores:
        await stores.db.commit(commit)
    ada = await server.admin.new_user("ada")
    assert (await ada.call("POST", "/set-aside/replay"))[0] == 403
    first = await server.admin.get("/set-aside?limit=1")
    second = await server.admin.get(f"/set-aside?limit=1&cursor={first['next']}")
    assert [page["set-aside"][0]["replayable"] for page in (first, second)] == [False, True]

    assert "handed back: 1." in (await lowtide("set-aside", "replay", server=server)).out

    async def fetched():
        return any(seen.path == "/kettle" for seen in shop.seen)

    await until(fetched)
    listed = (await lowtide("set-aside", server=server)).out
    assert "damaged" in listed and "a fault" not in listed and "\x1b" not in listed
    assert (await lowtide("set-aside", "discard", "0b", server=server)).status == 0
    assert (await server.admin.call("DELETE", "/set-aside/0b"))[0] == 404
    assert (await server.admin.get("/status"))["set_aside"] == 0
