"""Everything an actor may touch outside itself. A runtime, or a simulator, supplies it."""

import asyncio
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from actors.core.roster import Roster
from actors.core.shops import ShopCache
from actors.core.web import Web
from lowtide.settings import Settings
from storage.ports import Database, Log

# An owner keeps looking for work for longer than this after a wake-up, so none is missed.
WAKE_SPACING_S = 0.25


class Clock:
    def now(self) -> int:
        """Milliseconds since the epoch. Other machines may disagree."""
        return time.time_ns() // 1_000_000

    def monotonic_s(self) -> float:
        return time.monotonic()

    @cached_property
    def boot(self) -> str | None:
        """Processes that give the same one share a monotonic clock. Only Linux tells."""
        with suppress(OSError):
            return Path("/proc/sys/kernel/random/boot_id").read_text()
        return None


class Unreachable(Exception):
    """An actor did not answer. The call may still have run."""


class Peers(ABC):
    dashboard_url: str | None = None

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._woken_s: dict[str, float] = {}
        self._waking: set[asyncio.Task[None]] = set()

    @abstractmethod
    async def call(self, name: str, method: str, *args: object, timeout_s: float = 5) -> Any:
        """Call an async method of the named actor. Raises Unreachable."""

    def wake(self, name: str, *, spacing_s: float = WAKE_SPACING_S) -> None:
        """Hint that an owner has work. Throttled: calls cost CPU, and a lost hint is harmless."""
        now_s = self._clock.monotonic_s()
        if now_s - self._woken_s.get(name, float("-inf")) >= spacing_s:
            self._woken_s[name] = now_s
            task = asyncio.create_task(self._wake(name))
            self._waking.add(task)
            task.add_done_callback(self._waking.discard)

    async def _wake(self, name: str) -> None:
        with suppress(Unreachable):
            await self.call(name, "wake")


@dataclass
class Context:
    settings: Settings
    db: Database
    log: Log
    peers: Peers
    web: Web
    clock: Clock
    random: Random = field(default_factory=Random)

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.settings.actors)

    @cached_property
    def shops(self) -> ShopCache:
        """Kept up to date by an owner that sets `reads_shops`."""
        return ShopCache(self.db, self.settings)
