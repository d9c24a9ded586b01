import pytest

from tests.support.fixtures import fetched_again, inbox_of, lowtide, shown, track, until
from tests.support.site import product_page


def plain_page(title, markup):
    return (
        f"<html lang='en-US'><head><title>{title}</title></head><body><main><h1>{title}</h1>"
        f"{markup}<button>Add to cart</button></main></body></html>"
    )


def old_layout(title, dollars):
    return plain_page(title, f'<div class="buy"><span class="price">${dollars}.00</span></div>')


def new_layout(title, dollars):
    inner = f'<p class="offer-line"><b class="price">${dollars}.00</b></p>'
    return plain_page(title, f'<section class="checkout">{inner}</section>')


async def stock_up(server, shop, count):
    """Products at $100 with no metadata, each with a user's alert at $65."""
    user = await server.admin.new_user("shopper")
    lay_out(shop, count, old_layout, 100)
    return user, [await track(user, f"{shop.url}/p{n}", 6500) for n in range(count)]


def lay_out(shop, count, layout, dollars):
    shop.routes |= {f"/p{n}": layout(f"Kettle {n}", dollars) for n in range(count)}


async def held(server, count):
    async def check():
        found = await server.admin.all("quarantine")
        return len(found) == count and all(each["repeats"] >= 2 for each in found) and found

    return await until(check)


async def test_a_redesign_that_yields_instalments_sends_no_alert(server, shop):
    user, alerts = await stock_up(server, shop, 8)
    lay_out(shop, 8, new_layout, 25)
    await held(server, 8)
    (notice,) = [n for n in await inbox_of(server.admin, 1) if "breaker" in n["headline"]]
    assert "example" in notice["message"]
    assert "breaker has stopped" in (await lowtide("status", server=server)).out
    assert await user.all("notifications") == []
    assert {alert["current_cents"] for alert in await user.all("alerts")} == {10_000}

    # Once the pages give their old prices again, the breaker resets and drops get through.
    lay_out(shop, 8, new_layout, 100)
    await until(lambda: all_clear(server))
    shop.routes["/p0"] = new_layout("Kettle 0", 60)
    assert (await inbox_of(user, 1))[0]["alert_id"] == alerts[0]["alert_id"]


async def all_clear(server):
    (status,) = (await server.admin.get("/status"))["shops"]
    return not status["breaker"] and not status["quarantined"]


@pytest.mark.parametrize(("products", "dollars"), [(8, 60), (1, 50)])
async def test_a_real_sale_sends_every_alert(server, shop, products, dollars):
    user, _ = await stock_up(server, shop, products)
    lay_out(shop, products, old_layout, dollars)
    assert [n["cents"] for n in await inbox_of(user, products)] == [dollars * 100] * products
    assert await server.admin.all("notifications") == []


async def test_a_harmless_redesign_vouches_for_a_drop_that_came_with_it(server, shop):
    user, _ = await stock_up(server, shop, 4)
    lay_out(shop, 4, new_layout, 100)
    shop.routes["/p0"] = new_layout("Kettle 0", 50)
    assert [n["cents"] for n in await inbox_of(user, 1)] == [5000]


async def test_an_admin_rejects_and_releases(server, shop):
    user, (alert,) = await stock_up(server, shop, 1)
    product = alert["product_id"]
    lay_out(shop, 1, new_layout, 25)
    assert (await held(server, 1))[0]["needs_decision"]
    assert "$25.00" in (await lowtide("quarantine", server=server)).out
    reading = await user.get(f"/products/{product}/reading")
    assert reading["candidates"][0]["amount"] == "25.00"
    await lowtide("quarantine", "reject", product, server=server)
    assert (await server.admin.all("quarantine"))[0]["verdict"] == "rejected"

    lay_out(shop, 1, new_layout, 30)
    await until(lambda: is_held_at(server, 3000))
    assert await user.all("notifications") == []
    await lowtide("quarantine", "release", product, server=server)
    assert [n["cents"] for n in await inbox_of(user, 1)] == [3000]


async def test_a_rejected_price_stays_out_when_it_returns(server, shop):
    user, (alert,) = await stock_up(server, shop, 1)
    lay_out(shop, 1, new_layout, 25)
    await held(server, 1)
    await server.admin.call("POST", f"/quarantine/{alert['product_id']}/reject")
    lay_out(shop, 1, old_layout, 99)
    await shown(user, alert["product_id"], 9900)
    lay_out(shop, 1, old_layout, 25)
    await fetched_again(shop, "/p0", times=4)
    assert await user.all("notifications") == []
    assert [each["verdict"] for each in await server.admin.all("quarantine")] == ["rejected"]


@pytest.mark.parametrize("by_command", [False, True])
async def test_a_release_names_the_price_that_the_admin_saw(server, shop, by_command):
    user, (alert,) = await stock_up(server, shop, 1)
    product = alert["product_id"]

    async def release(dollars=None):
        if by_command:
            named = ["--price", f"{dollars}.00"] if dollars else []
            ran = await lowtide("quarantine", "release", product, *named, server=server)
            return ran.status == 0
        body = {"cents": dollars * 100} if dollars else {}
        return (await server.admin.call("POST", f"/quarantine/{product}/release", body))[0] != 409

    lay_out(shop, 1, new_layout, 25)
    await until(lambda: is_held_at(server, 2500))
    lay_out(shop, 1, new_layout, 10)
    await until(lambda: is_held_at(server, 1000))
    assert not await release()
    assert not await release(25)
    assert await user.all("notifications") == []
    assert await release(10)
    assert [n["cents"] for n in await inbox_of(user, 1)] == [1000]


async def test_a_feeds_typo_tells_nothing_and_its_real_drop_is_told(server, shop):
    def list_at(price):
        shop.routes["/feed.csv"] = f"link,price\n{shop.url}/tv,${price}\n"

    await track(server.admin, shop.sell("/tv", "1299.00"), 100_000)
    list_at("12.99")
    controls = {"feed": f"{shop.url}/feed.csv", "feed_interval": "1s"}
    await server.admin.call("PATCH", "/shops/example", controls)
    await fetched_again(shop, "/feed.csv", times=3)
    assert await server.admin.all("notifications") == []

    list_at("799.00")
    shop.sell("/tv", "799.00")
    assert [n["cents"] for n in await inbox_of(server.admin, 1)] == [79_900]


async def is_held_at(server, cents):
    return [each["held_cents"] for each in await server.admin.all("quarantine")] == [cents]


async def test_zero_is_quarantined_and_cannot_be_released(server, shop):
    alert = await track(server.admin, shop.sell("/k", "79.99"), 6500)
    shop.routes["/k"] = product_page("0.00")
    await until(lambda: is_held_at(server, 0))
    assert (await server.admin.call("POST", f"/quarantine/{alert['product_id']}/release"))[0] == 409
    assert (await server.admin.get(f"/products/{alert['product_id']}"))["low_cents"] == 7999


async def test_striking_a_segment_moves_the_low_and_leaves_a_gap(server, shop):
    product = (await track(server.admin, shop.sell("/k", "80.00"), 1))["product_id"]
    for price in (60, 75, 70):
        shop.sell("/k", f"{price}.00")
        await shown(server.admin, product, price * 100)

    async def strike(index):
        path = f"/products/{product}/history"
        start = (await server.admin.get(path))["segments"][index]["from"]
        assert (await lowtide("strike", product, start, server=server)).status == 0
        await fetched_again(shop, "/k")
        history = await server.admin.get(path)
        return history["low_cents"], [(s["cents"], s["after_gap"]) for s in history["segments"]]

    assert await strike(1) == (7000, [(8000, False), (7500, True), (7000, False)])
    # The page still shows the struck price, and it does not come back.
    assert await strike(-1) == (7500, [(8000, False), (7500, True)])
