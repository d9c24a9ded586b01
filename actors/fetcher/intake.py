"""Keeps a fetcher from taking jobs faster than it reads their pages.

Pages that have arrived wait in line, still packed, and are read one at a time. The longer the line,
the fewer jobs are taken. Requests to slow shops are not in it, and may be many.
"""

import asyncio
from collections.abc import Callable
from math import ceil
from typing import TypeVar

from actors.core.context import Clock

T = TypeVar("T")

ROUND_JOBS_MAX = 64

_PAUSE_S = 0.1
_PAUSE_AFTER_FULL_ROUND_S = 0.05
_LATE_S_MAX = 0.15
_LONG_LINE = 24
_LONG_LINE_PAUSES = (0.05,) * 4


class Intake:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._line, self._reading = asyncio.Lock(), asyncio.Lock()
        self._unread = 0
        self._late_s = _LATE_S_MAX

    @property
    def room(self) -> int:
        """How many jobs the next round may bring. Other work that holds up the loop counts too."""
        return max(ceil(ROUND_JOBS_MAX * (_LATE_S_MAX / self._late_s)) - self._unread, 0)

    async def pause(self, taken: int) -> None:
        """Waits until the next round."""
        pause_s = _PAUSE_AFTER_FULL_ROUND_S if taken >= ROUND_JOBS_MAX else _PAUSE_S
        due_s = self._clock.monotonic_s() + pause_s
        await asyncio.sleep(pause_s)
        self._late_s = max(self._clock.monotonic_s() - due_s, _LATE_S_MAX)
        await self.catch_up()

    async def catch_up(self) -> None:
        """Waits a little while the line is long: fewer and larger batches leave more CPU for it."""
        for pause_s in _LONG_LINE_PAUSES:
            if self._unread > _LONG_LINE:
                await asyncio.sleep(pause_s)

    async def turn(self) -> None:
        """Waits until a page may be read. The loop runs between any two, so sends are on time."""
        self._unread += 1
        try:
            async with self._line, self._reading:
                await asyncio.sleep(0)
        finally:
            self._unread -= 1

    async def in_thread(self, read: Callable[[], T]) -> T:
        """For the page whose turn it is. The line waits for it, but the loop does not."""
        async with self._reading:
            return await asyncio.to_thread(read)
