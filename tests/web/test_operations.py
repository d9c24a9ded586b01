"""The operations that exist for the app's sake."""

import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from gateway.server.pictures import thumbnail
from lowtide.deals import rate, sparkline
from lowtide.history import Median, Segment
from lowtide.times import DAY
from tests.support.fixtures import inbox_of, settings_for, track, until
from tests.support.site import Site, answer, product_page

# Valid ones, so that a refusal is for whose the thing is.
BODIES = {
    "searches": {"url": "http://127.0.0.1/"},
    "rules": {"rule": "move"},
    "members": {"user": "other", "role": "editor"},
    "items": {"sku": "new", "title": "New"},
    "listings": {"url": "http://127.0.0.1/kettle"},
}


async def catalog_with_item(client):
    catalog = (await client.post("/catalogs", {"name": "secret", "currency": "USD"}))["catalog_id"]
    item = await client.post(f"/catalogs/{catalog}/items", {"sku": "secret", "title": "secret"})
    return catalog, item["item"]["item_id"]


async def test_alerts_are_searched_sorted_paged_and_counted(server, shop):
    user = await server.admin.new_user("shopper")
    for title, price, target, options in [
        ("Crème Brûlée Torch", "30.00", 2900, {"tags": ["kitchen"]}),
        ("Tent", "200.00", 10_000, {"note": "for the torch trip"}),
        ("Apron", "50.00", 6000, {"tags": ["kitchen", "gift"]}),
    ]:
        await track(user, shop.sell(f"/{target}", price, title=title, sku=title), target, **options)
    await user.call(
        "PATCH", f"/alerts/{(await user.all('alerts'))[1]['alert_id']}", {"paused": True}
    )
    plain = shop.sell("/plain", "5.00", title="Peg", sku="peg")
    await user.post("/products", {"urls": [plain, f"{shop.url}/6000"]})

    async def titles(query):
        rows = (await user.get(f"/overview?{query}"))["rows"]
        return [(row["alert"]["title"] or "?")[0] for row in rows]

    for query, expected in {
        "": "ATC",
        "sort=name": "ACT",
        "sort=closest": "ACT",
        "sort=price": "CAT",
        "search=TORCH": "TC",
        "search=brulee+kitchen": "C",
        "tag=kitchen&sort=price&offset=1&limit=1": "A",
        "show=paused": "T",
        "show=fired": "A",
    }.items():
        assert await titles(query) == list(expected), query
    assert await user.get("/overview/counts") == {
        "groups": {"all": 3, "watching": 1, "paused": 1, "fired": 1, "tracked": 1},
        "tags": {"kitchen": 2, "gift": 1},
    }


async def test_no_user_sees_or_changes_what_is_anothers(server, shop):
    owner, other = [await server.admin.new_user(name) for name in ("owner", "other")]
    alert = await track(owner, shop.sell("/kettle", "60.00"), 6500, note="secret", tags=["secret"])
    (told,) = await inbox_of(owner, 1)
    catalog, item = await catalog_with_item(owner)
    ids = {
        "catalogs": catalog,
        "items": item,
        "rules": (await owner.post(f"/catalogs/{catalog}/rules", BODIES["rules"]))["rule_id"],
        "alerts": alert["alert_id"],
        "notifications": told["notification_id"],
        "channels": (await owner.post("/channels", {"type": "webhook", "url": shop.url}))[
            "channel_id"
        ],
        "keys": (await owner.post("/keys", {"label": "secret"}))["key_id"],
        "installs": (await owner.post("/installs", {"label": "secret"}))["install_id"],
        "users": (await owner.get("/me"))["user_id"],
    }
    before = await owner.get(f"/alerts/{alert['alert_id']}")

    tried = 0
    for path, methods in (await other.get("/openapi.json"))["paths"].items():
        theirs = ids.get(path.split("/")[1]) if "{id}" in path else None
        for method in methods:
            if theirs:
                body = BODIES.get(path.rpartition("/")[2], {})
                status, _ = await other.call(method, path.replace("{id}", theirs), body)
                assert status in (403, 404), (method, path)
                tried += 1
            elif method == "get" and path != "/openapi.json":
                url = server.url + path.replace("{id}", alert["product_id"])
                headers = {"Authorization": f"Bearer {other.key}"}
                body = await (await server.session.get(url, headers=headers)).read()
                assert not any(mark.encode() in body for mark in ("secret", *ids.values())), path
    assert tried >= 10
    bulk = {"alert_ids": [alert["alert_id"]], "action": "delete"}
    assert (await other.call("PATCH", "/alerts", bulk))[0] == 404
    assert (await other.get(f"/products/{alert['product_id']}/summary"))["firings"] == []
    assert (await other.get("/notifications/news"))["times_ms"] == []
    assert (await owner.get(f"/alerts/{alert['alert_id']}"))["state"] == before["state"]


async def test_pictures_keep_to_the_guard_and_robots_and_are_never_markup(start, shop):
    server = await start(settings_for(shop).replace("127.0.0.0/8", "127.0.0.1/32"))
    shop.routes["/robots.txt"] = "User-agent: *\nDisallow: /hidden"
    shop.routes["/drawing.png"] = '<svg xmlns="http://www.w3.org/2000/svg"><script/></svg>'
    async with Site("127.0.0.2") as private:
        shop.routes["/moved.png"] = answer(302, Location=f"{private.url}/x.png")
        for n, image in enumerate(["/drawing.png", "/hidden.png", "/moved.png"]):
            page = product_page("10.00", sku=str(n))
            shop.routes[f"/{n}"] = page.replace('"sku"', f'"image": "{shop.url}{image}", "sku"')
            alert = await track(server.admin, f"{shop.url}/{n}", 100)

            async def none_to_show(path=f"/products/{alert['product_id']}/picture"):
                return (await server.admin.call("GET", path))[0] == 204

            await until(none_to_show)
        assert private.seen == []
    hits = [len(shop.hits(path)) for path in ("/drawing.png", "/hidden.png", "/moved.png")]
    assert hits == [1, 0, 1]


def test_a_damaged_or_enormous_picture_gives_no_thumbnail():
    def png(side):
        Image.new("1", (side, side)).save(drawn := io.BytesIO(), "PNG")
        return drawn.getvalue()

    assert Image.open(io.BytesIO(thumbnail(png(1000)))).size == (400, 400)
    assert thumbnail(png(1000)[:100]) == thumbnail(png(6000)) == b""


@pytest.mark.parametrize(
    ("price", "days", "rating"),
    [
        (80, 30, "lowest"),
        (95, 30, "good"),
        (96, 30, "usual"),
        (105, 30, "high"),
        (80, 2, "unknown"),
        (None, 30, "unknown"),
    ],
)
def test_a_deal_is_judged_against_the_median(price, days, rating):
    assert rate(price, Median(100, days * DAY), 80) == rating


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 99), st.booleans()), min_size=1))
def test_a_sparkline_ends_at_the_latest_price_and_breaks_only_at_gaps(steps):
    rows, at = [], 0
    for value, length, after_gap in steps:
        rows.append(Segment("p", at, at + length, value, after_gap=after_gap))
        at += length + 50
    values = sparkline(rows, 20)
    assert (len(values), values[0], values[-1]) == (20, rows[0].value, rows[-1].value)
    assert None not in values or any(row.after_gap for row in rows[1:])
