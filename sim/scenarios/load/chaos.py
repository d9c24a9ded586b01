"""Kills the parts of a running server in turn, and times how soon its work resumes."""

import asyncio
import random
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from sim.harness.processes import ACTORS, GATEWAY
from sim.harness.receiver import Receiver
from sim.harness.server import Server
from sim.harness.servers import StoreServer

RESUME_TIMEOUT_S = 120
CLOSING_S = 2
"""The rate over a run's last seconds shows whether it came back whole, or only at a trickle."""

IN_FLIGHT_S = 0.5
"""Work ordered before a death goes on about this long, and says nothing about recovery."""


@dataclass(frozen=True)
class Death:
    role: str
    resumed_s: float | None
    """Until a webhook told of a price fetched after the replacement came up. None if none did."""


class Disturbance(Protocol):
    """What a load test suffers while the load is held."""

    unit: str
    deaths: list[Death]

    async def run(self, count: int, seconds: float, /) -> None: ...


class Chaos:
    unit = "kills"

    def __init__(
        self, server: Server, stores: Mapping[str, StoreServer], receiver: Receiver, seed: int
    ) -> None:
        self.deaths: list[Death] = []
        self._server = server
        self._restartable: dict[str, Server | StoreServer] = {GATEWAY: server, **stores}
        self._receiver = receiver
        self._random = random.Random(seed)

    async def run(self, kills: int, seconds: float) -> None:
        """Spreads the kills over `seconds`, or longer if recovery is slower than that."""
        roles = [*(() if self._server.in_process else ACTORS), *self._restartable]
        began = time.monotonic()
        waiting: list[str] = []
        for number in range(kills):
            due = began + seconds * number / kills
            await asyncio.sleep(max(0, due - time.monotonic()) + self._random.random())
            waiting = waiting or self._random.sample(roles, len(roles))
            self.deaths.append(await self._strike(waiting.pop()))
            if self.deaths[-1].resumed_s is None:
                return
        if kills:
            await asyncio.sleep(2 * CLOSING_S)

    async def _strike(self, role: str) -> Death:
        killed_at = time.time()
        with suppress(TimeoutError):
            async with asyncio.timeout(RESUME_TIMEOUT_S):
                if part := self._restartable.get(role):
                    await part.kill()
                    await part.start()
                else:
                    await self._kill_actor(role)
                back_at = max(time.time(), killed_at + IN_FLIGHT_S)
                await self._receiver.hears_of_a_price_after(back_at)
                return Death(role, time.time() - killed_at)
        return Death(role, None)

    async def _kill_actor(self, role: str) -> None:
        """Returns once Ray has put another process in its place."""
        processes = self._server.processes
        while not (before := processes.living(role)):
            await asyncio.sleep(0.1)
        self._random.choice(before).kill()
        while set(processes.living(role)) <= set(before):
            await asyncio.sleep(0.1)
