"""What many shops cost a list of new links, a single add and the status page."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from actors.core.web import Response
from lowtide.changes import Watch
from lowtide.ids import product_id
from lowtide.products import commands
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.settings import Settings
from lowtide.times import DAY, SECOND
from sim.bench.plan import Plan
from sim.bench.results import Figure, latencies, require
from sim.harness.server import LOOPBACK, Progress, Server
from sim.shop import Catalog, splice
from sim.shop.pages import Pages
from sim.shop.wire import Listener
from storage.ports import Commit
from storage.stores import open_database
from storage.tables.products import PRODUCTS, SHOP_COUNTS

_SERVED, _IN_ALL = 300, 10_000
_WAIT_MAX_S = 120
_LEASES_END_S = 8  # a restart makes a shop that was in use wait for its earlier tokens


class _Shops:
    """Each has a port of its own, and the default limit."""

    def __init__(self, stack: ExitStack, count: int) -> None:
        self._pages, self._product = Pages(), Catalog(1).products[0]
        self.arrivals_s: dict[str, float] = {}  # by link
        listeners = [Listener(partial(self._answer, n)) for n in range(count)]
        self.hosts = [f"127.0.0.1:{stack.enter_context(closing(each)).port}" for each in listeners]

    def link(self, shop: int, name: str) -> str:
        return f"http://{self.hosts[shop]}/p/{name}"

    def _answer(self, shop: int, target: str, _: Mapping[str, str], at_ns: int) -> Response:
        if target == "/robots.txt":
            return Response(404, {}, b"")
        url = f"http://{self.hosts[shop]}{target}"
        self.arrivals_s.setdefault(url, at_ns / 1e9)
        body = splice.gzipped(self._pages.render(self._product, url, []))
        return Response(200, {"Content-Type": "text/html", "Content-Encoding": "gzip"}, body)


async def many_shops(plan: Plan, progress: Progress) -> list[Figure]:
    with ExitStack() as stack:
        shops = _Shops(stack, _SERVED + 1)
        listed = "".join(f'[shops."{host}"]\n' for host in shops.hosts)
        progress("Starting the server")
        settings = f"only_listed_shops = true\n{LOOPBACK}{listed}"
        async with Server(settings, in_process=plan.in_process) as server:
            list_s = await _read_a_list(server, shops)
            await asyncio.sleep(_LEASES_END_S)
            await server.stop()
            progress("Adding shops")
            await _add_overdue_shops(server.data, _IN_ALL - _SERVED)
            await server.start()
            restarted_s = await _add_one(server, shops, 0)
            busy_s = await _add_one(server, shops, 1)
            progress("Waiting for the overdue shops")
            await _until_counted(server, "failure", _IN_ALL - _SERVED)
            idle_s = await _add_one(server, shops, 2)
            unknown_s = await _add_one(server, shops, _SERVED)
            status_s = [await _time(server, "/status") for _ in range(min(plan.size.repeats, 10))]
            metrics_s = await _time(server, "/metrics")
    return [
        Figure(f"{_SERVED} links at {_SERVED} shops, until all are read", list_s, "s", at_most=10),
        Figure("shops for the rest", _IN_ALL),
        Figure("one add, just after a restart, all overdue", restarted_s, "s", at_most=2),
        Figure("the next add", busy_s, "s", at_most=2),
        Figure("one add, nothing overdue", idle_s, "s", at_most=2),
        Figure("one add at a new shop, after its robots.txt", unknown_s, "s"),
        latencies("/status", status_s)[0],
        Figure("/status, slowest", 1000 * max(status_s), "ms", at_most=200),
        Figure("/metrics", 1000 * metrics_s, "ms"),
    ]


async def _read_a_list(server: Server, shops: _Shops) -> float:
    rows = "".join(f"{shops.link(n, 'listed')},5%\n" for n in range(_SERVED))
    began = time.monotonic()
    await server.admin.lines("POST", "/imports", f"url,target\n{rows}".encode())
    await _until_counted(server, "observation", _SERVED)
    return time.monotonic() - began


async def _until_counted(server: Server, result: str, wanted: int) -> None:
    began, count = time.monotonic(), 0
    while count < wanted:
        require(time.monotonic() - began < _WAIT_MAX_S, f"only {count} of {wanted} outcomes came")
        await asyncio.sleep(0.25)
        count = sum(
            times
            for actor in (await server.admin.get("/status?limit=1"))["actors"]
            for key, times in actor["counts"].items()
            if key.startswith("outcomes|") and key.endswith(result)
        )


async def _add_one(server: Server, shops: _Shops, shop: int) -> float:
    """The seconds until the shop is asked for the page."""
    url, began = shops.link(shop, "added"), time.time()
    await server.admin.post("/alerts", {"product_url": url, "target_cents": 1})
    while url not in shops.arrivals_s:
        require(time.time() - began < _WAIT_MAX_S, "an added link was never fetched")
        await asyncio.sleep(0.02)
    return shops.arrivals_s[url] - began


async def _time(server: Server, path: str) -> float:
    await asyncio.sleep(0.25)  # or it would share the last call's answers from the actors
    began = time.perf_counter()
    await server.admin.get(path)
    return time.perf_counter() - began


async def _add_overdue_shops(data: Path, count: int) -> None:
    """They are not listed, so each order goes the whole way round but is refused unsent."""
    commit, since = Commit(), int(time.time() * SECOND) - 2 * DAY
    for n in range(count):
        url = f"https://shop-{n}.invalid/p"
        product = commands.create(product_id(url), url, Lane.TRACKED, since)
        product.schedule, product.watch = replace(product.schedule, tier=Lane.TRACKED), Watch(1)
        counts = dict.fromkeys(product.count_keys(), 1)
        commit.put(PRODUCTS, product).put(SHOP_COUNTS, ShopCounts(product.host, "shard-0", counts))
    async with open_database(Settings(), data) as db:
        await db.commit(commit)
