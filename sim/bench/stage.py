"""A server that tracks every product of a shop, for the parts of a benchmark to share."""

import asyncio
import time
from asyncio.subprocess import PIPE
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from sim.bench.plan import Plan
from sim.bench.results import NotDone, require
from sim.harness.receiver import Receiver
from sim.harness.server import LOOPBACK, Progress, Server, simulated_shops
from sim.shop import Shop

_LIMIT = 10_000  # requests a second: far more than one machine can make
_STALLED_S = 60
_POLL_S = 0.25


@dataclass
class Stage:
    plan: Plan
    server: Server
    shop: Shop
    receiver: Receiver
    progress: Progress

    async def counted(self, name: str) -> Counter[str]:
        """What the running actors have committed of `outcomes` or `reports`, by result or fate."""
        total: Counter[str] = Counter()
        for family in text_string_to_metric_families(await self.server.admin.get("/metrics")):
            for sample in family.samples if family.name == f"lowtide_{name}" else ():
                total[sample.labels.get("result") or sample.labels["fate"]] += int(sample.value)
        return total

    async def until_counted(self, name: str, wanted: int) -> None:
        count, moved_at = 0, time.monotonic()
        while (latest := (await self.counted(name)).total()) < wanted:
            if latest != count:  # it falls if an actor is restarted
                count, moved_at = latest, time.monotonic()
            if time.monotonic() - moved_at > _STALLED_S:
                raise NotDone(
                    f"the server stopped at {count:,} of {wanted:,} {name}.\n"
                    f"Its status: {await self.server.admin.get('/status')}\n"
                    f"Its last output:\n{self.server.output[-2000:]}"
                )
            self.progress(f"Waiting for {name}: {count:,} of {wanted:,}")
            await asyncio.sleep(_POLL_S)

    async def take_in(self, header: str, rows: Iterable[str]) -> dict[str, Any]:
        """Imports a CSV file, and returns the summary."""
        file = "\n".join([header, *rows]).encode()
        *_, last = await self.server.admin.lines("POST", "/imports", file)
        require("summary" in last, f"an import failed: {last}")
        summary: dict[str, Any] = last["summary"]
        require(not summary["rejected"], f"an import rejected rows: {summary['rejected'][:1]}")
        return summary

    async def track_everything(self) -> None:
        """Sets an alert on each product, and waits for as many fetches."""
        products = len(self.shop.catalog.products)
        rows = (f"{self.shop.url(n)},{3 + n % 8}%" for n in range(products))
        await self.take_in("url,target", rows)
        await self.until_counted("outcomes", products)

    async def command(self, *arguments: str) -> tuple[float, bytes]:
        """Runs `lowtide` as this server's admin. Returns the seconds taken, and its output."""
        began = time.perf_counter()
        process = await self.server.command(*arguments, stdout=PIPE, stderr=PIPE)
        output, errors = await process.communicate()
        require(not process.returncode, f"lowtide {arguments[0]}: {errors.decode()[-500:]}")
        return time.perf_counter() - began, output


def settings_for(
    shop: Shop, min_interval: str, *, shortcut: bool = True, limit: int = _LIMIT
) -> str:
    each = (
        # With equal promises, fetches go round all the products instead of the hot few.
        f'hot_interval = "24h"\nshortcut = {str(shortcut).lower()}\n'
        # Products that share a saved page differ only in their links.
        "hints.id_pattern = '^/p/([0-9]+)'\n"
    )
    return (
        # A saved page links to the shop that it came from, which must never be fetched.
        f"only_listed_shops = true\n{LOOPBACK}[crowd]\nreports_per_minute = 1000000\n"
        + simulated_shops(shop.origins, limit, min_interval, each)
    )


@asynccontextmanager
async def open_stage(
    plan: Plan, shop: Shop, progress: Progress, *, min_interval: str, limit: int = _LIMIT
) -> AsyncIterator[Stage]:
    async with shop, Receiver(takes_notices=True) as receiver:
        settings = settings_for(shop, min_interval, limit=limit)
        progress("Starting the server")
        async with Server(settings, in_process=plan.in_process, environment=shop.trust) as server:
            await receiver.subscribe(server.admin, "admin")
            stage = Stage(plan, server, shop, receiver, progress)
            await stage.track_everything()
            yield stage
