"""The Log port on Redis: a stream for each partition.

The entries of a stream are numbered 0-1, 0-2, 0-3 and so on, so a backlog is a subtraction.
There are no consumer groups, because a reader's position is committed with its work.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from lowtide.errors import UserError
from storage.adapters.logs import new_mark, place, to_entries
from storage.ports import Entry, Position, Unavailable

_DEADLINE_S = 3
_LOG = "lowtide:log:"
_IDENTITY = f"{_LOG}identity"

# Scripts, so that the log cannot be swapped between checking a position and using it.
_AT = """
local named = redis.call('XRANGE', KEYS[1], '0-' .. ARGV[1], '0-' .. ARGV[1])[1]
local at = named and named[2][2] == ARGV[2] and tonumber(ARGV[1]) or 0
local following = string.format('0-%d', at + 1)
"""
_READ = """
local found = redis.call('XRANGE', KEYS[1], following, '+', 'COUNT', ARGV[3])
return {redis.call('GET', KEYS[2]) or '', found or {}}
"""
_TRIM = "return at == 0 and 0 or redis.call('XTRIM', KEYS[1], 'MINID', following)"
_BACKLOG = """
if at == 0 then return redis.call('XLEN', KEYS[1]) end
return string.sub(redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1][1], 3) - at
"""
# The first line makes a full server refuse the whole script, before it has written anything.
_APPEND = """#!lua
redis.call('SET', KEYS[1], ARGV[1], 'NX')
for i = 2, #KEYS do
  redis.call('XADD', KEYS[i], '0-*', 'mark', ARGV[1], 'body', ARGV[i])
end
"""


@asynccontextmanager
async def _deadline() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_DEADLINE_S):
            yield
    except (RedisError, OSError) as error:
        raise Unavailable(f"Redis: {str(error) or 'no answer in time'}") from error


class RedisLog:
    def __init__(self, url: str) -> None:
        try:
            # It never retries, so nothing is appended or counted twice.
            self._redis = Redis.from_pool(BlockingConnectionPool.from_url(url))
        except ValueError as error:
            raise UserError(f"`log` is not a usable Redis URL: {error}") from None

    @classmethod
    async def open(cls, url: str) -> "RedisLog":
        log = cls(url)
        try:
            async with _deadline():
                version = (await log._redis.info("server"))["redis_version"]
            if int(str(version).partition(".")[0]) < 7:
                raise UserError(f"Redis {version} is too old: Lowtide needs version 7 or later")
        except BaseException:
            await log.close()
            raise
        return log

    async def append(self, bodies: Mapping[int, bytes]) -> None:
        keys = [_IDENTITY, *(f"{_LOG}{partition}" for partition in bodies)]
        async with _deadline():
            await self._redis.eval(_APPEND, len(keys), *keys, new_mark(), *bodies.values())

    async def _at(self, script: str, partition: int, position: Position | None, *more: int) -> Any:
        async with _deadline():
            return await self._redis.eval(
                _AT + script, 2, f"{_LOG}{partition}", _IDENTITY, *place(position), *more
            )

    async def read(self, partition: int, after: Position | None, limit: int) -> list[Entry]:
        identity, found = await self._at(_READ, partition, after, limit)
        rows = [(int(id[2:]), mark.decode(), body) for id, (_, mark, _, body) in found]
        return to_entries(identity.decode(), rows, after)

    async def trim(self, partition: int, through: Position) -> None:
        await self._at(_TRIM, partition, through)

    async def backlog(self, partition: int, after: Position | None) -> int:
        return int(await self._at(_BACKLOG, partition, after))

    async def clear(self) -> None:
        cursor = None
        while cursor != 0:
            async with _deadline():
                cursor, keys = await self._redis.scan(cursor or 0, match=f"{_LOG}*", count=10_000)
                if keys:
                    await self._redis.unlink(*keys)

    async def count(self, counter: str, amount: int, *, now: int, window: int) -> int:
        key = f"lowtide:rate:{window}:{now // window}:{counter}"
        async with _deadline(), self._redis.pipeline() as pipeline:
            pipeline.incrby(key, amount)
            pipeline.pexpire(key, 2 * window)  # longer, since gateways' clocks may disagree
            total, _ = await pipeline.execute()
        return int(total)

    async def close(self) -> None:
        await self._redis.aclose()
