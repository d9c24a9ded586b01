"""Two runs over 14 shops, checked against what the shops served.

In the first, every shop behaves. Then all prices move, and one shop gives empty shells for 11% of
its pages and HTTP 429 for 8%. Another has duplicate links to each variant throughout.
"""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from datetime import datetime
from random import Random
from typing import Any

from msgspec import Struct

from actors.core.web import Response
from sim.harness.client import Client
from sim.harness.server import LOOPBACK, Progress, Server, shop_settings
from sim.scenarios.catalog.items import SHOPS, catalog_file, rival, sku
from sim.shop import Shop
from sim.shop.misbehaviour import SHELL

SHELL_SHARE = 0.11
REFUSAL_SHARE = 0.08

_FAULTY = "shop01"
_REFUSAL = Response(429, {"retry-after": "1"}, b"")


class ShopResult(Struct):
    shop: str
    expected: int
    served: int  # by the shop's own count
    observed: int
    not_observed: dict[str, int]
    duplicates: int
    verdict: str


class Report(Struct):
    shops: list[ShopResult]
    checks: dict[str, bool]


async def upload(client: Client, catalog: str, file: bytes, query: str = "") -> Any:
    """The last line of an import's answer."""
    return (await client.lines("POST", f"/catalogs/{catalog}/imports?{query}", file))[-1]


async def table(client: Client, catalog: str, name: str, query: str = "") -> list[Any]:
    path = f"/catalogs/{catalog}/export?format=jsonl&table={name}&{query}"
    return await client.lines("GET", path)


async def finished(client: Client, run: str, progress: Progress = lambda _: None) -> Any:
    while (found := await client.get(f"/runs/{run}"))["state"] not in ("accepted", "missed"):
        progress("Run {number}: {observed:,} of {expected:,} observed".format_map(found))
        await asyncio.sleep(0.2)
    return found


async def simulate(
    items: int,
    seed: int,
    *,
    in_process: bool,
    more_settings: str = "",
    progress: Progress,
) -> Report:
    random = Random(seed)
    shops = {f"shop{n:02d}": rival(items, random, duplicates=n == 2) for n in range(1, SHOPS + 1)}
    async with AsyncExitStack() as stack:
        settings = f"{more_settings}\n{LOOPBACK}"
        for name, shop in shops.items():
            await stack.enter_async_context(shop)
            settings += shop_settings(name, shop.origin, 500, "1s")
        client = (await stack.enter_async_context(Server(settings, in_process=in_process))).admin
        made = await client.post("/catalogs", {"name": "Rivals", "continuous": False})
        catalog = made["catalog_id"]
        await upload(client, catalog, catalog_file(list(shops.values()), items))

        async def run() -> Any:
            started = await client.post(f"/catalogs/{catalog}/runs", {"within": f"{120 + items}s"})
            return await finished(client, started["run_id"], progress)

        await run()
        before = {name: _prices_served(shop) for name, shop in shops.items()}
        for shop in shops.values():
            for product in shop.catalog.products:
                shop.sell(product, product.cents + random.randrange(1, 99))
        bad = [SHELL] * round(SHELL_SHARE * items) + [_REFUSAL] * round(REFUSAL_SHARE * items)
        for answer, item in zip(bad, random.sample(range(items), len(bad)), strict=True):
            shops[_FAULTY].catalog.products[item].instead = answer
        second = await run()
        listings = await table(client, catalog, "listings")
        rows = await table(client, catalog, "observations")
        return _check(shops, before[_FAULTY], second, listings, rows)


def _prices_served(shop: Shop) -> dict[int, int]:
    """By item, since the last call."""
    return {page.product: page.cents for page in shop.take_record().served}


def _check(
    shops: dict[str, Shop],
    last_good: dict[int, int],
    run: Any,
    listings: list[Any],
    rows: list[Any],
) -> Report:
    answers = [product.instead for product in shops[_FAULTY].catalog.products]
    items, said = len(answers), {each["name"]: each for each in run["shops"]}
    served = {name: _prices_served(shop) for name, shop in shops.items()}
    fields = ("observed", "not_observed", "duplicates", "verdict")
    results = [
        ShopResult(name, said[name]["expected"], len(prices), *map(said[name].get, fields))
        for name, prices in served.items()
    ]
    true = {
        (name, sku(item)): cents
        for name, prices in (served | {_FAULTY: last_good}).items()
        for item, cents in prices.items()
    }
    ranked = [row for row in listings if row["rank"]]
    started = datetime.fromisoformat(run["started_at"])
    old = {row["shop"] for row in listings if datetime.fromisoformat(row["observed_at"]) < started}
    counts = Counter((row["run_id"], row["shop"], row["item_sku"]) for row in rows)
    failed = [row for row in rows if row["quality"] == "rejected"]
    checks = {
        "each shop's coverage is what it served": all(
            (each.expected, each.observed) == (items, each.served) for each in results
        ),
        "shells and refusals are counted by cause": results[0].not_observed
        == {"shell": answers.count(SHELL), "blocked": answers.count(_REFUSAL)},
        "only the shop that fell short is quarantined": [r.verdict for r in results]
        == ["quarantined"] + ["accepted"] * (len(shops) - 1),
        "there is one observation for each run and offer": set(counts.values()) == {1}
        and len(counts) == 2 * items * len(shops),
        "each offer is ranked once, at its last good price": len(ranked) == len(true)
        and {(row["shop"], row["sku"]): row["cents"] for row in ranked} == true,
        "only the quarantined shop's prices keep their old age": old == {_FAULTY},
        "what was not observed has no price and no stock": bool(failed)
        and all(row["price_cents"] is None and row["availability"] is None for row in failed),
    }
    return Report(results, checks)
