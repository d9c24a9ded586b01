"""Admits installs by their tokens, and passes their reports to the log in batches."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache, partial
from hashlib import blake2b
from typing import NamedTuple

from aiohttp import web

from actors.core.appending import append
from actors.core.messages import Reported, ToShard
from gateway.api.limits import limit_rate
from gateway.api.operation import Call, Problem
from gateway.server.batching import Batcher
from gateway.server.clients import client_network
from gateway.server.service import Service
from lowtide.accounts import User
from lowtide.signing import sign, verify
from lowtide.times import DAY, MINUTE
from storage.tables.accounts import USERS
from storage.tables.installs import INSTALLS
from storage.tables.server import server_secret

_PURPOSE = "install"
_TOKEN_LIFETIME = 100 * 365 * DAY  # valid until revoked
_GATHER_S = 0.02
_WAITING_MAX = 10_000
_READERS_MAX = 32


class Sender(NamedTuple):
    service: Service
    install: str
    user: User | None
    request: web.Request

    def as_user(self) -> Call:
        if self.user is None:
            raise Problem(403, "this install has no account; pair it from the app's settings")
        return Call(self.service, self.user, self.request)

    def as_reader(self) -> Call:
        """With no account, it still sees what shops show publicly."""
        return Call(self.service, self.user or User(self.install, "", 0), self.request)


class ReportIntake:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._secret = b""
        self._looking_up = Batcher(self._look_up)
        self._appending: Batcher[ToShard, None] = Batcher(
            partial(append, service.log, service.roster, service.peers), _GATHER_S
        )
        self._parser = asyncio.Lock()
        self._readers = 0

    async def token(self, install: str) -> str:
        expires_at = self._service.clock.now() + _TOKEN_LIFETIME
        return sign(await self._key(), _PURPOSE, install, expires_at)

    async def admit(self, request: web.Request, counter: str) -> Sender:
        """Requests under one `counter` share the install's limit."""
        service = self._service
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        id = verify(await self._key(), _PURPOSE, token.strip(), service.clock.now())
        users = await self._looking_up.join([id]) if id and scheme.lower() == "bearer" else {}
        if id is None or id not in users:
            detail = "this needs the token of an install, as `Authorization: Bearer TOKEN`"
            raise Problem(401, detail, {"WWW-Authenticate": "Bearer"})
        limit = service.settings.crowd.reports_per_minute
        await limit_rate(service, f"{counter}:{id}", limit, MINUTE)
        return Sender(service, id, users[id], request)

    async def network(self, request: web.Request) -> str:
        """Keyed, since there are few enough networks to try them all against a plain digest."""
        name = client_network(request, self._service.settings.network.proxies)
        return blake2b(name.encode(), digest_size=6, key=await self._key()).hexdigest()

    async def file(self, report: Reported) -> None:
        """On return the report is in the log."""
        if len(self._appending.waiting) >= _WAITING_MAX:
            raise Problem(503, "reports are coming faster than they are stored")
        await self._appending.join([report])

    @asynccontextmanager
    async def reading(self) -> AsyncIterator[None]:
        """One page is parsed at a time, so that a flood of them leaves the loop its share."""
        if self._readers >= _READERS_MAX:
            raise Problem(503, "the server is busy reading other pages", {"Retry-After": "5"})
        self._readers += 1
        try:
            async with self._parser:
                yield
        finally:
            self._readers -= 1

    async def _look_up(self, ids: list[str]) -> dict[str, User | None]:
        """The user of each install that still stands. Nothing is cached, so revoking is instant."""
        db = self._service.db
        installs = (await db.get(INSTALLS, set(ids))).values()
        users = await db.get(USERS, {each.user for each in installs if each.user})
        return {
            each.id: users[each.user] if each.user else None
            for each in installs
            if not each.user or each.user in users
        }

    async def _key(self) -> bytes:
        self._secret = self._secret or await server_secret(self._service.db, "installs")
        return self._secret


@lru_cache(maxsize=1)
def intake_of(service: Service) -> ReportIntake:
    """A process serves one service."""
    return ReportIntake(service)
