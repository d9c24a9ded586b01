"""Pages a second with the limit lifted, and what Scrapy reads from the same shop."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from typing import NamedTuple

import psutil

from sim.bench.results import Figure, require
from sim.bench.saved_pages import SavedShop
from sim.bench.stage import Stage, settings_for
from sim.harness.figures import cores_by_role, total_mb
from sim.scenarios.load.plan import CHANGE_CHANCE

WARM_UP_S = 3
ALWAYS_DUE = "1s"  # as `min_interval`

_SPIDERS = 2
_SPARE_S = 2  # for which a spider goes on, since one starts before the other
_FAILED_SHARE_MAX = 0.02


class Pace(NamedTuple):
    pages_a_second: float  # whose price was accepted and committed
    cpu_ms: dict[str, float]  # a page, by role
    shop_cpu_ms: float
    read_in_full: float
    products: int
    webhooks: int
    memory_mb: float


async def measure(stage: Stage) -> Pace:
    server, shop, heard = stage.server, stage.shop, stage.receiver.deliveries
    shop.set_change_chance(CHANGE_CHANCE)
    # After a restart, the budget first waits out its predecessor's lease.
    await stage.until_counted("outcomes", (await stage.counted("outcomes")).total() + 1)
    stage.progress("Fetching")
    await asyncio.sleep(WARM_UP_S)
    before = await asyncio.to_thread(server.processes.usage)
    earlier, began = await stage.counted("outcomes"), time.monotonic()
    shop.take_record()
    webhooks, shop_cpu_s = len(heard), time.process_time()
    await asyncio.sleep(stage.plan.size.seconds)
    outcomes = await stage.counted("outcomes") - earlier
    seconds, record = time.monotonic() - began, shop.take_record()
    webhooks, shop_cpu_s = len(heard) - webhooks, time.process_time() - shop_cpu_s
    after = await asyncio.to_thread(server.processes.usage)

    tripped = [each for each in (await server.admin.get("/status"))["shops"] if each["breaker"]]
    pages = outcomes["observation"] + outcomes["unchanged"]
    require(pages, "no page was fetched and stored")
    require(outcomes["failure"] <= pages * _FAILED_SHARE_MAX, f"fetches failed: {dict(outcomes)}")
    require(not tripped, f"a shop's breaker tripped: {tripped[:1]}")
    require(heard, "no alert arrived")
    require(not stage.receiver.refusals, "".join(stage.receiver.refusals[:1]))
    rate = pages / seconds
    return Pace(
        rate,
        {role: 1000 * cores / rate for role, cores in cores_by_role(before, after).items()},
        1000 * shop_cpu_s / pages,
        outcomes["observation"] / pages,
        len({page.product for page in record.served}),
        webhooks,
        total_mb(after),
    )


async def fetching(stage: Stage) -> list[Figure]:
    pace = await measure(stage)
    figures = [
        Figure("Lowtide fetches, verifies, stores and alerts on", pace.pages_a_second, "pages/s"),
        Figure("read in full", 100 * pace.read_in_full, "%"),
        Figure("different products fetched", pace.products),
        Figure("webhooks delivered", pace.webhooks),
        Figure("CPU a page", sum(pace.cpu_ms.values()), "ms"),
        *(Figure(f"CPU a page, {role}", ms, "ms") for role, ms in pace.cpu_ms.items()),
        Figure("CPU a page of the shop and the receiver, besides", pace.shop_cpu_ms, "ms"),
        Figure("memory", pace.memory_mb, "MB"),
    ]
    if isinstance(stage.shop, SavedShop):
        figures.append(Figure("saved pages served", len(stage.shop.versions)))
        figures.append(Figure("saved pages whose price changes", stage.shop.repriced))
    full = await _without_skipping(stage)
    figures += [
        Figure("with no skipping at all", full.pages_a_second, "pages/s"),
        Figure("CPU a page with no skipping", sum(full.cpu_ms.values()), "ms"),
        Figure("memory with no skipping", full.memory_mb, "MB"),
    ]
    if find_spec("scrapy") is None:
        stage.progress("No comparison with Scrapy: install Lowtide with its `bench` extra")
        return figures
    await stage.server.stop()  # Scrapy has the machine to itself
    rate, cpu_ms = await _scrapy(stage)
    return [
        *figures,
        Figure("Scrapy reads", rate, "pages/s"),
        Figure("Scrapy's CPU a page", cpu_ms, "ms"),
        Figure("Lowtide against Scrapy", pace.pages_a_second / rate, "times", at_least=2.5),
        Figure("with no skipping, against Scrapy", full.pages_a_second / rate, "times"),
    ]


async def _without_skipping(stage: Stage) -> Pace:
    server, usual = stage.server, stage.server.settings
    server.settings = settings_for(stage.shop, ALWAYS_DUE, shortcut=False)
    try:
        await server.restart()
        return await measure(stage)
    finally:
        server.settings = usual


async def _scrapy(stage: Stage) -> tuple[float, float]:
    """Pages a second, and CPU a page, while all of its processes are under way."""
    stage.progress("Reading with Scrapy")
    shop, seconds = stage.shop, stage.plan.size.seconds
    arguments = map(
        str, (len(shop.catalog.products), seconds + WARM_UP_S + _SPARE_S, *shop.origins)
    )
    command = [sys.executable, "-m", "sim.bench.spider", *arguments]
    async with AsyncExitStack() as stack:
        spiders = []
        for _ in range(_SPIDERS):
            spider = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
            stack.push_async_callback(_end, spider)
            spiders.append(spider)
        for spider in spiders:
            assert spider.stdout is not None
            require(await spider.stdout.readline() == b"reading\n", "Scrapy read no page")
        await asyncio.sleep(WARM_UP_S)

        def cpu_s() -> float:
            return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in spiders)

        shop.take_record()
        began, earlier_s = time.monotonic(), cpu_s()
        await asyncio.sleep(seconds)
        require(all(each.returncode is None for each in spiders), "Scrapy stopped early")
        pages, used_s = len(shop.take_record().served), cpu_s() - earlier_s
        rate = pages / (time.monotonic() - began)
        counts = [(await spider.communicate())[0].split() for spider in spiders]
    read, with_data = (sum(map(int, column)) for column in zip(*counts, strict=True))
    require(read >= pages > 0 and with_data, "Scrapy did not read the pages that it was served")
    return rate, 1000 * used_s / pages


async def _end(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()
