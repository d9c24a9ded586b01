"""Runs a real server on a scratch folder, fills it through the API, and lowers a price."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

from actors.core.web import Response
from lowtide.money import from_cents
from lowtide.times import to_datetime
from sim.harness.server import LOOPBACK, Server, shop_settings
from sim.scenarios.demo.goods import SHOPS, Good, past_year, stock
from sim.scenarios.demo.pictures import png
from sim.shop import Catalog, Product, Shop

_SALE_CENTS = 6199


async def run(
    say: Callable[[str], None], show: Callable[[str], object], *, ray: bool, drop_after_s: float
) -> None:
    """Until it is interrupted. `show` is given a sign-in link."""
    task = asyncio.current_task()
    assert task is not None
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    goods = stock()
    with suppress(asyncio.CancelledError):
        async with AsyncExitStack() as stack:
            shops = {name: Shop(Catalog(), full_size=False) for name in SHOPS}
            hosts = {name: (await stack.enter_async_context(s)).host for name, s in shops.items()}
            products = [_stock(shops[good.shop], good) for good in goods]
            say("Starting three simulated shops and a server...")
            settings = LOOPBACK + "".join(shop_settings(*each, 10, "5s") for each in hosts.items())
            server = await stack.enter_async_context(Server(settings, in_process=not ray))
            links = {good.title: f"http://{hosts[good.shop]}{good.path}" for good in goods}
            await _fill(server, goods, links)
            show((await server.admin.post("/sign-in-links"))["url"])
            say(f"For client commands: export LOWTIDE_DATA={server.data}")
            say(f"A sale begins in {drop_after_s:g} seconds. Ctrl-C ends the demo.")

            await asyncio.sleep(drop_after_s)
            shops[goods[0].shop].sell(products[0], _SALE_CENTS)
            while not (told := await _told(server)):
                await asyncio.sleep(0.3)
            say(f"\n{told}")
            while server.running:
                await asyncio.sleep(1)


def _stock(shop: Shop, good: Good) -> Product:
    picture = f"{good.path}.png"
    shop.files[picture] = Response(
        200, {"content-type": "image/png"}, png(good.colour, good.shapes)
    )
    number = len(shop.catalog.products)
    product = Product(number, good.title, good.cents, good.cents, good.in_stock, good.path)
    product.image, product.currency = shop.origin + picture, SHOPS[good.shop]
    shop.stock(product)
    return product


async def _fill(server: Server, goods: list[Good], links: dict[str, str]) -> None:
    now = time.time_ns() // 1_000_000
    rows = (
        f"{links[good.title]},{to_datetime(at).isoformat()},"
        f"{from_cents(cents, SHOPS[good.shop])},{in_stock}\n"
        for good in goods
        for at, cents, in_stock in past_year(good, now)
    )
    sheet = "url,date,price,stock\n" + "".join(rows)
    if "summary" not in (await server.admin.lines("POST", "/imports", sheet.encode()))[-1]:
        raise server.fault("did not import the demo's history")
    alerts = ({"product_url": links[good.title], **good.alert} for good in reversed(goods))
    await asyncio.gather(*(server.admin.post("/alerts", alert) for alert in alerts))


async def _told(server: Server) -> str | None:
    inbox = await server.admin.all("notifications")
    return next((each["message"] for each in inbox if each["cents"] == _SALE_CENTS), None)
