"""Fetches one page with no server running, under the same limit, robots.txt and guard."""

import asyncio
from typing import NamedTuple

from msgspec.structs import replace

from actors.actor import Actor
from actors.budget.budget import Budget
from actors.budget.protocol import Job, Offer, Order
from actors.context import Clock, Context
from actors.fetching.fetcher import Fetcher
from actors.fetching.reading import read
from actors.fetching.revalidation import fetch
from actors.fetching.visit import Page, Visit
from actors.network.client import open_web
from actors.rendering.renderer import needs_browser
from actors.roster import BUDGET
from actors.runtime.in_process import InProcess
from lowtide.errors import Mistake
from lowtide.ids import product_id
from lowtide.observations import Cause, Failure
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Settings
from lowtide.urls import host_of, normalise
from storage.memory import MemoryDatabase, MemoryLog


class Fetched(NamedTuple):
    url: str
    body: bytes
    content_type: str | None


class _PageFetcher(Fetcher):
    """Hands the page over instead of reading it."""

    def __init__(self, name: str, context: Context, page: asyncio.Future[Page | Failure]) -> None:
        super().__init__(name, context)
        self._page = page

    async def observe(self, visit: Visit, job: Job, order: Order) -> Failure:
        page = await fetch(visit, job)
        if job.render and isinstance(page, Page):
            plain = await read(page, order, None, job.hints, audit=True)
            if needs_browser(job, plain.result):
                page = await self.renderer.render(visit, page, job.hints)
        self._page.set_result(page)
        return Failure(Cause.UNREADABLE, "not read")


async def fetch_once(link: str, settings: Settings) -> Fetched:
    try:
        url = normalise(link, settings.shop_for(link).hints)
    except ValueError as error:
        raise Mistake(f"{link}: {error}") from None
    # The shops' feeds and sitemaps are no part of this errand.
    shops = {name: replace(s, feed="", discover=False) for name, s in settings.shops.items()}
    settings = replace(settings, shops=shops)
    clock = Clock()
    peers = InProcess(clock)
    fetched: asyncio.Future[Page | Failure] = asyncio.get_running_loop().create_future()
    async with open_web(settings.network) as web:
        context = Context(settings, MemoryDatabase(), MemoryLog(), peers, web, clock)

        def cast(name: str) -> Actor:
            return Budget(name, context) if name == BUDGET else _PageFetcher(name, context, fetched)

        async with peers.hosting([BUDGET, "fetcher-0"], cast):
            await asyncio.sleep(0.01)
            orders = {(host_of(url), Lane.PRIORITY): [Order(product_id(url), 1, url, clock.now())]}
            await peers.call(BUDGET, "offer", Offer("shard-0", orders))
            page = await fetched
    if isinstance(page, Failure):
        raise Mistake(f"{url}: {page.reason}")
    return Fetched(page.url, page.response.body, page.response.headers.get("content-type"))
