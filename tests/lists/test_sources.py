"""Platforms' lists and the tiles on a product's page, through a real server.

The shop's limit allows each product a fetch only every 12 seconds or so.
"""

from collections import Counter

import pytest
from aiohttp import web

from sim.harness.client import for_each
from tests.support.fixtures import inbox_of, track, until
from tests.support.site import product_page

pytestmark = pytest.mark.slow

TIGHT = 'requests_per_second = 10\nmin_interval = "1s"'
PRODUCTS = 120


def shopify(shop, cents):
    rows = [
        {"handle": f"k{n}", "title": f"K{n}", "variants": [{"id": n, "price": f"{each / 100:.2f}"}]}
        for n, each in cents.items()
    ]
    return {"products": rows}


def woocommerce(shop, cents):
    return [
        {
            "permalink": f"{shop.url}/products/k{n}",
            "prices": {"price": str(each), "currency_code": "USD", "currency_minor_unit": 2},
        }
        for n, each in cents.items()
    ]


def sell(shop, n, cents, more):
    page = product_page(f"{cents / 100:.2f}", title=f"Kettle {n}", sku=f"K-{n}")
    shop.routes[f"/products/k{n}"] = page.replace("</main>", f"</main>{more}")


def fetches(shop):
    return Counter(seen.path for seen in shop.seen if seen.path.startswith("/products/"))


async def track_all(admin, shop):
    await for_each(range(PRODUCTS), lambda n: track(admin, f"{shop.url}/products/k{n}", 9000))


@pytest.mark.parametrize(
    ("marker", "path", "rows"),
    [
        ("<script>Shopify.shop = 'a'</script>", "/products.json", shopify),
        ("<link href='/plugins/woocommerce/a.css'>", "/wp-json/wc/store/v1/products", woocommerce),
    ],
    ids=["shopify", "woocommerce"],
)
async def test_a_platforms_list_is_found_and_only_orders_fetches(start, shop, marker, path, rows):
    listed = dict.fromkeys(range(PRODUCTS), 10_000)
    for n in listed:
        sell(shop, n, 10_000, marker)

    async def the_list(request):
        size = int(request.query.get("limit") or request.query["per_page"])
        first = (int(request.query.get("page", 1)) - 1) * size
        return web.json_response(rows(shop, dict(list(listed.items())[first : first + size])))

    shop.routes[path] = the_list
    admin = (await start(rules=TIGHT)).admin
    await track_all(admin, shop)

    async def all_are_listed():
        return (await admin.get("/shops/example/limit"))["listed"] == PRODUCTS

    await until(all_are_listed, 90)
    before = fetches(shop)
    listed[3] = listed[110] = 8000
    sell(shop, 110, 8500, marker)
    assert [each["cents"] for each in await inbox_of(admin, 1)] == [8500]
    await until(lambda: fetches(shop)["/products/k3"] > before["/products/k3"])
    assert len(await admin.all("notifications")) == 1


async def test_a_tile_on_another_products_page_orders_a_fetch_out_of_turn(start, shop):
    def show(tile_cents):
        tiles = "".join(
            f'<li class="product"><a href="/products/k{n}">Kettle {n}</a>'
            f' <span class="price">${cents // 100}.00</span></li>'
            for n, cents in enumerate([tile_cents, 10_000, 10_000])
        )
        for n in range(PRODUCTS):
            sell(shop, n, 10_000, f"<h2>You may also like</h2><ul>{tiles}</ul>" * (n > 2))

    show(10_000)
    admin = (await start(rules=TIGHT)).admin
    await track_all(admin, shop)
    await until(lambda: len(fetches(shop)) == PRODUCTS, 60)
    before = fetches(shop)["/products/k0"]
    await until(lambda: fetches(shop)["/products/k0"] > before, 60)
    show(8000)
    sell(shop, 0, 8500, "")
    shop.seen.clear()
    assert [each["cents"] for each in await inbox_of(admin, 1)] == [8500]
    assert [seen.path for seen in shop.seen].index("/products/k0") < PRODUCTS * 2 // 3
