"""Reads one page with no server running, under the same limit, robots.txt and guard."""

import asyncio

from msgspec.structs import replace

from actors.budget.budget import Budget
from actors.budget.checks import CHECK_WAIT_S
from actors.core.actor import Actor
from actors.core.context import Clock, Context
from actors.core.roster import BUDGET
from actors.fetcher.fetcher import Fetcher
from actors.network.client import open_web
from actors.runtime.in_process import InProcess
from lowtide.errors import UserError
from lowtide.observations import Failure
from lowtide.reading import Hints, Reading
from lowtide.settings import Settings
from lowtide.urls import normalise
from storage.adapters.memory import MemoryDatabase, MemoryLog


async def read_once(link: str, settings: Settings) -> Reading:
    try:
        url = normalise(link, settings.shop_for(link).hints)
    except ValueError as error:
        raise UserError(f"{link}: {error}") from None
    settings = replace(settings, web_bot_auth="off")  # the key is the server's
    clock = Clock()
    peers = InProcess(clock)
    async with open_web(settings.network) as web:
        context = Context(settings, MemoryDatabase(), MemoryLog(), peers, web, clock)

        def make_actor(name: str) -> Actor:
            return Budget(name, context) if name == BUDGET else Fetcher(name, context)

        async with peers.hosting([BUDGET, "fetcher-0"], make_actor):
            await asyncio.sleep(0.01)
            found: Reading | Failure = await peers.call(
                BUDGET, "check", url, Hints(), timeout_s=CHECK_WAIT_S + 5
            )
    if isinstance(found, Failure):
        raise UserError(f"{url}: {found.reason}")
    return found
