"""Changing the number of shards and notifiers between runs."""

import asyncio
import json
from collections import defaultdict

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.core.inputs.inbox import Inbox
from actors.core.messages import Add, Check, Deliver, Rearm, hand_offs
from actors.core.roster import Roster, number_of, role_of
from actors.layout import arrange, is_arranged
from lowtide.ids import product_id
from lowtide.settings import Actors
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit, Conflict, Span, Unavailable, sortable
from storage.tables.owners import HAND_OFFS, OWNERS, HandOff, OwnerEpoch
from tests.support.fixtures import fetched_again, inbox_of, settings_for, shown

SUBJECTS = [product_id(f"https://shop.example/{number}") for number in range(12)]

counts = st.builds(Actors, shards=st.integers(1, 5), notifiers=st.integers(1, 3))


class Interrupted:
    """A database that gives out after some commits, the last of which may have happened."""

    def __init__(self, db, commits, reply_lost):
        self.db, self.commits, self.reply_lost = db, commits, reply_lost

    def __getattr__(self, name):
        return getattr(self.db, name)

    async def commit(self, commit):
        await asyncio.sleep(0)
        self.commits -= 1
        if self.commits >= 0 or self.reply_lost:
            await self.db.commit(commit)
        if self.commits < 0:
            raise Unavailable("interrupted")


class World:
    """Posts numbered messages, and takes them as the owners would."""

    def __init__(self):
        self.db, self.log = MemoryDatabase(), MemoryLog()
        self.sent = defaultdict(list)
        self.number = 0

    async def post(self, actors, rounds):
        roster = Roster(actors)
        for _ in range(rounds):
            self.number += 1
            commit, logged = Commit(), defaultdict(list)
            for subject in SUBJECTS:
                sender = roster.owner("shard", subject)
                messages = [Rearm(subject, "a", self.number), Deliver(subject, f"{self.number}")]
                for hand_off in hand_offs(messages, roster, sender, f"{self.number:04}{subject}"):
                    commit.put(HAND_OFFS, hand_off)
                logged[roster.partition(subject)].append(add := Add(subject, "u", self.number))
                for message in (*messages, add):
                    self.sent[message.role, subject].append(message)
            await self.db.commit(commit)
            await self.log.append({p: msgspec.json.encode(each) for p, each in logged.items()})

    async def take_all(self, actors):
        roster, taken = Roster(actors), defaultdict(list)
        for name in roster.names("shard", "matcher", "notifier"):
            partition = number_of(name) if role_of(name) == "shard" else None
            inbox = Inbox(name, Add | Rearm | Deliver, self.db, self.log, partition)
            position, more = (await self.db.get(OWNERS, [name]))[name].position, True
            while more:
                intake = await inbox.take(position)
                position, more, commit = intake.position, intake.more, Commit()
                for key in intake.hand_offs:
                    commit.delete(HAND_OFFS, key)
                await self.db.commit(commit)
                for message in intake.messages:
                    assert roster.owner(message.role, message.subject) == name
                    taken[message.role, message.subject].append(message)
        assert not await self.db.scan(HAND_OFFS, Span(), limit=1)
        return taken


@settings(max_examples=25)
@given(st.lists(st.tuples(counts, st.integers(0, 30), st.booleans()), max_size=4), counts, counts)
def test_every_message_reaches_its_new_owner_once_and_in_order(attempts, first, last):
    async def run():
        world = World()
        await arrange(world.db, world.log, first)
        await world.post(first, 70)  # more than an inbox takes in one turn
        for actors, commits, reply_lost in attempts:
            try:
                await arrange(Interrupted(world.db, commits, reply_lost), world.log, actors)
            except Unavailable:
                continue
            await world.post(actors, 2)
        gateways = [Interrupted(world.db, 10**6, False) for _ in range(2)]
        await asyncio.gather(*(arrange(db, world.log, last) for db in gateways))
        assert await is_arranged(world.db, last)
        await world.post(last, 2)
        assert await world.take_all(last) == world.sent

    asyncio.run(run())


async def test_old_owners_are_fenced_and_new_shards_outnumber_them():
    world = World()
    await arrange(world.db, world.log, Actors(shards=3))
    busy = OwnerEpoch("shard-2", epoch=41, version=900)
    await world.db.commit(Commit().put(OWNERS, busy))
    for actors in (Actors(shards=1), Actors(shards=5)):
        before = await world.db.scan(OWNERS, Span(), limit=100)
        await arrange(world.db, world.log, actors)
        shards = await world.db.get(OWNERS, Roster(actors).names("shard"))
        assert len(shards) == actors.shards
        assert min(t.epoch for t in shards.values()) > max(t.epoch for t in before)
        for old in before:
            with pytest.raises(Conflict):
                await world.db.commit(Commit().swap(OWNERS, old.name, old.version, old))


async def test_input_that_cannot_be_addressed_is_kept():
    world = World()
    await arrange(world.db, world.log, Actors(shards=2))
    odd = {
        "shard-1": "not json",
        "matcher-1": json.dumps([{"type": "Unknown", "subject": "zzz"}, {"subject": "fff"}, 7]),
        "budget-0": msgspec.json.encode([Check("shop.example")]).decode(),
    }
    commit = Commit()
    for receiver, messages in odd.items():
        commit.put(HAND_OFFS, HandOff(receiver, "gateway", sortable(1), messages))
    await world.db.commit(commit)
    await arrange(world.db, world.log, Actors(shards=3))
    kept = await world.db.scan(HAND_OFFS, Span(), limit=10)
    assert {h.receiver: h.messages.replace(" ", "") for h in kept} == {
        f"{role_of(receiver)}-0": messages.replace(" ", "") for receiver, messages in odd.items()
    }


async def test_alerts_fire_once_a_drop_while_the_counts_change(start, shop):
    def split(shards, notifiers):
        return settings_for(shop, top=f"[actors]\nshards = {shards}\nnotifiers = {notifiers}")

    async def move_to(cents):
        for path in paths:
            shop.sell(path, f"{cents // 100}.00")
        for alert in alerts:
            await shown(server.admin, alert["product_id"], cents)

    server = await start(split(1, 1))
    paths = [f"/kettle-{number}" for number in range(8)]
    alerts = [
        await server.admin.post(
            "/alerts", {"product_url": shop.sell(path, "80.00"), "target_cents": 6500}
        )
        for path in paths
    ]
    await server.restart()  # the only shard's epoch now exceeds a newcomer's
    for shards, notifiers, cents in ((4, 2, 6000), (2, 3, 8000), (3, 1, 6100)):
        server.settings = split(shards, notifiers)
        await server.restart()
        await move_to(cents)
    await fetched_again(shop, paths[0])
    fired = sorted((n["alert_id"], n["cents"]) for n in await inbox_of(server.admin, 16))
    assert fired == sorted((a["alert_id"], cents) for a in alerts for cents in (6000, 6100))
