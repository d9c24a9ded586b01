"""Two small aids for loops that sleep until there is work."""

import asyncio
import heapq
from contextlib import suppress
from typing import Generic, TypeVar

K = TypeVar("K", bound=str | tuple[str, ...])


class Wakeup:
    """An event that is cleared whenever a wait for it ends."""

    def __init__(self) -> None:
        self._event = asyncio.Event()

    def set(self) -> None:
        self._event.set()

    async def wait(self, timeout_s: float) -> None:
        if not self._event.is_set():
            with suppress(TimeoutError):
                async with asyncio.timeout(max(timeout_s, 0.001)):
                    await self._event.wait()
        self._event.clear()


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
