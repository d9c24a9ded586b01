"""A process that migrates and packs history, and prints a line as each commit begins."""

import asyncio
import sys
from pathlib import Path

from msgspec.structs import replace

from actors.core.context import Context
from actors.core.owner import Owner
from actors.roles import make_actor
from actors.runtime.in_process import InProcess
from actors.shard import packing
from lowtide import settings
from storage.formats import CURRENT, is_migrated
from storage.stores import open_stores
from tests.storage.format1.asking import StillClock


async def drain(settings, stores, now):
    clock = StillClock(now)
    context = Context(settings, *stores, InProcess(clock), None, clock)
    actors = [make_actor(name, context) for name in context.roster.names()]
    while any([await actor.drain() for actor in actors if isinstance(actor, Owner)]):
        pass


async def main(config, database, data, now):
    loaded = settings.load(Path(config))
    loaded = replace(loaded, database=database or loaded.database)
    async with open_stores(loaded, Path(data)) as stores:
        commit = stores.db.commit

        async def announced(writes):
            print(flush=True)
            await commit(writes)

        stores.db.commit = announced
        while True:
            done = await is_migrated(stores.db, CURRENT.number)
            await drain(loaded, stores, int(now))
            if done:
                return
            await asyncio.sleep(0.1)


if __name__ == "__main__":
    packing._LARGE_BLOCKS_PER_TURN = 1  # so that a kill can come between two
    asyncio.run(main(*sys.argv[1:]))
