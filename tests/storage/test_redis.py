import os
import signal

import pytest
from redis.asyncio import Redis

from lowtide.errors import UserError
from storage.adapters.redis import RedisLog
from storage.ports import Unavailable


@pytest.fixture
async def log(redis_server, stack):
    await redis_server.wipe()
    log = await RedisLog.open(redis_server.url)
    stack.push_async_callback(log.close)
    return log


async def test_entries_and_positions_survive_a_kill(log, redis_server):
    for body in (b"a", b"b", b"c"):
        await log.append({0: body})
    a, b, c = await log.read(0, None, 10)
    await log.trim(0, a.position)
    await redis_server.kill()
    try:
        for call in (
            log.append({0: b"lost"}),
            log.read(0, None, 1),
            log.count("x", 1, now=0, window=1000),
            RedisLog.open(redis_server.url),
        ):
            with pytest.raises(Unavailable):
                await call
    finally:
        await redis_server.start()
    assert await log.read(0, b.position, 10) == [c]
    assert await log.read(0, None, 10) == [b, c]


async def test_a_frozen_server_is_unavailable_and_its_late_reply_misleads_nobody(log, redis_server):
    await log.append({0: b"a", 1: b"b"})
    os.kill(redis_server.pid, signal.SIGSTOP)
    try:
        with pytest.raises(Unavailable):
            await log.read(0, None, 1)
    finally:
        os.kill(redis_server.pid, signal.SIGCONT)
    assert [entry.body for entry in await log.read(1, None, 1)] == [b"b"]


async def test_a_full_server_refuses_appends_but_can_be_drained(log, redis_server):
    await log.append({0: b"a"})
    async with Redis.from_url(redis_server.url) as redis:
        await redis.config_set("maxmemory", 1)
        try:
            with pytest.raises(Unavailable, match="maxmemory"):
                await log.append({0: b"b"})
            (entry,) = await log.read(0, None, 10)
            await log.trim(0, entry.position)
            assert await log.backlog(0, None) == 0
        finally:
            await redis.config_set("maxmemory", 0)


async def test_counters_expire_and_clearing_spares_other_keys(log, redis_server):
    await log.append({0: b"a"})
    await log.count("x", 1, now=0, window=60_000)
    async with Redis.from_url(redis_server.url) as redis:
        await redis.set("theirs", 1)
        await log.clear()
        counter, theirs = sorted(await redis.keys())
        assert theirs == b"theirs"
        assert 0 < await redis.pttl(counter) <= 120_000


async def test_a_malformed_url_is_a_mistake():
    with pytest.raises(UserError, match="`log`"):
        await RedisLog.open("redis://127.0.0.1:port/0")
