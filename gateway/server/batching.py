"""Lets requests that arrive together share one trip to storage."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Generic, TypeVar

from storage.adapters.outliving import outliving

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """Works on one batch at a time. The work always begins after each of its items was given."""

    def __init__(self, work: Callable[[list[T]], Awaitable[R]], gather_s: float = 0) -> None:
        self.waiting: list[T] = []
        self._work, self._gather_s = work, gather_s
        self._next: asyncio.Future[R] | None = None
        self._turn = asyncio.Lock()

    def join(self, items: Iterable[T]) -> Awaitable[R]:
        """The result for the whole batch, which goes on even if this caller is cancelled."""
        self.waiting += items
        if self._next is None:
            self._next = outliving(self._run())
        return asyncio.shield(self._next)

    async def _run(self) -> R:
        await asyncio.sleep(self._gather_s)
        async with self._turn:
            items, self.waiting, self._next = self.waiting, [], None
            return await self._work(items)
