"""The actors on Ray, as a gateway sees them. Ray is imported only once it has been confined."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from actors.core.context import Clock, Unreachable
from actors.runtime.cluster.connection import Cluster
from actors.runtime.edition import code_version, uses_folder
from actors.runtime.link import Link, RayLost
from actors.runtime.private_ray import PrivateRay
from actors.runtime.runtime import Runtime, arrange_patiently
from actors.runtime.tasks import first_to_end
from lowtide.settings import Settings
from storage.stores import Stores

if TYPE_CHECKING:
    from actors.runtime.supervisor import Supervisor

_LOOK_EVERY_S = 1


class OnRay(Runtime):
    def __init__(
        self, settings: Settings, data: Path, say: Callable[[str], None], *, restarted: bool
    ) -> None:
        super().__init__(Clock())
        self._settings, self._data, self._say = settings, data, say
        address = settings.ray.address
        self._link: Link = (
            Cluster(address, data / "ray", patient=restarted) if address else PrivateRay(data)
        )
        self._supervisor: Supervisor | None = None

    async def call(self, name: str, method: str, *args: object, timeout_s: float = 5) -> Any:
        if self._supervisor is None:
            raise Unreachable("waiting for Ray")
        return await self._supervisor.peers.call(name, method, *args, timeout_s=timeout_s)

    async def run(self, stores: Stores, stop: asyncio.Event) -> None:
        try:
            await first_to_end(self._supervise(stores), stop.wait())
            if self._supervisor and await self._link.intact():
                from actors.runtime.supervisor import dismiss

                if not self._settings.ray.address:
                    await self._supervisor.stop_actors()
                elif uses_folder(self._settings):
                    await dismiss()  # nothing may write to the folder once its lock is given up
        finally:
            self._link.close()

    async def _supervise(self, stores: Stores) -> None:
        shared = bool(self._settings.ray.address)
        self._say("Looking for the Ray cluster..." if shared else "Starting Ray...")
        self._say(await self._link.connect())
        self.dashboard_url = self._link.dashboard_url
        from actors.runtime.host import ActorConfig
        from actors.runtime.supervisor import Supervisor

        supervisor = Supervisor(
            ActorConfig(self._settings, self._data, code_version() if shared else None)
        )
        await supervisor.admit()
        await arrange_patiently(stores, self._settings.actors)
        self._supervisor = supervisor
        await first_to_end(supervisor.run(), self._watch_link())

    async def _watch_link(self) -> None:
        while await self._link.intact():
            await asyncio.sleep(_LOOK_EVERY_S)
        raise RayLost("it is no longer running")
