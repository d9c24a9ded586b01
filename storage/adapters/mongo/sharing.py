"""Lets gets that come together share one round trip, as a gateway's many requests do."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from storage.adapters.mongo.documents import Document
from storage.adapters.outliving import outliving

_KEYS_MAX = 5000

Found = dict[str, Document]


class SharedGets:
    """For one table. A caller joins only a query not yet sent, so nothing is stale."""

    def __init__(self, fetch: Callable[[list[str]], Awaitable[Found]]) -> None:
        self._fetch = fetch
        self._lock = asyncio.Lock()
        self._next: tuple[set[str], asyncio.Future[Found]] | None = None

    async def get(self, keys: Iterable[str]) -> Found:
        if self._next is None or len(self._next[0]) > _KEYS_MAX:
            wanted: set[str] = set()
            self._next = wanted, outliving(self._query(wanted))
        wanted, query = self._next
        wanted.update(keys)
        return await asyncio.shield(query)

    async def _query(self, wanted: set[str]) -> Found:
        async with self._lock:
            if self._next is not None and self._next[0] is wanted:
                self._next = None
            return await self._fetch(list(wanted))
