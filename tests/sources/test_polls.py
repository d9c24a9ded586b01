import gzip

from tests.support.fixtures import QUICK, shown, track, until
from tests.support.site import Site, answer


def sitemap(*links, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(
        f"<{kind}><loc>{link}</loc><lastmod>2026-03-01</lastmod></{kind}>" for link in links
    )
    return f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


async def polled(server, count=1):
    async def check():
        found = (await server.admin.get("/shops/example/polls"))["polls"]
        return found if sum(bool(each["polled_at"]) for each in found) >= count else None

    return await until(check)


async def test_a_feed_sets_prices_reports_bad_rows_and_keeps_its_time_over_a_restart(start, shop):
    server = await start(rules='requests_per_second = 100\npaths = ["/p/"]')
    alert = await track(server.admin, shop.sell("/p/K-1", "79.99"), 100)
    shop.routes["/feed.csv"] = (
        "sku,link,price\nK-1,,$70.00\nK-2,,soon\n,https://other.example/p/1,$5.00\n"
        f"S,{shop.url}/p/shirt,$10.00\nL,{shop.url}/p/shirt,$12.00\n"
    )
    controls = {"feed": f"{shop.url}/feed.csv?token=secret", "feed_link": "/p/{sku}"}
    await server.admin.call("PATCH", "/shops/example", controls)

    (feed,) = await polled(server)
    assert (feed["records"], feed["skipped"], feed["url"]) == (1, 3, f"{shop.url}/feed.csv")
    for reason, words in zip(feed["reasons"], ("line 3", "hosts", "differ"), strict=True):
        assert words in reason
    await shown(server.admin, alert["product_id"], 7000)

    await server.restart()
    await track(server.admin, shop.sell("/p/other", "5.00", sku="O"), 100)
    assert len(shop.hits("/feed.csv")) == 1
    await server.admin.call("PATCH", "/shops/example", {"feed_interval": "1s"})
    await until(lambda: len(shop.hits("/feed.csv")) >= 3)
    await server.admin.call("PATCH", "/shops/example", {"feed": ""})

    async def withdrawn():
        return not (await server.admin.get("/shops/example/polls"))["polls"]

    await until(withdrawn)


async def test_a_feed_obeys_robots_txt(start, shop):
    shop.routes["/robots.txt"] = "User-agent: *\nDisallow: /feed"
    server = await start(rules=f'{QUICK}\nfeed = "{shop.url}/feed.csv"')
    (feed,) = await polled(server)
    assert "robots.txt" in feed["problem"]
    assert not shop.hits("/feed.csv")


async def test_sitemaps_are_followed_from_robots_txt_within_the_shop(start, shop):
    async with Site() as other:
        shop.routes["/robots.txt"] = f"Sitemap: {shop.url}/index.xml"
        children = (f"{shop.url}/a.xml.gz", f"{other.url}/b.xml", f"{shop.url}/index.xml")
        shop.routes["/index.xml"] = sitemap(*children, kind="sitemap")
        links = [shop.sell(f"/p/{n}", "9.00", sku=f"S{n}") for n in range(3)]
        links += [shop.sell("/blog/1", "9.00"), other.sell("/p/9", "9.00")]
        shop.routes["/a.xml.gz"] = gzip.compress(sitemap(*links).encode())
        rules = 'paths = ["/p/"]\ndiscover = true\ndiscover_interval = "1s"'
        server = await start(rules=f"{QUICK}\n{rules}")

        await until(lambda: len(shop.hits("/index.xml")) >= 6)
        # Once at each depth of the index that lists itself, and never again while unchanged.
        assert len(shop.hits("/a.xml.gz")) == 2
        reasons = [reason for each in await polled(server, 3) for reason in each["reasons"]]
        assert any("b.xml is not on this shop's hosts" in reason for reason in reasons)
        await until(lambda: all(shop.hits(f"/p/{n}") for n in range(3)))
        assert not other.seen and not shop.hits("/blog/1")


async def test_a_market_reaches_only_its_own_shop_and_a_change_applies_at_once(start, shop):
    market = 'headers = {accept-language = "de"}\ncookies = {country = "DE", vat = "1"}'
    server = await start(rules=f"{QUICK}\n{market}")
    async with Site() as other:
        shop.routes["/away"] = answer(302, Location=other.sell("/k", "5.00"))
        await track(server.admin, f"{shop.url}/away", 1)
        sent = shop.hits("/away")[0].headers
        assert (sent["Accept-Language"], sent["Cookie"]) == ("de", "country=DE; vat=1")
        assert not any({"Accept-Language", "Cookie"} & set(seen.headers) for seen in other.seen)

    await server.admin.call("PATCH", "/shops/example", {"cookies": {"country": "FR"}})
    await track(server.admin, shop.sell("/french", "5.00", sku="F"), 1)
    await until(lambda: shop.hits("/french")[-1].headers["Cookie"] == "country=FR")

    for bad in (
        {"headers": {"user-agent": "Mozilla/5.0"}},
        {"headers": {"X-A": "1\r\nHost: b"}},
        {"cookies": {"a": "1; b=2"}},
        {"endpoint": "https://{slug}.example/a"},
        {"feed": "file:///prices.csv"},
        {"feed_interval": "0s"},
    ):
        assert (await server.admin.call("PATCH", "/shops/example", bad))[0] == 422


async def test_an_endpoint_is_read_in_the_place_of_the_page(start, shop):
    hints = 'hints = {price_path = "offer.cents", currency = "EUR", price_in_minor_units = true}'
    rules = f'{QUICK}\npaths = ["/p/"]\nendpoint = "/api/{{slug}}.json"\n{hints}'
    server = await start(rules=rules)
    shop.routes["/api/kettle.json"] = '{"offer": {"cents": 4250}}'
    alert = await track(server.admin, f"{shop.url}/p/kettle", 1)
    assert (alert["current_cents"], alert["currency"]) == (4250, "EUR")
    assert not shop.hits("/p/kettle")
