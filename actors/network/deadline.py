"""A time limit that counts only the time that a shop is to blame for."""

import asyncio
from collections.abc import Callable
from typing import Any

_STEP_S = 1.0
_LATE_S = 0.5


class Deadline:
    """Like `asyncio.timeout`, but it stands still while the loop is held up or `is_own_delay`."""

    def __init__(self, seconds: float, is_own_delay: Callable[[], bool]) -> None:
        self._left_s, self._is_own_delay = seconds, is_own_delay
        self._timeout = asyncio.timeout(None)
        self._loop = asyncio.get_running_loop()

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._plan_step()

    async def __aexit__(self, *raised: Any) -> None:
        self._timer.cancel()
        await self._timeout.__aexit__(*raised)

    def _plan_step(self) -> None:
        due_s = self._loop.time() + _STEP_S
        self._timer = self._loop.call_at(due_s, self._step, due_s)

    def _step(self, due_s: float) -> None:
        now_s = self._loop.time()
        if now_s - due_s < _LATE_S and not self._is_own_delay():
            self._left_s -= _STEP_S
        if self._left_s > 0:
            self._plan_step()
        else:
            self._timeout.reschedule(now_s)
