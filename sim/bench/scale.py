"""What a catalog ten times as large costs when all of it is due, and none of it is in memory."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from sim.bench.fetching import measure
from sim.bench.filling import ALERTS_A_PRODUCT, Filler
from sim.bench.results import Figure, require
from sim.bench.stage import Stage
from sim.harness.figures import MB
from storage.stores import DATABASE_FILE

_GROWTH = 10
_OWNERS = ("shard", "matcher")
_CACHED_FOR_S = 1


async def scale(stage: Stage) -> list[Figure]:
    require(hasattr(os, "posix_fadvise"), "this system cannot drop a file from its cache")
    server, size = stage.server, stage.plan.size
    await server.stop()
    database, filler = server.data / DATABASE_FILE, await Filler.of(stage)
    figures, paces = [], []
    for products in (size.catalog, size.catalog * _GROWTH):
        await server.stop()
        began = time.monotonic()
        await filler.fill_to(products)
        seeding_s, visited = time.monotonic() - began, filler.visited
        stage.progress("Starting the server")
        async with _kept_cold(database):
            await server.start()
            starting_bytes = _read_bytes(stage)
            paces.append(pace := await measure(stage))
        pages = (await stage.counted("outcomes")).total()
        read_kb = (_read_bytes(stage) - starting_bytes) / pages / 1000
        name = f"{products:,} products"
        figures += [
            Figure(f"{name}: alerts", int(products * ALERTS_A_PRODUCT)),
            Figure(f"{name}: seeding", seeding_s, "s"),
            Figure(f"{name}: database", database.stat().st_size / MB, "MB"),
            Figure(f"{name}: start-up", server.ready_s, "s"),
            Figure(f"{name}: read from disk to start", starting_bytes / MB, "MB"),
            Figure(f"{name}: throughput", pace.pages_a_second, "pages/s"),
            Figure(f"{name}: different products fetched", filler.visited - visited),
            Figure(f"{name}: read in full", 100 * pace.read_in_full, "%"),
            Figure(f"{name}: read from disk a page", read_kb, "KB"),
            Figure(f"{name}: CPU a page", sum(pace.cpu_ms.values()), "ms"),
            *(
                Figure(f"{name}: CPU a page, {role}", pace.cpu_ms[role], "ms")
                for role in _OWNERS
                if role in pace.cpu_ms
            ),
            Figure(f"{name}: memory", pace.memory_mb, "MB"),
        ]
    lost = 1 - paces[1].pages_a_second / paces[0].pages_a_second
    return [*figures, Figure("throughput lost", 100 * lost, "%", at_most=20)]


@asynccontextmanager
async def _kept_cold(file: Path) -> AsyncIterator[None]:
    """Drops this one file from the system's cache, now and then every second."""

    def drop() -> None:
        with file.open("rb") as opened:
            os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    async def keep_dropping() -> None:
        while True:
            await asyncio.sleep(_CACHED_FOR_S)
            await asyncio.to_thread(drop)

    await asyncio.to_thread(drop)
    dropping = asyncio.create_task(keep_dropping())
    try:
        yield
    finally:
        dropping.cancel()


def _read_bytes(stage: Stage) -> int:
    """What the server's living processes have had fetched from a disk."""
    processes: list[psutil.Process] = stage.server.processes.living()
    return sum(process.io_counters().read_bytes for process in processes)
