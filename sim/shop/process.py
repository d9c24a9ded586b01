"""A shop in a process of its own, so that its caller's work never delays a page."""

import asyncio
import gc
import multiprocessing
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

import psutil
import uvloop

from sim.shop.catalog import Catalog
from sim.shop.misbehaviour import Misbehaviour
from sim.shop.observer import Record
from sim.shop.site import Shop
from sim.shop.storefront import Chances, Validator


class ShopProcess:
    """Like `Shop`, with calls to await. `catalog` keeps the opening prices."""

    def __init__(
        self, catalog: Catalog, chances: Chances | None = None, validator: Validator | None = None
    ) -> None:
        self.catalog, self._chances, self._validator = catalog, chances, validator
        self._turn = threading.Lock()

    async def __aenter__(self) -> Self:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        arguments = self.catalog, self._chances, self._validator, far_end
        self._process = context.Process(target=_main, args=arguments, daemon=True)
        self._process.start()
        far_end.close()
        self.host: str = await asyncio.to_thread(self._pipe.recv)
        if self._chances:  # it may have added branches and variants
            self.catalog = await asyncio.to_thread(self._pipe.recv)
        return self

    async def __aexit__(self, *_: object) -> None:
        # The shop ends when the pipe closes, and so also when its caller is killed.
        with self._turn:
            self._pipe.close()
        await asyncio.to_thread(self._process.join)

    def url(self, product: int) -> str:
        return f"http://{self.host}{self.catalog.products[product].path}"

    def cpu_s(self) -> float:
        times = psutil.Process(self._process.pid).cpu_times()
        return times.user + times.system

    async def set_change_chance(self, chance: float) -> None:
        await self._call("set_change_chance", chance)

    async def misbehave(self, chances: Chances) -> None:
        await self._call("misbehave", chances)

    async def refuse_next(self, kinds: Sequence[Misbehaviour]) -> None:
        await self._call("refuse_next", kinds)

    async def come_to_rest(self) -> list[int]:
        prices: list[int] = await self._call("come_to_rest")
        return prices

    async def set_price(self, product: int, cents: int) -> None:
        await self._call("set_price", product, cents)

    async def browse(self, products: list[int], change_chance: float) -> list[int]:
        prices: list[int] = await self._call("browse", products, change_chance)
        return prices

    async def take_record(self) -> Record:
        record: Record = await self._call("take_record")
        return record

    async def _call(self, method: str, *arguments: object) -> Any:
        def exchange() -> Any:
            with self._turn:
                self._pipe.send((method, arguments))
                return self._pipe.recv()

        return await asyncio.to_thread(exchange)


def _main(
    catalog: Catalog, chances: Chances | None, validator: Validator | None, pipe: Connection
) -> None:
    # Ctrl-C is the caller's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    uvloop.run(_serve(Shop(catalog, chances=chances, validator=validator), pipe))


async def _serve(shop: Shop, pipe: Connection) -> None:
    async with shop:
        # A full collection would walk the whole catalog while requests wait.
        gc.freeze()
        with suppress(EOFError, ConnectionError):
            pipe.send(shop.host)
            if shop.chances:
                pipe.send(shop.catalog)
            while True:
                method, arguments = await asyncio.to_thread(pipe.recv)
                await asyncio.to_thread(pipe.send, getattr(shop, method)(*arguments))
