"""The same actor classes in the caller's event loop."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

from actors.core.actor import STOP_WAIT_S, Actor
from actors.core.context import Clock, Context, Peers, Unreachable
from actors.layout import is_arranged
from actors.network.client import open_web
from actors.roles import make_actor
from actors.runtime.runtime import Runtime, arrange_patiently
from actors.runtime.tasks import first_to_end
from actors.runtime.watchdog import run_watched
from lowtide.settings import Settings
from storage.ports import Unavailable
from storage.stores import Stores

logger = logging.getLogger(__name__)

_RESTART_AFTER_S = 0.5


class InProcess(Peers):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.actors: dict[str, Actor] = {}

    async def call(self, name: str, method: str, *args: object, timeout_s: float = 5) -> Any:
        if name not in self.actors:
            raise Unreachable(f"{name} is not running")
        return await getattr(self.actors[name], method)(*args)

    @asynccontextmanager
    async def hosting(
        self, names: Iterable[str], make: Callable[[str], Actor]
    ) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(self._keep_running(name, make)) for name in names]
        try:
            yield
            for actor in self.actors.values():
                await actor.stop()
            await asyncio.wait(tasks, timeout=STOP_WAIT_S)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _keep_running(self, name: str, make: Callable[[str], Actor]) -> None:
        while True:
            actor = self.actors[name] = make(name)
            try:
                await self._run_actor(actor)
                return
            except Exception:
                logger.exception("%s failed and will be restarted", name)
            finally:
                del self.actors[name]
            if actor.stopping:
                return
            await asyncio.sleep(_RESTART_AFTER_S)

    async def _run_actor(self, actor: Actor) -> None:
        await run_watched(actor)


class InThisLoop(InProcess, Runtime):
    """With the real clock and network, for `serve --in-process`."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(Clock())
        self._settings = settings

    async def run(self, stores: Stores, stop: asyncio.Event) -> None:
        settings = self._settings
        await first_to_end(arrange_patiently(stores, settings.actors), stop.wait())
        if stop.is_set():
            return
        async with open_web(settings.network) as web:
            context = Context(settings, stores.db, stores.log, self, web, self._clock)
            async with self.hosting(context.roster.names(), lambda name: make_actor(name, context)):
                await stop.wait()

    async def _run_actor(self, actor: Actor) -> None:
        # One that a change of layout has fenced must not come back with its old slots.
        while not actor.stopping:
            with suppress(Unavailable):
                if await is_arranged(actor.context.db, self._settings.actors):
                    break
            await asyncio.sleep(_RESTART_AFTER_S)
        await super()._run_actor(actor)
