"""Searches of rival shops, through a real server."""

import json
import sqlite3
from contextlib import closing
from random import Random

import pytest

from gateway.api.catalogs.finding.runner import rewind_searches
from lowtide.catalog.finding.search import Search
from lowtide.times import DAY
from sim.scenarios.catalog.finding.goods import Goods, catalog_file
from sim.scenarios.catalog.finding.rivals import SitemapRival
from sim.scenarios.catalog.finding.run import score, searched, simulate
from sim.scenarios.catalog.run import table, upload
from storage.adapters.memory import MemoryDatabase
from storage.ports import Commit, Span
from storage.tables.searches import SEARCHES, SEARCHES_BY_DUE
from tests.catalog.test_catalogs import new_catalog, put, run
from tests.support.fixtures import QUICK, lowtide, track, until
from tests.support.site import Site, answer, product_page, sell_coffee

ITEMS = "sku,title,gtin\nC,Coffee beans 500 g,4006381333931\nK,Trail Kettle TK150,\n"


def sitemap(shop, *paths):
    links = [path if "://" in path else shop.url + path for path in paths]
    shop.routes["/sitemap.xml"] = answer(200, "\n".join(links))


async def search(client, catalog, shop):
    """Each link's item and state, after a whole round."""
    await client.post(f"/catalogs/{catalog}/searches", {"url": shop.url})
    listings = await searched(client, catalog)
    return {row["url"].removeprefix(shop.url): (row["sku"], row["match_state"]) for row in listings}


@pytest.mark.slow
async def test_four_kinds_of_rival_with_near_misses():
    report = await simulate(16, 3, in_process=True, progress=lambda _: None)
    assert [check for check, passed in report.checks.items() if not passed] == []
    assert all(shop.linked > shop.true / 4 for shop in report.shops)


async def test_a_search_keeps_to_the_rules_and_to_what_a_person_decided(start, shop, receiver):
    server = await start(rules=f'{QUICK}\npaths = ["/p/"]')
    admin = server.admin
    catalog = await new_catalog(admin, ITEMS, continuous=False)
    sell_coffee(shop, "/p/17", "9.00")
    shop.sell("/p/trail-kettle", "30.00", title="Acme Trail Kettle TK150 steel")
    shop.routes["/robots.txt"] = answer(200, "User-agent: *\nDisallow: /p/secret")
    others = [f"/p/lamp-{n}" for n in range(3)]
    for path in others:
        shop.sell(path, "5.00", title="Desk lamp", sku=path)
    barred = ("/p/secret-coffee-beans", "/outlet/coffee-beans", f"{receiver.url}/p/coffee-beans")
    sitemap(shop, *others, "/p/17", "/p/trail-kettle", *barred)

    ran = await lowtide("catalog", "find", "Gear", shop.url, server=server)
    assert (ran.status, "1 linked, 1 in review" in ran.out) == (0, True), ran
    found = {"/p/17": ("C", "exact"), "/p/trail-kettle": ("K", "review")}
    assert await search(admin, catalog, shop) == found
    products = [seen.path for seen in shop.seen if seen.path not in ("/robots.txt", "/sitemap.xml")]
    assert sorted(products) == sorted([*others, *found]) and receiver.seen == []

    items = (await admin.get(f"/catalogs/{catalog}/items"))["items"]
    coffee, kettle = (f"/items/{item['item_id']}/listings" for item in items)
    await put(admin, kettle, url=f"{shop.url}/p/trail-kettle", decision="rejected")
    await put(admin, coffee, url=f"{shop.url}/p/17", decision="removed")
    await upload(
        admin, catalog, f"{ITEMS}L,Trail Kettle TK150 steel lid,\n".encode(), "replace=true"
    )
    sell_coffee(shop, "/p/18", "8.00")
    sitemap(shop, "/p/17", "/p/18", "/p/trail-kettle")
    later = {"/p/18": ("C", "exact"), "/p/trail-kettle": ("K", "unmatched")}
    assert await search(admin, catalog, shop) == later
    assert (
        await lowtide("catalog", "find", "Gear", shop.host, "--stop", server=server)
    ).status == 0
    assert (await admin.get(f"/catalogs/{catalog}/searches"))["searches"] == []


async def test_it_repeats_for_as_long_as_the_admin_lets_its_starter_search(start, shop):
    admin = (await start(rules=f'{QUICK}\ndiscover_interval = "1s"')).admin
    ana = await admin.new_user("ana")
    catalog, user = await new_catalog(ana, ITEMS), f"/users/{(await ana.get('/me'))['user_id']}"
    path = f"/catalogs/{catalog}/searches"
    assert (await ana.call("POST", path, {"url": shop.url}))[0] == 403
    assert (await ana.call("PATCH", user, {"may_search": True}))[0] == 403
    assert shop.seen == []
    await admin.call("PATCH", user, {"may_search": True})
    started = f"/searches/{(await ana.post(path, {'url': shop.url}))['search_id']}"
    assert (await admin.call("GET", started))[0] == 404

    async def says(words):
        return words in ((await ana.get(started))["problem"] or "")

    await until(lambda: says("no product was read at this shop"))
    sitemap(shop, "/c/coffee")  # which names only a category, whose one link has no price
    shop.routes["/c/coffee"] = "<h1>Our range</h1><a href='/p/1'>Beans</a>"
    sell_coffee(shop, "/p/1", "9.00")
    assert [row["sku"] for row in await until(lambda: table(ana, catalog, "listings"))] == ["C"]
    await admin.call("PATCH", user, {"may_search": False})
    await until(lambda: says("an admin must let ana search shops"))


@pytest.mark.slow
async def test_likely_links_go_first_under_the_limit_and_a_restart_loses_nothing(start):
    random, rate = Random(1), 10
    goods = Goods(random)
    items = goods.items(6)
    async with SitemapRival(random) as rival:
        rival.stock(goods.unrelated(30) + items)
        server = await start(
            '[network]\nallow_private = ["127.0.0.0/8"]\n'
            f'[shops.rival]\nhosts = ["{rival.origin}"]\nrequests_per_second = {rate}\n'
        )
        catalog = await new_catalog(server.admin)
        await upload(server.admin, catalog, catalog_file(items))
        await server.admin.post(f"/catalogs/{catalog}/searches", {"url": rival.origin})
        await until(lambda: table(server.admin, catalog, "listings"))
        await server.restart()
        result = score("rival", rival, await searched(server.admin, catalog))
    assert (result.linked, result.wrong_links) == (6, 0)
    times, paths = zip(*rival.requests, strict=True)
    assert all(late - early >= 1e9 for early, late in zip(times, times[rate:], strict=False))
    assert paths.count("/maps/0.xml.gz") == 1
    assert all(rival.sold[path].sku for path in [path for path in paths if path in rival.sold][:2])


async def test_match_links_what_discovery_has_read(start, shop):
    sell_coffee(shop, "/p/17", "9.00", canonical=False)
    shop.routes["/p/18"] = product_page("30.00", title="Steel TK-150 Trail Kettle")
    sitemap(shop, "/p/17", "/p/18")
    server = await start(rules=f"{QUICK}\ndiscover = true")
    ana = await server.admin.new_user("ana")
    catalog, found = await new_catalog(ana, ITEMS), {}
    await server.admin.post("/products", {"urls": [sell_coffee(shop, "/p/mine?token=x", "1.00")]})

    async def match():
        cursor = ""
        while cursor is not None:
            page = await ana.post(f"/catalogs/{catalog}/matches?limit=1{cursor}")
            found.update({each["sku"]: each["url"] for each in page["matches"]})
            cursor = page["next"] and f"&cursor={page['next']}"
        return len(found) == 2

    await until(match)
    assert found == {"C": f"{shop.url}/p/17", "K": f"{shop.url}/p/18"}
    assert "token" not in json.dumps(await table(ana, catalog, "listings"))


async def test_variants_that_only_a_products_page_lists_are_found(server, shop):
    gtins = {"250 g": "4006381333948", "500 g": "4006381333931"}
    offers = [
        {"@type": "Offer", "name": size, "sku": size[:3], "gtin13": gtin, "price": price}
        | {"priceCurrency": "USD", "url": f"{shop.url}/beans?variant={size[:3]}"}
        for (size, gtin), price in zip(gtins.items(), ("5.00", "9.00"), strict=True)
    ]
    data = json.dumps({"@type": "Product", "name": "Coffee beans", "mpn": "CB-1", "offers": offers})
    shop.routes["/beans"] = (
        f'<script type="application/ld+json">{data}</script><h1>Coffee beans</h1>'
    )
    sitemap(shop, "/beans")
    catalog = await new_catalog(server.admin, ITEMS)
    assert await search(server.admin, catalog, shop) == {"/beans?variant=500": ("C", "exact")}
    await run(server.admin, catalog)
    last = (await table(server.admin, catalog, "observations"))[-1]
    assert (last["raw_variant"], last["raw_mpn"]) == ("500 g", "CB-1")


async def test_a_woocommerce_list_is_read_and_the_own_shop_is_no_rival(server, shop):
    admin = server.admin
    prices = {"price": "900", "currency_code": "USD", "currency_minor_unit": 2}
    listed = {"id": 1, "name": "Coffee beans 500 g", "type": "simple", "prices": prices}
    listed["permalink"] = sell_coffee(shop, "/product/coffee/", "9.00")
    shop.routes["/wp-json/wc/store/v1/products"] = json.dumps([listed])
    async with Site("127.0.0.2") as mine:
        rows = f"sku,gtin,own url\nC,4006381333931,\nK,,{mine.sell('/kettle', '30.00')}"
        catalog = await new_catalog(admin, rows, continuous=False)
        await track(admin, sell_coffee(mine, "/coffee", "9.50"), 1)
        assert (await admin.post(f"/catalogs/{catalog}/matches"))["matches"] == []
        status, why = await admin.call("POST", f"/catalogs/{catalog}/searches", {"url": mine.url})
        assert (status, "your own shop" in why["detail"]) == (409, True)
        assert await search(admin, catalog, shop) == {"/product/coffee/": ("C", "exact")}


async def test_an_own_page_at_a_marketplace_is_not_found_as_a_rivals(server, shop):
    own, rival = sell_coffee(shop, "/mine", "9.00"), sell_coffee(shop, "/other", "8.00")
    rows = f"sku,gtin,own url,rival\nC,4006381333931,{own},{rival}"
    catalog = await new_catalog(server.admin, rows, continuous=False)
    await run(server.admin, catalog)
    sitemap(shop, "/mine", "/other")
    assert list(await search(server.admin, catalog, shop)) == ["/other"]
    (done,) = (await server.admin.get(f"/catalogs/{catalog}/searches"))["searches"]
    assert (done["products_read"], done["linked"]) == (2, 0)


async def test_nothing_names_a_catalog_or_its_owner_once_they_are_deleted(server, shop):
    admin, ana = server.admin, await server.admin.new_user("ana")
    user = (await ana.get("/me"))["user_id"]
    await admin.call("PATCH", f"/users/{user}", {"may_search": True})
    sell_coffee(shop, "/p/17", "9.00")
    sitemap(shop, "/p/17")
    catalog = await new_catalog(ana, ITEMS, continuous=False)
    await search(ana, catalog, shop)
    await upload(ana, catalog, f"sku,rival\nK,{shop.url}/dead\nL,{shop.url}/dropped".encode())
    await ana.post(f"/catalogs/{catalog}/rules", {"rule": "move"})
    await run(ana, catalog)
    await ana.delete(f"/items/{(await table(ana, catalog, 'matrix'))[-1]['item_id']}")
    await ana.delete("/me")

    def is_clean():
        with closing(sqlite3.connect(server.data / "lowtide.sqlite")) as db:
            return not any(catalog[4:] in row or user in row for row in db.iterdump())

    await until(is_clean)


async def test_searches_that_a_wrong_clock_put_off_are_due_at_once():
    db, now, wrong = MemoryDatabase(), 100 * DAY, 400 * DAY
    commit = Commit()
    for name, state, finished_at, due_at in (
        ("right", "done", now - 1, now + DAY),
        ("rested", "done", wrong, wrong + DAY),
        ("busy", "searching", None, wrong),
    ):
        commit.put(SEARCHES, Search("c", name, "", "u", due_at, state, finished_at=finished_at))
    await db.commit(commit)
    await rewind_searches(db, now)
    due = await db.scan(SEARCHES_BY_DUE, Span.until(now), limit=9)
    assert {each.shop for each in due} == {"rested", "busy"}
