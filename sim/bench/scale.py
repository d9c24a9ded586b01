"""What a catalog ten times as large costs in throughput, memory and start-up time."""

import time

from sim.bench.fetching import measure
from sim.bench.filling import ALERTS_A_PRODUCT, fill
from sim.bench.results import Figure
from sim.bench.stage import Stage
from sim.harness.figures import MB
from storage.stores import DATABASE_FILE

_GROWTH = 10
_OWNERS = ("shard", "matcher")


async def scale(stage: Stage) -> list[Figure]:
    server, size = stage.server, stage.plan.size
    figures, paces, seeded = [], [], 0
    for products in (size.catalog, size.catalog * _GROWTH):
        await server.stop()
        began = time.monotonic()
        await fill(server.data, products - seeded, stage.progress)
        seeded, seeding_s = products, time.monotonic() - began
        stage.progress("Starting the server")
        await server.start()
        paces.append(pace := await measure(stage))
        name = f"{products:,} products"
        figures += [
            Figure(f"{name}: alerts", int(products * ALERTS_A_PRODUCT)),
            Figure(f"{name}: seeding", seeding_s, "s"),
            Figure(f"{name}: database", (server.data / DATABASE_FILE).stat().st_size / MB, "MB"),
            Figure(f"{name}: start-up", server.ready_s, "s"),
            Figure(f"{name}: throughput", pace.pages_a_second, "pages/s"),
            Figure(f"{name}: different products fetched", pace.products),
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
