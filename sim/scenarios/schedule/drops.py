"""How soon a real server tells of drops at a shop with category pages, with no setting for it."""

import asyncio
import random
import time
from datetime import datetime

from msgspec import Struct

from sim.harness.client import for_each
from sim.harness.server import LOOPBACK, Server, shop_settings
from sim.shop.categories import CategoryShop

_SETTLE_S = 20
_LIARS = 10


class Told(Struct):
    drops: int
    told: int
    mean_delay_s: float
    longest_delay_s: float
    false_alerts: int
    list_requests: int  # these two are counted from the first drop
    product_requests: int


async def measure(products: int, limit: int, drops: int, seed: int, *, in_process: bool) -> Told:
    """A price drops every second, and some tiles show a drop that their pages do not."""
    async with CategoryShop(products) as shop:
        settings = LOOPBACK + shop_settings("shop", shop.host, limit, "1s")
        async with Server(settings, in_process=in_process) as server:
            numbers: dict[str, int] = {}

            async def track(n: int) -> None:
                body = {"product_url": shop.url(n), "target_cents": shop.cents[n] * 9 // 10}
                numbers[(await server.admin.post("/alerts", body))["alert_id"]] = n

            await for_each(range(products), track)
            round_s = products / limit
            async with asyncio.timeout(3 * round_s + 60):
                while not all(shop.requests[f"/p/{n}"] for n in range(products)):
                    await asyncio.sleep(1)
            await asyncio.sleep(_SETTLE_S)

            chosen = random.Random(seed).sample(range(products), drops + _LIARS)
            shop.tiles = {n: shop.cents[n] * 4 // 5 for n in chosen[drops:]}
            shop.requests.clear()
            dropped: dict[int, float] = {}
            for n in chosen[:drops]:
                shop.cents[n], dropped[n] = shop.cents[n] * 4 // 5, time.time()
                await asyncio.sleep(1)
            fired: dict[int, float] = {}
            ends = time.monotonic() + round_s + 10
            while not fired.keys() >= dropped.keys() and time.monotonic() < ends:
                await asyncio.sleep(1)
                for each in await server.admin.all("notifications"):
                    at = datetime.fromisoformat(each["created_at"]).timestamp()
                    fired[numbers[each["alert_id"]]] = at
            delays = [fired[n] - at for n, at in dropped.items() if n in fired]
            return Told(
                drops,
                len(delays),
                sum(delays) / max(len(delays), 1),
                max(delays, default=0),
                len(fired.keys() - dropped.keys()),
                shop.served("/c/"),
                shop.served("/p/"),
            )
