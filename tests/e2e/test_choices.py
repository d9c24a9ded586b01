"""A wrong price is corrected, and nobody is told of a drop that did not happen."""

from sim.harness.client import Client
from tests.e2e.test_verification import plain_page
from tests.support.fixtures import fetched_again, inbox_of, shown, track, until


def two_prices(first=899, second=799, title="Grinder"):
    """The first amount is the one that the reader takes."""
    other = f'<p class="club">Members pay <b class="member-price">${second}.00</b></p>'
    return plain_page(title, f'<p class="price">${first}.00</p>{other if second else ""}')


async def watch(user, url):
    """Alerts that a drop from $899 to $799 would fire, and one that it would not."""
    await user.post("/alerts", {"product_url": url, "drop_percent": 10})
    await user.post("/alerts", {"product_url": url, "rule": "low"})
    await user.post("/alerts", {"product_url": url, "rule": "change", "direction": "down"})
    return (await track(user, url, 70_000))["product_id"]


async def targets_become(user, expected):
    async def check():
        return {each["target_cents"] for each in await user.all("alerts")} - {None} == expected

    await until(check)


async def prices(user, product):
    history = await user.get(f"/products/{product}/history")
    return [segment["cents"] for segment in history["segments"]]


async def test_an_admin_corrects_one_product_for_everyone(server, shop):
    admin, ada = server.admin, await server.admin.new_user("ada")
    shop.routes |= {"/a": two_prices(), "/b": two_prices(50, 40), "/c": two_prices(30, None)}
    a = await watch(ada, f"{shop.url}/a")
    b, c = [(await track(admin, f"{shop.url}/{name}", 1))["product_id"] for name in "bc"]
    shop.routes["/a"] = two_prices(900)
    await shown(ada, a, 90_000)
    bob = await admin.new_user("bob")
    await track(bob, f"{shop.url}/a", 85_000)

    status, problem = await admin.call("POST", f"/products/{a}/choice", {"cents": 123})
    assert status == 422
    assert "$900.00, $799.00" in problem["detail"]
    await admin.post(f"/products/{a}/choice", {"cents": 79_900})
    await targets_become(ada, {71_910, 70_000})
    assert await prices(ada, a) == [79_900]
    (met,) = await inbox_of(bob, 1)
    assert "was" not in met["message"]
    await fetched_again(shop, "/b")
    assert await prices(admin, b) == [5000]
    assert await ada.all("notifications") == []
    assert (await ada.call("DELETE", f"/products/{a}/choice"))[0] == 403

    effect = await admin.get(f"/products/{a}/choice/shop")
    assert {p["product_id"]: p["new_cents"] for p in effect["products"]} == {b: 4000, c: None}
    await admin.post(f"/products/{a}/choice/shop")
    await shown(admin, b, 4000)
    assert await prices(admin, b) == [4000]

    shop.routes["/a"] = two_prices(900, 690)
    assert [each["cents"] for each in await inbox_of(ada, 4)] == [69_000] * 4


async def test_anyone_else_corrects_only_their_own_alerts(server, shop):
    ada, bob = await server.admin.new_user("ada"), await server.admin.new_user("bob")
    shop.routes["/a"], url = two_prices(), f"{shop.url}/a"
    shared = await watch(ada, url)
    await watch(bob, url)
    before = {alert["alert_id"] for alert in await ada.all("alerts")}

    own = (await ada.post(f"/products/{shared}/choice", {"cents": 79_900}))["product_id"]
    await targets_become(ada, {71_910, 70_000})
    await targets_become(bob, {80_910, 70_000})
    assert {alert["alert_id"] for alert in await ada.all("alerts")} == before
    assert (await prices(ada, shared), await prices(bob, shared)) == ([79_900], [89_900])
    assert (await bob.call("GET", f"/products/{own}"))[0] == 404
    assert (await track(ada, url, 100))["current_cents"] == 79_900
    assert await ada.all("notifications") == []

    await server.restart()
    shop.routes["/a"] = two_prices(899, 690)
    assert [each["cents"] for each in await inbox_of(ada, 4)] == [69_000] * 4
    assert await bob.all("notifications") == []

    await ada.delete("/me")
    await until(lambda: tracks(server, 1))


async def tracks(server, count):
    return (await server.admin.get("/shops/example/limit"))["products"] == count


async def test_a_private_product_is_corrected_from_the_page_that_was_sent(server, shop):
    ada, url = await server.admin.new_user("ada"), f"{shop.url}/a"
    install = Client(server.session, server.url, (await ada.post("/installs"))["token"])
    await install.post("/extension/pages", {"url": url, "html": two_prices()})
    id = (await install.post("/extension/look", {"url": url}))["product"]["product_id"]
    await ada.post("/alerts", {"product_id": id, "drop_percent": 10})

    await install.post("/extension/choice", {"url": url, "cents": 79_900})
    await targets_become(ada, {71_910})
    await install.post("/extension/pages", {"url": url, "html": two_prices(899, 780)})
    assert await prices(ada, id) == [79_900, 78_000]

    await ada.delete(f"/products/{id}/choice")
    await install.post("/extension/pages", {"url": url, "html": two_prices(899, 780)})
    await targets_become(ada, {80_910})
    assert await prices(ada, id) == [89_900]
    assert await ada.all("notifications") == []
