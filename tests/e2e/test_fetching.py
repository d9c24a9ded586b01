import asyncio
import gzip
import time
from itertools import pairwise

import pytest
from aiohttp import web

from tests.support.fixtures import QUICK, fetched_again, inbox_of, settings_for, shown, track, until
from tests.support.site import Site, answer, hang, product_page


async def test_every_request_takes_a_token_and_sends_are_spread(start, shop):
    server = await start(rules='requests_per_second = 20\nmin_interval = "100ms"')
    shop.routes["/flaky"] = 502
    for n in range(20):
        shop.routes[f"/short{n}"] = answer(302, Location=f"/p{n}")
        shop.sell(f"/p{n}", "10.00", sku=f"S{n}")
    urls = [f"{shop.url}/short{n}" for n in range(20)] + [f"{shop.url}/flaky"]
    await server.admin.post("/products", {"urls": urls})
    await until(lambda: len(shop.seen) > 70)

    times = [seen.at for seen in shop.seen]
    assert min(later - earlier for earlier, later in zip(times, times[20:], strict=False)) > 0.9
    assert len(shop.hits("/flaky")) >= 2
    assert "Lowtide" in shop.seen[0].headers["User-Agent"]


async def test_robots_txt_is_obeyed_on_every_hop_with_its_crawl_delay(server, shop):
    shop.routes["/robots.txt"] = "\ufeffUser-agent: *\nDisallow: /private\nCrawl-delay: 0.4"
    shop.routes["/hop"] = answer(302, Location="/private/kettle")
    shop.sell("/private/kettle", "10.00")
    for path in ("/private/kettle", "/hop"):
        body = {"product_url": shop.url + path, "target_cents": 1}
        status, problem = await server.admin.call("POST", "/alerts", body)
        assert (status, "robots.txt" in problem["detail"]) == (422, True)
    await track(server.admin, shop.sell("/public", "10.00"), 1)

    assert not shop.hits("/private/kettle")
    assert min(b.at - a.at for a, b in pairwise(shop.seen)) > 0.35
    assert await server.admin.all("alerts") != []


async def test_an_unreachable_robots_txt_forbids_all_until_it_answers(server, shop):
    shop.routes["/robots.txt"] = 500
    (added,) = (await server.admin.post("/products", {"urls": [shop.sell("/k", "5.00")]}))[
        "products"
    ]
    await until(lambda: len(shop.hits("/robots.txt")) >= 3)
    assert not shop.hits("/k")
    del shop.routes["/robots.txt"]
    await shown(server.admin, added["product_id"], 500)


async def test_retry_after_is_honoured_across_a_restart(server, shop):
    alert = await track(server.admin, shop.sell("/k", "79.99"), 6500)
    shop.routes["/k"] = answer(429, Retry_After="8")

    async def backing_off():
        return (await server.admin.get("/status"))["shops"][0]["backoff_until"]

    await until(backing_off)
    refused_at, asked = shop.seen[-1].at, len(shop.seen)
    product = await server.admin.get(f"/products/{alert['product_id']}")
    assert (product["current_cents"], product["availability"]) == (7999, "in_stock")
    shop.sell("/k", "64.00")
    await server.restart()
    await inbox_of(server.admin, 1)
    assert shop.seen[asked].at - refused_at >= 8


async def test_a_block_page_slows_the_shop_and_is_not_a_price(server, shop):
    alert = await track(server.admin, shop.sell("/k", "79.99"), 6500)
    shop.routes["/k"] = (
        "<html><title>Robot check</title><body><h1>Are you a robot?</h1>"
        "<p>Solve this captcha to continue. Error 1.00</p></body></html>"
    )

    async def slowed():
        (status,) = (await server.admin.get("/status"))["shops"]
        return status["backoff_share"] < 1 and status["failures"]["fetch"]

    await until(slowed)
    history = await server.admin.get(f"/products/{alert['product_id']}/history")
    assert [(s["cents"], s["availability"]) for s in history["segments"]] == [(7999, "in_stock")]


async def test_hostile_pages_are_refused_and_stall_nothing(server, shop):
    async def endless(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for _ in range(400):
            await response.write(b"<p>more</p>" * 10_000)

    async def bomb(request):
        body = gzip.compress(bytes(50_000_000), 1)
        return web.Response(body=body, headers={"Content-Encoding": "gzip"})

    shop.routes |= {"/endless": endless, "/bomb": bomb, "/nested": "<div>" * 300_000}
    shop.routes |= {"/loop": answer(302, Location="/loop"), "/text": "<h1>About us</h1>"}
    for path in ("/endless", "/bomb", "/nested", "/loop", "/text", "/missing"):
        body = {"product_url": shop.url + path, "target_cents": 100}
        status, problem = await server.admin.call("POST", "/alerts", body)
        assert (path, status) == (path, 404)
        assert "product_url" in problem["detail"]
    assert await server.admin.all("alerts") == []
    assert (await track(server.admin, shop.sell("/k", "9.00"), 100))["current_cents"] == 900


async def test_a_slow_shop_delays_no_other_and_its_alert_arms_later(start, shop):
    async with Site() as slow:
        other = f'[shops.slow]\nhosts = ["{slow.host}"]\n{QUICK}'
        server = await start(settings_for(shop) + other)
        released = asyncio.Event()

        async def late(request):
            await released.wait()
            return await answer(200, product_page("79.99"))(request)

        slow.routes |= {f"/h{n}": hang for n in range(300)} | {"/late": late}
        body = {"product_url": f"{slow.url}/late", "drop_percent": 15}
        waiting = asyncio.create_task(server.admin.call("POST", "/alerts", body))
        await until(lambda: slow.hits("/late"))
        await server.admin.post("/products", {"urls": [f"{slow.url}/h{n}" for n in range(300)]})
        await until(lambda: len(slow.seen) > 200)
        await track(server.admin, shop.sell("/k", "9.00"), 100)

        status, alert = await waiting
        assert (status, alert["state"]) == (202, "pending")
        released.set()

        async def armed():
            return (await server.admin.get(f"/alerts/{alert['alert_id']}"))["target_cents"]

        assert await until(armed) == 6799


async def test_a_single_add_overtakes_a_bulk_add_and_status_admits_the_stretch(start, shop):
    server = await start(rules='requests_per_second = 5\ntracked_interval = "20s"')
    urls = [shop.sell(f"/p{n}", "10.00", sku=f"S{n}") for n in range(500)]
    await server.admin.post("/products", {"urls": urls})
    await until(lambda: len(shop.seen) > 3)
    before = len(shop.seen)
    await track(server.admin, shop.sell("/k", "9.00"), 100)
    assert [seen.path for seen in shop.seen].index("/k") - before < 10

    (status,) = (await server.admin.get("/status"))["shops"]
    assert status["stretch"] == pytest.approx(5, rel=0.1)
    assert "stretched" in status["notes"][0]


async def test_an_unwatched_product_keeps_its_history_and_rests(server, shop):
    alert = await track(server.admin, shop.sell("/k", "79.99"), 100)
    product = f"/products/{alert['product_id']}"
    await server.admin.delete(f"/alerts/{alert['alert_id']}")

    async def untracked():
        return (await server.admin.get(product))["tier"] == "untracked"

    await until(untracked)
    await track(server.admin, shop.sell("/other", "1.00", sku="O"), 1)
    await fetched_again(shop, "/other")
    rested_at = time.monotonic()
    await fetched_again(shop, "/other", 3)
    assert shop.hits("/k")[-1].at < rested_at
    assert (await server.admin.get(f"{product}/history"))["segments"][0]["cents"] == 7999


async def test_the_guard_stands_at_the_socket_and_on_every_redirect(start, shop):
    # Only 127.0.0.1 is allowed, so the rest of loopback stands in for a private network.
    server = await start(settings_for(shop).replace("127.0.0.0/8", "127.0.0.1/32"))
    async with Site("127.0.0.2") as inside:
        shop.routes["/hop"] = answer(302, Location=inside.sell("/k", "1.00"))
        for url in (f"{shop.url}/hop", f"{inside.url}/k"):
            body = {"product_url": url, "target_cents": 1}
            status, problem = await server.admin.call("POST", "/alerts", body)
            assert (status, "not a public address" in problem["detail"]) == (422, True)
        hook = {"type": "webhook", "url": inside.url}
        assert (await server.admin.call("POST", "/channels", hook))[0] == 422
        assert inside.seen == []


async def test_an_admin_pauses_and_restricts_a_shop_while_it_runs(start, shop):
    server = await start(top="only_listed_shops = true")
    await track(server.admin, shop.sell("/p/k", "79.99"), 6500)

    async def control(**body):
        assert (await server.admin.call("PATCH", f"/shops/{shop.host}", body))[0] == 200

    await control(paused=True)
    await asyncio.sleep(0.6)
    seen = len(shop.seen)
    shop.sell("/p/k", "60.00")
    await server.restart()
    await asyncio.sleep(1)
    assert len(shop.seen) == seen
    await control(paused=None, paths=["/p/"], requests_per_second=7)
    await inbox_of(server.admin, 1)

    for url, reason in (
        (shop.sell("/k", "1.00"), "only paths"),
        ("http://127.0.0.1:9/", "not one"),
    ):
        body = {"product_url": url, "target_cents": 1}
        status, problem = await server.admin.call("POST", "/alerts", body)
        assert (status, reason in problem["detail"]) == (422, True)
    metrics = await server.admin.get("/metrics")
    assert 'lowtide_limit_per_second{shop="example"} 7.0' in metrics


async def test_spare_budget_goes_to_the_product_with_armed_alerts(start, shop):
    rules = 'requests_per_second = 10\nmin_interval = "500ms"\ntracked_interval = "60s"'
    server = await start(rules=rules)
    urls = [shop.sell(f"/p{n}", "10.00", sku=f"S{n}") for n in range(30)]
    await server.admin.post("/products", {"urls": urls})
    alert = await track(server.admin, urls[0], 800)

    async def paced():
        product = await server.admin.get(f"/products/{alert['product_id']}")
        return "going by the alerts" in product["next_check_reason"] and product["next_check"]

    await until(paced, timeout=40)
    await fetched_again(shop, "/p0", 1)
    shop.seen.clear()
    await until(lambda: len(shop.hits("/p0")) >= 6, timeout=40)
    assert len(shop.seen) < 4 * 30  # in turn with the rest, it would have taken 5 rounds
