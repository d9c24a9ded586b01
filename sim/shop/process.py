"""A shop in a process of its own, so that its caller's work never delays a page."""

import asyncio
import gc
import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import psutil
import uvloop

from lowtide.errors import UserError
from sim.shop.catalog import Catalog
from sim.shop.hosting import PLAIN, Hosting
from sim.shop.site import Shop
from sim.shop.storefront import Chances, Validator

P = ParamSpec("P")
R = TypeVar("R")


class ShopProcess:
    """`catalog` keeps the opening prices."""

    def __init__(
        self,
        catalog: Catalog,
        chances: Chances | None = None,
        validator: Validator | None = None,
        hosting: Hosting = PLAIN,
    ) -> None:
        self.catalog, self._chances, self._hosting = catalog, chances, hosting
        self._open = partial(Shop, catalog, chances=chances, validator=validator, hosting=hosting)
        self._turn = threading.Lock()

    async def __aenter__(self) -> Self:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_main, args=(self._open, far_end), daemon=True)
        self._process.start()
        far_end.close()
        opened = await asyncio.to_thread(self._pipe.recv)
        if isinstance(opened, str):
            await self.__aexit__()
            raise UserError(opened)
        self.host: str = opened[0]
        self.origins: list[str] = opened[1]
        self.trust: dict[str, str] = opened[2]
        if self._chances:  # it may have added branches and variants
            self.catalog = await asyncio.to_thread(self._pipe.recv)
        return self

    async def __aexit__(self, *_: object) -> None:
        # The shop ends when the pipe closes, and so also when its caller is killed.
        with self._turn:
            self._pipe.close()
        await asyncio.to_thread(self._process.join)

    def url(self, product: int) -> str:
        path = self.catalog.products[product].path
        return self.origins[self._hosting.shop_of(path)] + path

    def cpu_s(self) -> float:
        times = psutil.Process(self._process.pid).cpu_times()
        return times.user + times.system

    async def call(
        self, method: Callable[Concatenate[Shop, P], R], *args: P.args, **kwargs: P.kwargs
    ) -> R:
        """Runs one of `Shop`'s methods in the shop's process."""

        def exchange() -> Any:
            with self._turn:
                self._pipe.send((method, args, kwargs))
                return self._pipe.recv()

        return cast(R, await asyncio.to_thread(exchange))


def _main(open_shop: Callable[[], Shop], pipe: Connection) -> None:
    # Ctrl-C is the caller's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        uvloop.run(_serve(open_shop(), pipe))
    except UserError as error:
        pipe.send(str(error))


async def _serve(shop: Shop, pipe: Connection) -> None:
    async with shop:
        # A full collection would walk the whole catalog while requests wait.
        gc.freeze()
        with suppress(EOFError, ConnectionError):
            pipe.send((shop.host, shop.origins, shop.trust))
            if shop.chances:
                pipe.send(shop.catalog)
            while True:
                method, args, kwargs = await asyncio.to_thread(pipe.recv)
                await asyncio.to_thread(pipe.send, method(shop, *args, **kwargs))
