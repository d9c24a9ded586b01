import json

import pytest

from tests.support.fixtures import QUICK, inbox_of, settings_for, shown, track, until
from tests.support.site import Site, answer, product_page


async def test_many_links_to_one_variant_are_one_product(start, shop):
    async with Site() as shortener:
        server = await start(
            settings_for(shop) + f'[shops.short]\nhosts = ["{shortener.host}"]\n{QUICK}'
        )
        shortener.routes["/x"] = answer(301, Location=f"{shop.url}/p/kettle?utm_source=share")
        shop.routes["/old"] = answer(301, Location="/p/kettle")

        def sell(price):
            link = f'<link rel="canonical" href="{shop.url}/p/kettle"></head>'
            shop.routes["/sale/p/kettle"] = product_page(price, sku=None).replace("</head>", link)
            shop.sell("/p/kettle", price)

        sell("79.99")
        paths = ["/p/kettle", "/old", "/sale/p/kettle", "/old"]
        links = [f"{shortener.url}/x", *(shop.url + path for path in paths)]
        alerts = [await track(server.admin, link, 6500 + n) for n, link in enumerate(links)]
        assert len({alert["product_id"] for alert in alerts}) == 1
        assert alerts[0]["product_url"] == f"{shop.url}/p/kettle"
        other = await track(server.admin, shop.sell("/mug", "79.99", title="Mug"), 6500)
        assert other["product_id"] != alerts[0]["product_id"]

    await server.admin.delete(f"/alerts/{alerts.pop(2)['alert_id']}")
    sell("60.00")
    told = {notification["alert_id"] for notification in await inbox_of(server.admin, 4)}
    assert told == {alert["alert_id"] for alert in alerts}
    assert len(shop.hits("/old")) == 1


def shirt(shop, prices, shown_first="S"):
    async def page(request):
        size = request.query.get("size", shown_first)
        variants = [
            {
                "@type": "Product",
                "name": f"Shirt {name}",
                "sku": f"SH-{name}",
                "offers": {
                    "@type": "Offer",
                    "url": f"{shop.url}/shirt?size={name}",
                    "price": price,
                    "priceCurrency": "USD",
                    "availability": "https://schema.org/InStock",
                },
            }
            for name, price in sorted(prices.items(), key=lambda each: each[0] != size)
        ]
        data = json.dumps({"@type": "ProductGroup", "name": "Shirt", "hasVariant": variants})
        html = (
            f'<html><head><script type="application/ld+json">{data}</script></head><body>'
            f'<h1>Shirt</h1><p class="price">${prices[size]}</p><button>Add to cart</button>'
        )
        return await answer(200, html)(request)

    shop.routes["/shirt"] = page


async def test_sizes_are_separate_products_read_from_one_fetch(server, shop):
    shirt(shop, {"S": "20.00", "M": "22.00", "L": "24.00"})
    small = await track(server.admin, f"{shop.url}/shirt?size=S", 100)
    variants = (await server.admin.get(f"/products/{small['product_id']}"))["variants"]
    ids = {variant["current_cents"]: variant["product_id"] for variant in variants}
    assert sorted(ids) == [2000, 2200, 2400]
    assert len({id[:3] for id in ids.values()}) == 1

    shirt(shop, {"S": "20.00", "M": "21.00", "L": "24.00"})
    await shown(server.admin, ids[2200], 2100)
    assert {seen.query for seen in shop.hits("/shirt")} == {"size=S"}

    large = await server.admin.post("/alerts", {"product_id": ids[2400], "target_cents": 2300})
    assert (await track(server.admin, f"{shop.url}/shirt?size=L", 1))["product_id"] == ids[2400]
    shirt(shop, {"S": "20.00", "M": "21.00", "L": "23.00"})
    (told,) = await inbox_of(server.admin, 1)
    assert (told["alert_id"], told["cents"]) == (large["alert_id"], 2300)


async def test_an_unchanged_page_counts_as_seeing_every_size(server, shop):
    shirt(shop, {"S": "20.00", "M": "22.00"})
    small = await track(server.admin, f"{shop.url}/shirt?size=S", 100)
    variants = (await server.admin.get(f"/products/{small['product_id']}"))["variants"]
    (medium,) = (each["product_id"] for each in variants if each["current_cents"] == 2200)

    async def skipped():
        return 'unchanged"' in await server.admin.get("/metrics")

    await until(skipped)
    first = (await server.admin.get(f"/products/{medium}"))["last_checked"]

    async def seen_again():
        return (await server.admin.get(f"/products/{medium}"))["last_checked"] > first

    await until(seen_again)
    assert {seen.query for seen in shop.hits("/shirt")} == {"size=S"}


async def test_a_shop_that_shows_another_size_first_changes_no_price(server, shop):
    shirt(shop, {"S": "20.00", "L": "24.00"}, shown_first="L")
    alert = await track(server.admin, f"{shop.url}/shirt", 2100)
    assert alert["current_cents"] == 2400
    shirt(shop, {"S": "20.00", "L": "23.50"}, shown_first="S")
    await shown(server.admin, alert["product_id"], 2350)
    assert await server.admin.all("notifications") == []


async def test_another_product_under_the_same_link_fires_nothing(server, shop):
    def sell(path, price, gtin=None, **details):
        named = f'"gtin13": "{gtin}", "offers"' if gtin else '"offers"'
        shop.routes[path] = product_page(price, **details).replace('"offers"', named)

    sell("/plain", "80.00", sku=None)
    sell("/sized", "80.00", "4006381333931", sku="L")
    alerts = [await track(server.admin, shop.url + path, 6500) for path in ("/plain", "/sized")]
    sell("/plain", "60.00", sku=None, title="Enamel Mug")
    sell("/sized", "60.00", "5901234123457", sku="S")

    async def refused():
        views = [await server.admin.get(f"/products/{a['product_id']}") for a in alerts]
        return all(view["problem"] or view["current_cents"] != 8000 for view in views) and views

    assert all("another product" in (view["problem"] or "") for view in await until(refused))
    assert await server.admin.all("notifications") == []


async def test_a_reworded_title_at_a_shop_that_always_redirects_is_the_same_product(server, shop):
    async def with_session(request):
        if "sessionid" in request.query:
            return await answer(200, page)(request)
        return await answer(302, Location="/k?sessionid=1")(request)

    page, shop.routes["/k"] = product_page("80.00", sku=None), with_session
    await track(server.admin, f"{shop.url}/k", 6500)
    page = product_page("60.00", sku=None, title="Trail Kettle, now on sale")
    assert (await inbox_of(server.admin, 1))[0]["cents"] == 6000


@pytest.mark.parametrize("paths", [("/de/kettle", "/at/kettle"), ("/k?store=1", "/k?store=2")])
async def test_two_branches_with_one_sku_title_and_price_stay_apart(server, shop, paths):
    prices = dict.fromkeys(paths, "80.00")

    async def page(request):
        link = f'<link rel="canonical" href="{request.url}"></head>'
        html = product_page(prices[request.path_qs]).replace("</head>", link)
        return await answer(200, html)(request)

    shop.routes |= {path.partition("?")[0]: page for path in paths}
    alerts = [await track(server.admin, shop.url + path, 6500) for path in paths]
    assert [alert["product_url"] for alert in alerts] == [shop.url + path for path in paths]
    prices[paths[1]] = "60.00"
    assert [told["alert_id"] for told in await inbox_of(server.admin, 1)] == [alerts[1]["alert_id"]]


async def test_links_that_share_a_canonical_one_show_nobody_anothers_token(server, shop):
    link = f'<link rel="canonical" href="{shop.url}/k"></head>'
    shop.routes["/k"] = product_page("80.00").replace("</head>", link)
    await track(server.admin, f"{shop.url}/k?member=secret", 6500)
    for path in ("/k?member=other", "/k"):
        assert "secret" not in json.dumps(await track(server.admin, shop.url + path, 6500))


async def test_a_list_of_variants_does_not_join_two_branches(server, shop):
    shirt(shop, {"S": "20.00", "M": "22.00"})
    links = [f"{shop.url}/shirt?size=S&store={store}" for store in (1, 2)]
    assert [(await track(server.admin, link, 100))["product_url"] for link in links] == links


async def test_a_new_alert_on_a_variant_waits_for_its_own_page(server, shop):
    async def page(request):
        stale = request.query["size"] == "S"
        shirt(shop, {"S": "20.00", "M": "17.00" if stale else "22.00"})
        served, shop.routes["/shirt"] = shop.routes["/shirt"], page
        return await served(request)

    shop.routes["/shirt"] = page
    await track(server.admin, f"{shop.url}/shirt?size=S", 100)
    medium = await track(server.admin, f"{shop.url}/shirt?size=M", 1800)
    assert (medium["state"], medium["current_cents"]) == ("armed", 2200)
    assert await server.admin.all("notifications") == []
