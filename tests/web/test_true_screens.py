"""Screens against what changed meanwhile, double clicks and retries, at a desk and on a phone."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.e2e.test_identity import shirt
from tests.support.fixtures import inbox_of, track, until
from tests.support.site import Site, answer

SIZES = {"desktop": (1280, 800), "phone": (360, 740)}


@pytest.fixture(params=SIZES)
async def visitor(visitor, request):
    width, height = SIZES[request.param]
    await visitor.page.set_viewport_size({"width": width, "height": height})
    yield visitor


async def returns_to_the_tab(visitor):
    await visitor.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


async def test_adding(start, shop, visitor):
    server = await start(rules='requests_per_second = 100\nmin_interval = "2s"')
    page, user = visitor.page, server.admin

    async def look_up(link):
        await visitor.open("add")
        await visitor.type("Link to a product", link)
        await visitor.press("Look up")

    await visitor.sign_in(user)
    await look_up("ftp://files.example/kettle")
    await visitor.sees("Give a link to a web page")

    # What was typed outlives a change of variant, and a save whose answer is lost.
    shirt(shop, {"S": "20.00", "L": "24.00"})
    await look_up(f"{shop.url}/shirt?size=S")
    await visitor.type("Target price", "15")
    await page.get_by_label("Variant").select_option(label="Shirt L · $24.00")
    await visitor.sees("Fires at $15.00 or less, 38% under")

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/alerts", lose_the_answer, times=1)
    await visitor.press("Save alert")
    await visitor.sees("The server cannot be reached")
    await visitor.press("Save alert")
    await visitor.sees("You already have this alert")
    assert "ERR_FAILED" in visitor.errors.pop()
    assert [each["target_cents"] for each in await user.all("alerts")] == [1500]
    await visitor.sees("Next check around")
    await expect(page.locator("main")).not_to_contain_text("Nobody watches it")
    await look_up(f"{shop.url}/shirt?size=L")
    await visitor.sees("You already watch this\n\n$15 or less")

    shop.routes["/later"] = 500
    await look_up(f"{shop.url}/later")
    await visitor.press("Track it anyway")
    await visitor.press("Add an alert")
    await visitor.type("Target price", "900")
    await visitor.press("Save alert")
    await visitor.sees("900 or less")

    async with Site("127.0.0.2") as busy, Site("127.0.0.3") as broken:
        busy.routes["/a"] = answer(429, Retry_After="3600")
        broken.routes["/robots.txt"] = 503
        await look_up(f"{busy.url}/a")
        await visitor.sees("Track it anyway")
        await look_up(f"{busy.url}/b")
        await visitor.sees("The shop has asked Lowtide to wait")
        await visitor.sees("the next try is in")
        await look_up(f"{broken.url}/a")
        await visitor.sees("robots.txt answered HTTP 503")
        await visitor.sees("robots.txt cannot be read")


async def test_the_list_and_the_inbox(start, shop, visitor):
    server = await start(rules='requests_per_second = 100\nmin_interval = "1s"')
    page, user = visitor.page, server.admin
    links = {name: shop.sell(f"/{name}", "80.00", title=name, sku=name) for name in "ABCD"}
    made = await asyncio.gather(*(track(user, link, 7000) for link in links.values()))
    paths = {each["title"]: f"/alerts/{each['alert_id']}" for each in made}
    await visitor.sign_in(user)
    await visitor.open("?show=watching&search=example")
    await expect(page.locator("li.alert")).to_have_count(4)
    cut = "(all) => all.some((each) => each.scrollWidth > each.clientWidth)"
    assert not await page.locator("li.alert :is(.badge, .state)").evaluate_all(cut)

    # A leaves the list by firing, and B is deleted elsewhere.
    for name in "ABC":
        await page.get_by_label(f"Select {name}", exact=True).check()
    shop.sell("/A", "65.00", title="A", sku="A")
    await visitor.sees("2 selected")
    await visitor.press("Delete")
    await user.call("DELETE", paths["B"])
    await visitor.press("Delete")
    await visitor.sees("1 alert deleted")
    assert sorted(each["title"] for each in await user.all("alerts")) == ["A", "D"]

    await visitor.open("")
    fired = (await user.get(paths["A"]))["fired_at"]
    await expect(page.locator(".state", has_text="Fired").locator("time")).to_have_attribute(
        "datetime", fired
    )
    await visitor.press("Edit A")
    await page.get_by_text("Note, tags and more").click()
    await user.call("PATCH", paths["A"], {"once": False, "note": "from the phone"})
    await page.get_by_label("further drops").check()
    await visitor.sees("5% under the last price")
    await visitor.type("Expires after", "2020-01-01")
    await visitor.press("Save")
    await visitor.sees("That expiry date has passed")
    await visitor.type("Expires after", "")
    await visitor.press("Save")
    await visitor.sees("Ladder: each further 5% drop")
    edited = await user.get(paths["A"])
    assert (edited["note"], edited["fired_at"]) == ("from the phone", fired)

    shop.routes["/D"] = 404
    await until(lambda: problem_of(user, paths["D"]))
    await returns_to_the_tab(visitor)
    await visitor.sees("Was in stock")
    await page.get_by_label("Select all on this page").check()
    await visitor.press("Re-arm")
    await visitor.sees("1 alert re-armed. 1 did not need it.")

    await inbox_of(user, 2)
    await visitor.open("inbox")
    await visitor.sees("was $80.00")
    await expect(page.locator("main")).not_to_contain_text("usual")
    await asyncio.gather(*(track(user, links["C"], 6000 + n) for n in range(55)))
    shop.sell("/C", "59.00", title="C", sku="C")
    await expect(page.locator(".notification")).to_have_count(57)

    await visitor.open("")
    link = page.locator("li.alert .what a").nth(30)
    await link.hover()
    await link.hover()  # the rows around it have their true height by now
    await link.click()
    await visitor.sees("Price history")
    await page.go_back()
    await expect(link).to_be_in_viewport()


async def problem_of(user, path):
    return (await user.get(path))["problem"]


async def test_catalogs(server, shop, visitor):
    page, user = visitor.page, server.admin
    ids = []
    for name in "ABC":
        link = shop.sell(f"/{name}", "80.00", title=f"Kettle {name}", sku=name)
        ids.append((await track(user, link, 1))["product_id"])
    path = f"/catalogs/{(await user.post('/catalogs', {'name': 'Gear'}))['catalog_id']}"
    item = (await user.post(f"{path}/items", {"product_ids": ids}))["item"]["item_id"]
    await visitor.sign_in(user)

    await visitor.open(f"items/{item}")
    await visitor.sees("Cheapest in stock\n$80.00")
    await visitor.find("button", "Remove").click()
    await expect(page.get_by_role("button", name="Remove")).to_have_count(2)
    # The second half of a double click, which comes after the next row has moved up.
    await visitor.find("button", "Remove").hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await visitor.press("Edit")
    await visitor.type("Colour", "red")
    await user.call("PATCH", f"/items/{item}", {"own_cents": 9000})
    await visitor.press("Save")
    await visitor.sees("Own price\n$90.00")
    saved = (await user.get(f"/items/{item}"))["item"]
    assert (saved["colour"], len(saved["listings"])) == ("red", 2)

    await visitor.open(f"{path[1:]}/settings")
    await visitor.type("Greatest age", "3d")
    await user.call("PATCH", path, {"name": "Camping"})
    await visitor.press("Save")
    await visitor.sees("Saved.")
    assert (await user.get(path))["name"] == "Camping"

    await visitor.open(path[1:])
    await visitor.type("As of", "0002-01-01")
    await user.call("PATCH", f"/items/{item}", {"own_cents": 9500})
    await returns_to_the_tab(visitor)
    await visitor.sees("$95.00")
    assert "date=" not in page.url

    await user.post(f"{path}/runs")
    await inbox_of(user, 1)
    await visitor.open("inbox")
    await expect(page.locator(".notification a").first).to_have_attribute(
        "href", f"/app{path}/runs"
    )

    await user.post("/quotes", {"quotes": [{"symbol": "ACME", "price": "101.5"}]})
    await until(lambda: user.all("symbols"))
    await visitor.open("symbols/ACME")
    await user.post("/quotes", {"quotes": [{"symbol": "ACME", "price": "102.25"}]})

    async def quoted():
        return (await user.get("/symbols/ACME"))["price"] == "102.25"

    await until(quoted)
    await returns_to_the_tab(visitor)
    await visitor.sees("102.25")
