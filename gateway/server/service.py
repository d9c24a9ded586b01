"""What every operation may use."""

import asyncio
import secrets
from functools import partial

from actors.core.actor import Health
from actors.core.context import Clock, Peers, Unreachable
from actors.core.metrics import Counts
from actors.core.roster import Roster
from gateway.server.batching import Batcher
from gateway.server.commands import CommandSender
from lowtide.settings import Settings
from storage.stores import Stores
from storage.tables.alerts import newest_notifications

_HEALTH_TIMEOUT_S = 2
_HEALTH_KEPT_S = 0.2
_GLANCE_S = 0.5


class Service:
    def __init__(self, settings: Settings, stores: Stores, peers: Peers, url: str) -> None:
        self.settings = settings
        self.db, self.log = stores
        self.peers = peers
        self.url = (settings.public_url or url).rstrip("/")
        self.clock = Clock()
        self.roster = Roster(settings.actors)
        self.command_sender = CommandSender(self.db, peers, self.roster, self.clock)
        # All open inboxes share one read.
        self.newest_notifications = Batcher(partial(newest_notifications, self.db), _GLANCE_S)
        self.local_key = secrets.token_urlsafe(32)  # for client commands; never stored
        self._health: asyncio.Future[list[Health]] | None = None

    async def health(self) -> list[Health]:
        """Callers share one round of calls, since anyone may ask and Ray calls are dear."""
        if self._health is None:
            self._health = asyncio.gather(*map(self._ask, self.roster.names()))
            forget = partial(setattr, self, "_health", None)
            loop = asyncio.get_running_loop()
            self._health.add_done_callback(lambda _: loop.call_later(_HEALTH_KEPT_S, forget))
        return await asyncio.shield(self._health)

    async def _ask(self, name: str) -> Health:
        try:
            health: Health = await self.peers.call(name, "health", timeout_s=_HEALTH_TIMEOUT_S)
        except Unreachable as error:
            return Health(name, f"does not answer ({error})", 0, Counts())
        return health
