"""Keeps a fetcher from taking jobs faster than it reads their pages.

The loop that asks for jobs also does the reading, so how late it wakes from a pause tells how much
work is waiting. Requests to slow shops cost it nothing, and may be many.
"""

import asyncio

from actors.core.context import Clock

ROUND_JOBS_MAX = 64

_ROUND_JOBS_MIN = 4
_PAUSE_S = 0.1
_PAUSE_AFTER_FULL_ROUND_S = 0.05
_LATE_S_MAX = 0.15


class Intake:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.room = ROUND_JOBS_MAX

    async def pause(self, taken: int) -> None:
        """Waits until the next round, and sets how many jobs it may bring."""
        pause_s = _PAUSE_AFTER_FULL_ROUND_S if taken >= ROUND_JOBS_MAX else _PAUSE_S
        due_s = self._clock.monotonic_s() + pause_s
        await asyncio.sleep(pause_s)
        late_s = max(self._clock.monotonic_s() - due_s, _LATE_S_MAX)
        self.room = max(round(ROUND_JOBS_MAX * _LATE_S_MAX / late_s), _ROUND_JOBS_MIN)
