"""Lists through a real server."""

import pytest

from sim.harness.client import for_each
from sim.scenarios.catalog.run import finished, table, upload
from sim.shop.categories import CategoryShop
from tests.support.fixtures import inbox_of, lowtide, settings_for, until

pytestmark = pytest.mark.slow

TIGHT = 'requests_per_second = 20\nmin_interval = "1s"'


async def notes(server):
    return " ".join(
        note for s in (await server.admin.get("/status"))["shops"] for note in s["notes"]
    )


async def test_categories_are_found_save_requests_and_can_be_turned_off(start):
    async with CategoryShop(60, per_page=20, pages=3) as shop:
        server = await start(settings_for(shop, rules=TIGHT))
        admin = server.admin

        async def track(n):
            await admin.post("/alerts", {"product_url": shop.url(n), "target_cents": 9000})

        async def saves():
            return "3 pages in use" in await notes(server)

        await for_each(range(60), track)
        await until(saves, 90)
        shop.tiles[1], shop.cents[55] = 8000, 8500
        checks = shop.requests["/p/1"]
        await inbox_of(admin, 1)
        await until(lambda: shop.requests["/p/1"] > checks)
        assert "By its lists" in (await lowtide("plan", "example", server=server)).out
        assert [each["cents"] for each in await admin.all("notifications")] == [8500]

        await admin.call("PATCH", "/shops/example", {"lists": False})

        async def stopped():
            return not (await admin.get("/shops/example/limit"))["list_pages"]

        async def unused():
            return await stopped() and "0 pages in use" in await notes(server)

        await until(unused, 60)


async def test_three_products_start_no_crawl_but_an_admin_may_name_an_allowed_list(start):
    async with CategoryShop(20, per_page=10, pages=1) as shop:
        rules = 'requests_per_second = 20\nmin_interval = "50ms"\npaths = ["/p/", "/c/0"]'
        admin = (await start(settings_for(shop, rules=rules))).admin
        for n in range(3):
            await admin.post("/alerts", {"product_url": shop.url(n), "target_cents": 9000})
        await until(lambda: shop.served("/p/") > 15)
        assert shop.served("/c/") == 0

        async def refused():
            polls = (await admin.get("/shops/example/polls"))["polls"]
            return any("only paths under" in (poll["problem"] or "") for poll in polls)

        named = [f"http://{shop.host}/c/{n}" for n in range(2)]
        await admin.call("PATCH", "/shops/example", {"list_pages": named})
        await until(lambda: shop.requests["/c/0"])
        await until(refused)
        assert shop.requests["/c/1"] == 0


async def test_runs_take_prices_from_proven_lists_and_say_so(start):
    async with CategoryShop(400, per_page=50, pages=8) as shop:
        admin = (await start(settings_for(shop, rules=TIGHT.replace("20", "8")))).admin
        catalog = (await admin.post("/catalogs", {"name": "K", "continuous": False}))["catalog_id"]
        rows = "sku,url\n" + "".join(f"K-{n},{shop.url(n)}\n" for n in range(400))
        await upload(admin, catalog, rows.encode(), "trust_links=true")
        started = await admin.post(f"/catalogs/{catalog}/runs", {"within": "100s"})
        run = await finished(admin, started["run_id"])
        assert (run["state"], run["observed"]) == ("accepted", 400)
        sources = [row["source"] for row in await table(admin, catalog, "observations")]
        assert sources.count("list") >= run["shops"][0]["from_lists"] > 100
        plan = await admin.post(f"/catalogs/{catalog}/runs", {"within": "100s"})
        assert plan["plan"]["shops"][0]["requests_saved"] > 100
        assert (await finished(admin, plan["run_id"]))["shops"][0]["from_lists"] > 100
