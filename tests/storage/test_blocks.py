"""History in blocks gives the answers of a plain list of segments, whatever is done to it."""

from itertools import groupby, product
from random import Random
from types import SimpleNamespace
from typing import get_args

import msgspec
import pytest
from msgspec.structs import replace

from actors.core.roster import Roster
from actors.core.turn import Turn
from actors.rewinding.history import rewind_history
from actors.shard.archive import archive, remove, repack, revise
from actors.shard.packing import Packing
from actors.shard.products import corrections
from lowtide import history
from lowtide.history import Segment, Source, clip, coarsen, lowest, roll_up
from lowtide.money import VALUE_MAX
from lowtide.products import commands
from lowtide.reading.model import Availability
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Actors
from lowtide.times import DAY, HOUR, MINUTE
from sim.harness.rig import Rig
from storage import blocks
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.adapters.sqlite import SqliteDatabase
from storage.ports import Commit, Span
from storage.tables import history as tables
from storage.tables.history import BLOCKS, blocks_from, every_segment, read_history
from storage.tables.products import PRODUCTS

START = 1_800_000_000_000
SUBJECT = "001p1"
KINDS = list(product((None, *get_args(Availability)), get_args(Source), (False, True)))


def invent(random, after, count, pace, subject=SUBJECT):
    segments = []
    for _ in range(count):
        first = after + random.randint(1, pace)
        after = first + random.choice((0, random.randrange(pace)))
        value = random.choice((None, *[random.randrange(1, 90_000)] * 9))
        segments.append(Segment(subject, first, after, value, *random.choice(KINDS)))
    return segments


def as_format_1(segment):
    return BLOCKS.upgrade(msgspec.to_builtins(segment))


def plain_chart(closed, shown, since, rows_max):
    if sum(each.first_seen >= since for each in closed) < rows_max:
        return 0, clip([*closed, shown], since)
    days = [roll_up(list(day)) for _, day in groupby(closed, lambda s: s.first_seen // DAY)]
    days, days_a_row = clip(days, since), 1
    if len(days) >= rows_max:
        days_a_row = (shown.first_seen - days[0].first_seen) // DAY // (rows_max - 2) + 1
        days = coarsen(days, days_a_row)
    return days_a_row, clip([*days, shown], since)


class Pair:
    """One product's history, in the database and in a list."""

    def __init__(self, random):
        self.random, self.pace = random, random.choice((MINUTE, 3 * HOUR, 2 * DAY))
        self.db = MemoryDatabase()
        self.turn = Turn(self.db, START)
        self.product = commands.create(SUBJECT, "https://shop.example/1", Lane.NEW, 0)
        *self.closed, self.product.price.shown = self.invent(START, random.choice((1, 5, 60)))
        self.product.price.past_low = self.low()
        for segment in (*self.closed, *invent(random, START, 3, HOUR, "001p2")):
            self.turn.put(BLOCKS, as_format_1(segment))

    def invent(self, after, count):
        return invent(self.random, after, count, self.pace)

    def low(self):
        return lowest(each.buyable for each in self.closed)

    def some_time(self):
        near = self.random.choice([*self.closed, self.product.shown])
        return near.first_seen + self.random.choice((-1, 0, 1, self.random.randrange(self.pace)))

    async def commit(self):
        await self.db.commit(self.turn.commit)
        self.turn = Turn(self.db, START)

    async def change(self):
        price = self.product.price
        for segment in self.invent(price.shown.last_seen, self.random.randint(1, 20)):
            await archive(self.turn, price.shown)
            self.closed.append(price.shown)
            price.shown, price.past_low = segment, self.low()

    async def close_again(self):
        if self.closed and await self.turn.get(BLOCKS, tables.open_key(SUBJECT)):
            self.closed[-1] = replace(self.closed[-1], after_gap=self.random.random() < 0.5)
            await archive(self.turn, self.closed[-1])

    async def strike(self):
        place = self.random.randint(0, len(self.closed))
        if place < len(self.closed):
            start = self.closed.pop(place).first_seen
            after = self.closed[place : place + 1]
            self.closed[place : place + 1] = [replace(each, after_gap=True) for each in after]
            await corrections.strike(self.turn, self.product, start, None)
        elif self.closed:
            await corrections.strike(self.turn, self.product, self.product.shown.first_seen, None)
            assert self.product.shown == self.closed.pop()

    async def withdraw(self):
        if self.closed:
            assert await tables.last_segments(self.turn, SUBJECT, 8) == self.closed[-8:]
            self.product.price.shown = self.closed.pop()
            await remove(self.turn, self.product, [self.product.shown])

    async def forget(self):
        since, until = sorted((self.some_time(), self.some_time()))
        await corrections.forget(self.turn, self.product, since, until)
        self.closed = [
            each
            for each in self.closed
            if each.source in ("import", "feed") or not since <= each.first_seen < until
        ]

    async def put_in_front(self):
        first, count = [*self.closed, self.product.shown][0], self.random.randint(1, 30)
        earlier = self.invent(first.first_seen - 2 * count * self.pace - 1, count)
        await revise(self.turn, new=[*earlier, *self.closed[:1]])
        self.closed[:0] = earlier
        self.product.price.past_low = self.low()

    async def rewind(self):
        shown, now = self.product.shown, self.some_time()
        if self.closed and self.closed[0].last_seen < now < shown.last_seen:
            self.turn.now = now
            self.product.price.shown = await rewind_history(self.turn, shown, now)
            *self.closed, shown = history.rewind([*self.closed, shown], now, now)
            assert self.product.shown == shown

    async def pack(self):
        await self.commit()
        packing = Packing("shard-0", SimpleNamespace(db=self.db, roster=Roster(Actors(shards=1))))
        await packing.apply(self.turn, await packing.chores(START))

    async def compare(self, db):
        shown, at = self.product.shown, self.some_time()
        assert [s async for page in every_segment(db, shown) for s in page] == [*self.closed, shown]
        assert self.product.price.past_low == self.low()
        later = [each for each in self.closed if each.first_seen >= at]
        assert await tables.first_segment(db, SUBJECT, at) == next(iter(later), None)
        for since, rows_max in product((0, at), (4, 20, 1000)):
            days, rows = await read_history(db, shown, since, rows_max)
            expected_days, expected = plain_chart(self.closed, shown, since, rows_max)
            if days and rows[0].first_seen == since:  # no gap is drawn before a chart's start
                rows[0] = replace(rows[0], after_gap=expected[0].after_gap)
            assert (days, rows) == (expected_days, expected)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "SMALL", 3)
    monkeypatch.setattr(blocks, "LARGE", 12)


@pytest.mark.parametrize("seed", range(25))
async def test_blocks_equal_a_plain_list(seed, small_blocks):
    pair = Pair(random := Random(seed))
    steps = [pair.change, pair.change, pair.close_again, pair.strike, pair.withdraw, pair.forget]
    steps += [pair.put_in_front, pair.rewind, pair.pack]
    for _ in range(30):
        await random.choice(steps)()
        await pair.compare(pair.turn)
        if random.random() < 0.5:
            await pair.commit()
    await pair.commit()
    await pair.compare(pair.db)


@pytest.mark.parametrize("seed", range(20))
async def test_a_reader_gets_each_segment_once_while_the_shard_repacks(seed, small_blocks):
    random, db = Random(seed), MemoryDatabase()
    segments, commit = invent(random, START, 80, HOUR), Commit()
    for segment in segments:
        commit.put(BLOCKS, as_format_1(segment))
    await db.commit(commit)

    def after_repacking(read):
        async def interrupted(*args, **how):
            turn, stored = Turn(db, START), await db.scan(BLOCKS, Span(), limit=100)
            start = random.randrange(len(stored))
            repack(turn, stored[start : start + random.randint(1, 20)])
            await db.commit(turn.commit)
            return await read(*args, **how)

        return interrupted

    reader = SimpleNamespace(scan=after_repacking(db.scan), entries=after_repacking(db.entries))
    found = [each async for b in blocks_from(reader, SUBJECT, 0, 3) for each in b.segments()]
    assert found == segments


async def test_every_kind_of_segment_and_the_largest_numbers_are_stored(connect):
    db = await connect([BLOCKS])
    segments = [Segment(SUBJECT, n, n, VALUE_MAX - n, *kind) for n, kind in enumerate(KINDS * 2)]
    turn = Turn(db, START)
    for n, segment in enumerate(segments):
        segments[n] = replace(segment, first_seen=n << 50, last_seen=(n << 50) + n)
        await archive(turn, segments[n])
    await db.commit(turn.commit)
    assert [each async for b in blocks_from(db, SUBJECT, 0) for each in b.segments()] == segments


def test_the_stored_shape_of_a_block_stays():
    stored = (
        '{"subject":"s","first_seen":5,"latest":9,"count":2,"rows":"k5QFAQMAkmTAkgIp","open":true}'
    )
    assert msgspec.json.decode(stored, type=blocks.Block).segments() == [
        Segment("s", 5, 6, 100, "in_stock"),
        Segment("s", 9, 9, None, "out_of_stock", "list", after_gap=True),
    ]


@pytest.mark.parametrize("pace", [HOUR, 12 * HOUR, 7 * DAY])
async def test_a_change_takes_at_most_48_bytes_in_sqlite(pace, tmp_path):
    db = await SqliteDatabase.open(tmp_path / "db", [BLOCKS])
    histories = [invent(Random(n), START, 1000, pace, f"{n:03x}p{n:020}") for n in range(20)]
    for start in range(0, 1000, 25):
        turn = Turn(db, START)
        for segments in histories:
            for segment in segments[start : start + 25]:
                await archive(turn, segment)
        await db.commit(turn.commit)
    await db.close()
    assert (tmp_path / "db").stat().st_size <= 48 * 20 * 1000


async def test_a_long_misreading_is_forgotten_over_several_turns():
    db, turn = MemoryDatabase(), Turn(MemoryDatabase(), START)
    product = commands.create(SUBJECT, "https://shop.example/1", Lane.NEW, 0)
    for n in range(2500):
        await archive(turn, Segment(SUBJECT, START + n, START + n, 100 + n))
    await db.commit(turn.commit.put(PRODUCTS, product))
    await Rig(db, MemoryLog(), START + DAY).apply(
        [corrections.Forget(SUBJECT, START + 2, START * 2)]
    )
    assert [each.value for each in await tables.last_segments(db, SUBJECT, 5)] == [100, 101]
