"""Searches four rivals for a catalog with no links, and checks the links against what they sell."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from random import Random
from typing import Any

from msgspec import Struct

from sim.harness.client import Client
from sim.harness.server import LOOPBACK, Progress, Server, shop_settings
from sim.scenarios.catalog.finding.goods import Goods, catalog_file
from sim.scenarios.catalog.finding.rivals import RIVALS, Rival
from sim.scenarios.catalog.run import table, upload

FOUND_SHARE = 0.95

_STOCKED_SHARE = 0.75
_RATE = 100


class RivalResult(Struct):
    shop: str
    products: int
    true: int  # listings of the catalog's items
    linked: int  # of those, to the right item and with no person asked
    in_review: int  # of those, under the right item
    wrong_links: int
    wrong_in_review: int
    requests: int


class Report(Struct):
    shops: list[RivalResult]
    checks: dict[str, bool]


async def searched(client: Client, catalog: str, progress: Progress = lambda _: None) -> list[Any]:
    """The catalog's listings, once its searches are done and every link is judged."""
    while True:
        searches = (await client.get(f"/catalogs/{catalog}/searches"))["searches"]
        if all(each["state"] == "done" for each in searches):
            listings = await table(client, catalog, "listings")
            if all(row["observed_at"] for row in listings):
                return listings
        read, known = (sum(each[n] for each in searches) for n in ("products_read", "products"))
        progress(f"{read:,} of {known:,} products read")
        await asyncio.sleep(0.3)


async def simulate(size: int, seed: int, *, in_process: bool, progress: Progress) -> Report:
    random = Random(seed)
    goods = Goods(random)
    items = goods.items(size)
    rivals = {name: kind(random) for name, kind in RIVALS.items()}
    async with AsyncExitStack() as stack:
        settings = LOOPBACK
        for name, rival in rivals.items():
            await stack.enter_async_context(rival)
            stocked = random.sample(items, round(size * _STOCKED_SHARE))
            stock = stocked + goods.near_misses(items) + goods.unrelated(2 * size)
            rival.stock(random.sample(stock, len(stock)))
            settings += shop_settings(name, rival.origin, _RATE, "30m")
        client = (await stack.enter_async_context(Server(settings, in_process=in_process))).admin
        catalog = (await client.post("/catalogs", {"name": "Range"}))["catalog_id"]
        await upload(client, catalog, catalog_file(items))
        for rival in rivals.values():
            await client.post(f"/catalogs/{catalog}/searches", {"url": rival.origin})
        listings = await searched(client, catalog, progress)
    results = [score(name, rival, listings) for name, rival in rivals.items()]
    checks = {
        f"{FOUND_SHARE:.0%} of each shop's true listings are linked or in review": all(
            each.linked + each.in_review >= FOUND_SHARE * each.true for each in results
        ),
        "no automatic link is wrong": not any(each.wrong_links for each in results),
    }
    return Report(results, checks)


def score(name: str, rival: Rival, listings: list[Any]) -> RivalResult:
    counts = Counter[tuple[bool, bool]]()
    for row in listings:
        if row["shop"] == name and row["match_state"] != "unmatched":
            sold = rival.sold.get(row["url"].removeprefix(rival.origin))
            counts[sold is not None and sold.sku == row["sku"], row["match_state"] == "review"] += 1
    return RivalResult(
        name,
        len(rival.sold),
        sum(good.sku is not None for good in rival.sold.values()),
        linked=counts[True, False],
        in_review=counts[True, True],
        wrong_links=counts[False, False],
        wrong_in_review=counts[False, True],
        requests=len(rival.requests),
    )
