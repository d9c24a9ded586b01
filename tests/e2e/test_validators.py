"""Conditional requests, at shops whose validators can and cannot be believed."""

from aiohttp import web

from tests.support.fixtures import fetched_again, inbox_of, shown, track, until
from tests.support.site import answer, product_page

RULES = 'requests_per_second = 100\nmin_interval = "100ms"'
PAGES = 3


class Cache:
    """Pages with an ETag. `stuck` stops it moving, and `careless` answers 304 to any ETag."""

    def __init__(self, shop):
        self.shop, self.price, self.stuck, self.careless = shop, "79.00", None, False
        self.skipped = 0
        shop.routes |= {f"/p{n}": self.page for n in range(PAGES)}

    async def page(self, request):
        etag, sent = f'"{self.stuck or self.price}"', request.headers.get("If-None-Match")
        if sent == etag or (sent and self.careless):
            self.skipped += 1
            return web.Response(status=304)
        return await answer(200, product_page(self.price, sku=request.path), ETag=etag)(request)

    async def watch(self, server):
        urls = [f"{self.shop.url}/p{n}" for n in range(PAGES)]
        self.alerts = [await track(server.admin, url, 6500) for url in urls]
        await self.rounds(3)

    async def rounds(self, count):
        wanted = {path: len(self.shop.hits(path)) + count for path in self.shop.routes}
        await until(lambda: all(len(self.shop.hits(path)) >= n for path, n in wanted.items()))

    async def move(self, server, dollars):
        self.price = f"{dollars}.00"
        for alert in self.alerts:
            await shown(server.admin, alert["product_id"], dollars * 100)
        await self.rounds(4)

    async def earn_belief(self, server):
        await self.watch(server)
        await self.move(server, 78)
        await self.move(server, 77)
        await until(lambda: self.skipped)


def conditional(shop):
    return [seen for seen in shop.seen if "If-None-Match" in seen.headers]


async def test_an_etag_that_does_not_move_is_never_sent(start, shop):
    server, cache = await start(rules=RULES), Cache(shop)
    cache.stuck = "template 1"
    await cache.watch(server)
    assert conditional(shop) == []
    await cache.move(server, 60)
    await inbox_of(server.admin, PAGES)
    assert conditional(shop) == []


async def test_a_cache_that_answers_304_to_anything_is_never_believed(start, shop):
    server, cache = await start(rules=RULES), Cache(shop)
    cache.careless = True
    await cache.watch(server)
    for dollars in (78, 77, 60):
        await cache.move(server, dollars)
    assert 0 < cache.skipped <= 3 * PAGES  # one trial for each move of each page
    await inbox_of(server.admin, PAGES)


async def test_belief_outlives_a_restart_and_ends_at_the_first_miss(start, shop):
    server, cache = await start(rules=RULES), Cache(shop)
    await cache.earn_belief(server)
    await cache.rounds(12)
    await server.restart()
    cache.skipped = 0
    await until(lambda: cache.skipped)

    cache.stuck = cache.price
    shop.seen.clear()
    await cache.move(server, 60)
    await inbox_of(server.admin, PAGES)
    assert len(conditional(shop)) <= 8 * PAGES
    await cache.rounds(12)
    await server.restart()
    shop.seen.clear()
    await cache.rounds(4)
    assert conditional(shop) == []


async def test_a_new_market_is_not_asked_with_the_old_ones_etag(start, shop):
    server, cache = await start(rules=RULES), Cache(shop)
    await cache.earn_belief(server)
    await server.admin.call("PATCH", "/shops/example", {"cookies": {"country": "FR"}})
    await fetched_again(shop, "/p0", 3)
    french = await until(lambda: [seen for seen in shop.hits("/p0") if "Cookie" in seen.headers])
    assert "If-None-Match" not in french[0].headers


async def test_a_new_alert_does_not_fire_on_the_word_of_a_304(start, shop):
    server, cache = await start(rules=RULES), Cache(shop)
    await cache.earn_belief(server)
    await until(lambda: "If-None-Match" in shop.hits("/p0")[-1].headers)
    cache.stuck, cache.price = cache.price, "90.00"
    alert = await track(server.admin, f"{shop.url}/p0", 8000)
    await shown(server.admin, alert["product_id"], 9000)
    assert await server.admin.all("notifications") == []
