"""Sets very many alerts in a stopped server's data folder, through the real shard and matcher."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lowtide import settings
from sim.harness.rig import Rig
from sim.harness.server import Server
from storage.ports import Span
from storage.queries import pages
from storage.stores import open_stores
from storage.tables.accounts import USERS


@asynccontextmanager
async def stopped(
    server: Server, now: int, *, then_in_process: bool
) -> AsyncIterator[tuple[Rig, list[str]]]:
    """A rig on its stores and the ids of the enrolled users. The server starts again afterwards."""
    await server.stop()
    parsed = settings.parse(server.settings)
    gc.set_threshold(50_000)  # as in a server
    async with open_stores(parsed, server.data) as (db, log):
        users = [u.id async for page in pages(db, USERS, Span()) for u in page if not u.admin]
        yield Rig(db, log, now, parsed), users
    server.in_process = then_in_process
    await server.start()
