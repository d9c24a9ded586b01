"""Two small aids for loops that sleep until there is work."""

import asyncio
import heapq
from typing import Generic, TypeVar

K = TypeVar("K", bound=str | tuple[str, ...])


class Wakeup:
    """An event that is cleared whenever a wait for it ends."""

    def __init__(self) -> None:
        self._is_set = False
        self._waiters: list[asyncio.Future[None]] = []

    def set(self) -> None:
        self._is_set = True
        for waiter in self._waiters:
            _release(waiter)

    def clear(self) -> None:
        self._is_set = False

    async def wait(self, timeout_s: float) -> None:
        # Most waits run out, which `asyncio.timeout` does by a cancellation and two exceptions.
        if not self._is_set:
            loop = asyncio.get_running_loop()
            self._waiters.append(waiter := loop.create_future())
            timer = loop.call_later(max(timeout_s, 0.001), _release, waiter)
            try:
                await waiter
            finally:
                timer.cancel()
                self._waiters.remove(waiter)
        self.clear()


def _release(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


class Agenda(Generic[K]):
    """The earliest time at which each key is due."""

    def __init__(self) -> None:
        self._times: dict[K, float] = {}
        self._heap: list[tuple[float, K]] = []

    def add(self, key: K, time: float) -> None:
        if time < self._times.get(key, float("inf")):
            self._times[key] = time
            heapq.heappush(self._heap, (time, key))
            if len(self._heap) > 2 * len(self._times) + 64:
                self._heap = sorted((time, key) for key, time in self._times.items())

    def first(self) -> float:
        while self._heap and self._times.get(self._heap[0][1]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else float("inf")

    def take(self, now: float, limit: int) -> list[K]:
        due: list[K] = []
        while len(due) < limit and self.first() <= now:
            due.append(heapq.heappop(self._heap)[1])
            del self._times[due[-1]]
        return due
