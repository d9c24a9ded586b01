"""What runs in each of Ray's actor processes, and how others call it."""

import asyncio
import logging
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import ray
from ray.exceptions import ActorDiedError, RayError

from actors.core.actor import STOP_WAIT_S, Actor
from actors.core.context import Clock, Context, Peers, Unreachable
from actors.layout import require_arranged
from actors.network.client import open_web
from actors.runtime.edition import code_version
from actors.runtime.process import prepare_process
from actors.runtime.tasks import in_thread
from actors.runtime.watchdog import run_watched
from lowtide.errors import UserError
from lowtide.settings import Settings
from storage.ports import Unavailable
from storage.stores import open_stores

logger = logging.getLogger(__name__)

_RETRY_S = 1


class ActorConfig(NamedTuple):
    """What every actor is started with."""

    settings: Settings
    data: Path
    version: str | None  # the gateway's, where nodes have installs of their own


class ProcessLocation(NamedTuple):
    node: str
    pid: int
    began: float  # tells the process from a later one with the same pid


def end_process(found: ProcessLocation) -> None:
    """Runs on that node."""
    with suppress(psutil.NoSuchProcess):
        if (process := psutil.Process(found.pid)).create_time() == found.began:
            process.kill()


class RayPeers(Peers):
    def __init__(self, clock: Clock) -> None:
        super().__init__(clock)
        self.handles: dict[str, Any] = {}

    async def call(self, name: str, method: str, *args: object, timeout_s: float = 5) -> Any:
        try:
            async with asyncio.timeout(timeout_s):
                if name not in self.handles:
                    self.handles[name] = await in_thread(partial(ray.get_actor, name))
                answer = await self.handles[name].call.remote(method, args)
        except (RayError, ValueError, TimeoutError) as error:
            if isinstance(error, ActorDiedError):
                self.handles.pop(name, None)
            raise Unreachable(f"{name}: {type(error).__name__}") from error
        if isinstance(answer, Unreachable):
            raise answer
        return answer


class Host:
    """Runs one actor. When that fails or stalls the process exits, and Ray starts a new one."""

    def __init__(self, name: str, config: ActorConfig) -> None:
        self._name = name
        self._actor: Actor | None = None
        self._absence = "is starting"
        self._running = asyncio.get_event_loop().create_task(self._run(config))

    def __repr__(self) -> str:
        return self._name

    async def _run(self, config: ActorConfig) -> None:
        try:
            while self._actor is None:
                try:
                    await self._host(config)
                except (UserError, Unavailable) as error:
                    if self._actor is not None:
                        raise
                    # A new process would fare no better, and this one can say what is wrong.
                    self._absence = f"cannot start: {error}"
                    await asyncio.sleep(_RETRY_S)
        except BaseException:
            logger.exception("%s failed and will be restarted", self._name)
            os._exit(1)

    async def _host(self, config: ActorConfig) -> None:
        from actors.roles import make_actor  # a gateway imports this module too, and needs no roles

        settings = config.settings
        if config.version and config.version != code_version():
            raise UserError(f"its node has Lowtide {code_version()}, the gateway {config.version}")
        async with (
            open_stores(settings, config.data) as (db, log),
            open_web(settings.network) as web,
        ):
            await require_arranged(db, settings.actors)
            prepare_process()
            clock = Clock()
            self._actor = make_actor(
                self._name, Context(settings, db, log, RayPeers(clock), web, clock)
            )
            await run_watched(self._actor)

    async def location(self) -> ProcessLocation:
        node, process = ray.get_runtime_context().get_node_id(), psutil.Process()
        return ProcessLocation(node, process.pid, process.create_time())

    async def call(self, method: str, args: tuple[object, ...]) -> object:
        # Returned rather than raised, since Ray would print each one as an unhandled error.
        if self._actor is None:
            return Unreachable(f"{self._name} {self._absence}")
        try:
            answer = await getattr(self._actor, method)(*args)
        except Unreachable as error:
            return error
        if method == "stop":
            await self._running
            # Whoever stopped it may die before killing it, and Ray must then start it again.
            asyncio.get_running_loop().call_later(2 * STOP_WAIT_S, os._exit, 1)
        return answer


# A class for each role, whose name the dashboard and `ps` show. Nodes import them by that name.
class Budget(Host): ...


class Shard(Host): ...


class Matcher(Host): ...


class Fetcher(Host): ...


class Notifier(Host): ...


HOSTS = {host.__name__.lower(): host for host in (Budget, Shard, Matcher, Fetcher, Notifier)}
