"""The Log port's contract, on every adapter."""

import asyncio
import sqlite3
from contextlib import closing
from copy import deepcopy

import pytest

from storage.adapters.memory import MemoryLog
from storage.adapters.sqlite import SqliteLog
from storage.stores import LOG_FILE


async def bodies(log, after=None, partition=0):
    found = [entry.body for entry in await log.read(partition, after, 100)]
    assert await log.backlog(partition, after) == len(found)
    return found


async def append(log, *bodies):
    """Returns the position of the last."""
    for body in bodies:
        await log.append({0: body})
    return (await log.read(0, None, 100))[-1].position


@pytest.fixture
def take_copy(log, tmp_path, request):
    """Copies the log behind its back, and returns what puts that copy in its place."""

    def take_copy():
        if isinstance(log, MemoryLog):
            contents = deepcopy(log.contents)
            return lambda: setattr(log, "contents", contents)
        if isinstance(log, SqliteLog):
            copy_sqlite(tmp_path / LOG_FILE, tmp_path / "copy")
            return lambda: copy_sqlite(tmp_path / "copy", tmp_path / LOG_FILE)
        from redis import Redis

        with Redis.from_url(request.getfixturevalue("redis_server").url) as redis:
            dumps = {key: redis.dump(key) for key in redis.scan_iter()}
        return lambda: [redis.restore(key, 0, dump, replace=True) for key, dump in dumps.items()]

    return take_copy


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as left, closing(sqlite3.connect(target)) as right:
        left.backup(right)


async def test_partitions_are_read_in_order_from_a_position(log):
    assert await bodies(log) == []
    await log.append({})
    for n in range(12):
        await log.append({0: b"\x00\xff%d" % n, 7: b""})
    first = await log.read(0, None, 9)
    assert [entry.body for entry in first] == [b"\x00\xff%d" % n for n in range(9)]
    assert await bodies(log, first[-1].position) == [b"\x00\xff%d" % n for n in (9, 10, 11)]
    assert await bodies(log, partition=7) == [b""] * 12
    assert await log.read(0, None, 0) == []


async def test_trimming_stops_at_the_position_and_in_its_partition(log, caplog):
    await log.append({1: b"other"})
    early = await append(log, b"a")
    position = await append(log, b"b")
    last = await append(log, b"c")
    for _ in range(2):
        await log.trim(0, position)
        assert (
            await bodies(log) == await bodies(log, position) == await bodies(log, early) == [b"c"]
        )
    assert await bodies(log, last) == []
    await log.trim(0, last)
    assert await append(log, b"d") not in (early, position, last)
    assert await bodies(log, last) == [b"d"]
    assert await bodies(log, partition=1) == [b"other"]
    assert not caplog.records


async def test_a_wiped_log_is_read_from_its_start(log, caplog):
    old = await append(log, b"a", b"b")
    await log.clear()
    assert await bodies(log, old) == []
    new = await append(log, b"c", b"d", b"e")
    assert new.log != old.log
    await log.trim(0, old)
    assert await bodies(log, old) == [b"c", b"d", b"e"]
    assert "wiped or restored" in caplog.text


async def test_an_older_copy_that_grew_past_the_position_skips_nothing(log, take_copy, caplog):
    await append(log, b"a")
    put_back = take_copy()
    committed = await append(log, b"b", b"c")
    await log.trim(0, committed)

    put_back()
    await append(log, b"x", b"y", b"z")
    await log.trim(0, committed)
    assert await bodies(log, committed) == [b"a", b"x", b"y", b"z"]
    assert committed not in [entry.position for entry in await log.read(0, None, 100)]
    assert "wiped or restored" in caplog.text


async def test_rate_counters(log):
    async def count(name, amount, now, window=60_000):
        return await log.count(name, amount, now=now, window=window)

    assert [await count("a", 2, 0), await count("a", 3, 59_999)] == [2, 5]
    assert [await count("b", 1, 0), await count("a", 1, 0, window=90_000)] == [1, 1]
    totals = await asyncio.gather(*(count("a", 1, 60_000) for _ in range(150)))
    assert sorted(totals) == list(range(1, 151))
