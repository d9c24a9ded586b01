"""Whether a home-sized server's memory levels off while every fetch shows a new price."""

import asyncio
import time
from dataclasses import replace

from sim.bench.fetching import ALWAYS_DUE
from sim.bench.plan import Plan
from sim.bench.results import Figure, require
from sim.bench.stage import open_stage
from sim.harness.figures import MB, cores_by_role, total_mb, trend_mb_a_minute
from sim.harness.server import Progress
from sim.shop import Catalog, Shop
from sim.shop.restless import EVERY_VISIT
from storage.stores import DATABASE_FILE

_PRODUCTS = 40
_FETCHES_A_SECOND = 10
_SAMPLES = 60
_SAMPLES_A_FIGURE = 10


async def soak(plan: Plan, progress: Progress) -> list[Figure]:
    """Always in one process, as at home. Its user looks at a list and a chart at each sample."""
    shop, plan = Shop(Catalog(_PRODUCTS)), replace(plan, in_process=True)
    shop.set_restless(EVERY_VISIT)
    opening = open_stage(plan, shop, progress, min_interval=ALWAYS_DUE, limit=_FETCHES_A_SECOND)
    async with opening as stage:
        server, seconds = stage.server, plan.size.seconds
        shop.set_change_chance(1)
        await stage.until_counted("outcomes", (await stage.counted("outcomes")).total() + 5)
        samples, began = [server.processes.usage()], time.monotonic()
        for number in range(1, _SAMPLES + 1):
            await asyncio.sleep(began + seconds * number / _SAMPLES - time.monotonic())
            alerts = await server.admin.all("alerts")
            product = alerts[number % len(alerts)]["product_id"]
            await server.admin.get(f"/products/{product}/history?range=all")
            await server.admin.get("/overview")
            samples.append(server.processes.usage())
            progress(f"Soaking: {total_mb(samples[-1]):.1f} MB at sample {number} of {_SAMPLES}")
            shop.take_record()  # or it would grow for as long as the run lasts
        outcomes, heard = await stage.counted("outcomes"), len(stage.receiver.deliveries)
        require(outcomes["observation"] > _PRODUCTS, "no new price was fetched and stored")
        require(not stage.receiver.refusals, "".join(stage.receiver.refusals[:1]))
        await server.stop()  # which folds the write-ahead log into the database
        database_mb = (server.data / DATABASE_FILE).stat().st_size / MB
    share = 100 * sum(cores_by_role(samples[0], samples[-1]).values())
    return [
        Figure("new prices", outcomes["observation"]),
        Figure("webhooks delivered", heard),
        Figure("database", database_mb, "MB"),
        Figure("CPU", share, "% of a core"),
        *(
            Figure(f"memory after {usage.at - samples[0].at:,.0f} s", total_mb(usage), "MB")
            for usage in samples[::_SAMPLES_A_FIGURE]
        ),
        Figure("growth in the second half", 60 * (trend_mb_a_minute(samples) or 0), "MB an hour"),
    ]
