"""What people do in the app, in a real browser. Any error in its console fails a test."""

import csv
import io
import json

from aiohttp import web
from PIL import Image
from playwright.async_api import expect

from tests.e2e.test_identity import shirt
from tests.support.fixtures import inbox_of, shown, track, until
from tests.support.site import product_page

MARKUP = "=1+1 <img src=x onerror=alert(1)><b>Kettle</b>"


def with_picture(shop, html):
    async def picture(_):
        drawn = io.BytesIO()
        Image.new("RGB", (900, 600), "teal").save(drawn, "JPEG")
        return web.Response(body=drawn.getvalue(), content_type="image/jpeg")

    shop.routes["/kettle.jpg"] = picture
    return html.replace('"sku"', f'"image": {json.dumps(shop.url + "/kettle.jpg")}, "sku"')


async def test_from_a_link_to_the_chart_and_the_notification(server, shop, visitor):
    def sell(price):
        # Escaped in the metadata as shops do, so that the reader keeps it as the title's text.
        title = MARKUP.replace("<", "&lt;")
        shop.routes["/kettle"] = with_picture(shop, product_page(price, title=title))

    async def markup_stayed_text():
        await visitor.sees(MARKUP)
        await expect(page.locator("b, img[src=x]")).to_have_count(0)
        await visitor.audit()

    page, user = visitor.page, await server.admin.new_user("shopper")
    sell("79.99")
    await visitor.sign_in(user)
    await visitor.press("Add your first alert", "link")
    await visitor.type("Link to a product", f"{shop.url}/missing")
    await visitor.press("Look up")
    await visitor.sees("There is no page at this link")

    await visitor.type("Link to a product", f"Look at this: {shop.url}/kettle!")
    await page.keyboard.press("Enter")
    await visitor.sees("Price read from json-ld")
    await expect(page.locator(".picture img")).to_have_js_property("naturalWidth", 400)
    await visitor.press("Drops by", "radio")
    await visitor.type("Drop, %", "15")
    await visitor.sees("Fires at $67.99 or less")
    await page.get_by_text("Note, tags and more").click()
    await visitor.type("Note", MARKUP)
    await markup_stayed_text()
    await visitor.press("Save alert")
    await visitor.sees("Target $67.99")
    (alert,) = await user.all("alerts")
    assert alert["target_cents"] == 6799

    sell("61.50")
    await visitor.sees("Alert fired")
    chart = page.get_by_role("slider")
    await chart.press("End")
    assert "$61.50" in await chart.get_attribute("aria-valuetext")
    await chart.press("ArrowLeft")
    await expect(page.locator(".tip")).to_contain_text("$79.99")
    await markup_stayed_text()

    async with page.expect_download() as download:
        await visitor.press("CSV", "link")
    text = (await (await download.value).path()).read_text("utf-8-sig")
    rows = [(row["price"], row["title"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [("79.99", f"'{MARKUP}"), ("61.50", f"'{MARKUP}")]

    await visitor.press("Alerts", "link")
    await visitor.sees("Target reached")
    await markup_stayed_text()
    await visitor.press("Inbox 1 unread", "link")
    await visitor.sees("was $79.99")
    await markup_stayed_text()
    await user.post(f"/alerts/{alert['alert_id']}/rearm")
    await expect(page.locator(".notification")).to_have_count(2)

    assert len(shop.hits("/kettle.jpg")) == 1
    assert not any("Chrome" in seen.headers["User-Agent"] for seen in shop.seen)


async def test_import_then_review_the_quarantine(server, shop, visitor):
    page = visitor.page
    links = [shop.sell(f"/{name}", "100.00", title=name, sku=name) for name in ("Café", "Tent")]
    sheet = f"url,target\r\n{links[0]},65\r\n{links[1]},70\r\nnot a link,5\r\n"
    await visitor.sign_in(server.admin)
    await visitor.press("Import a list", "link")
    file = {"name": "list.csv", "mimeType": "text/csv", "buffer": sheet.encode("utf-8-sig")}
    await page.get_by_label("A file").set_input_files(file)
    await visitor.press("Preview")
    await visitor.sees("line 4")
    assert await server.admin.all("alerts") == []
    await visitor.audit()
    await visitor.press("Import")
    await visitor.sees("Imported")
    await visitor.press("Preview")
    await visitor.sees("There is nothing new to add")

    await visitor.press("Alerts", "link")
    await visitor.sees("35% to go")
    await visitor.sees("30% to go")
    await visitor.type("Search your alerts", "cafe")
    await expect(page.locator("li.alert")).to_have_count(1)
    await page.get_by_label("Select all on this page").check()
    await visitor.press("Pause")
    await visitor.sees("1 alert paused")
    paused = {alert["title"]: alert["paused"] for alert in await server.admin.all("alerts")}
    assert paused == {"Café": True, "Tent": False}

    # A new layout with a far lower price waits for an admin, and so does a price of zero.
    shop.routes["/Tent"] = (
        "<html lang='en-US'><title>Tent</title><main><h1>Tent</h1>"
        "<p><b class='price'>$25.00</b></p><button>Add to cart</button></main>"
    )
    shop.sell("/Café", "0.00", title="Café", sku="Café")

    async def both_held():
        return len(await server.admin.all("quarantine")) == 2

    await until(both_held)
    await visitor.open("admin/quarantine")
    await visitor.sees("$100.00 → $25.00")
    await visitor.audit()
    await page.locator("li", has_text="Café").get_by_role("button", name="Reject").click()
    await expect(page.locator("li", has_text="Café")).to_contain_text("Rejected")
    assert not any(each["cents"] for each in await server.admin.all("notifications"))
    await visitor.press("Release")

    async def told():
        return [each for each in await server.admin.all("notifications") if each["cents"]]

    assert [each["cents"] for each in await until(told)] == [2500]


async def test_variants_currencies_and_editing(server, shop, visitor):
    page = visitor.page
    shirt(shop, {"S": "20.00", "M": "22.00", "L": "24.00"})
    # Browsers give the Iraqi dinar no decimals, where ISO 4217 gives it three.
    for currency, price in {"JPY": "1200", "IQD": "12.750"}.items():
        link = shop.sell(f"/{currency}", price, currency=currency, title=currency, sku=currency)
        await track(server.admin, link, 1000)
    await visitor.sign_in(server.admin)
    await visitor.sees("¥1,200")
    await visitor.sees("IQD 12.750")

    await visitor.press("Edit IQD")
    await visitor.type("Target price", "11,5")
    await visitor.sees("Fires at IQD 11.500")
    await visitor.audit()
    await visitor.press("Save")
    await expect(visitor.page.locator(".aim", has_text="IQD")).to_contain_text("11.500 or less")

    await visitor.open(f"add?text=A+shirt+{shop.url}/shirt%3Fsize%3DS")
    await visitor.press("Look up")
    await page.get_by_label("Variant").select_option(label="Shirt L · $24.00")
    await visitor.sees("Fires at $21.60")
    await visitor.press("Save alert")
    await visitor.sees("Price history")
    newest = (await server.admin.all("alerts"))[0]
    assert (newest["current_cents"], newest["target_cents"]) == (2400, 2160)

    await server.admin.post("/quotes", {"quotes": [{"symbol": "ACME", "price": "101.5"}]})
    await until(lambda: server.admin.all("symbols"))
    await visitor.open("add/quote?symbol=ACME")
    await visitor.find("textbox", "Price").fill("90")
    await visitor.audit()
    await visitor.press("Save alert")
    await visitor.sees("Below 90")
    await visitor.press("ACME", "link")
    await visitor.sees("Previous close")


async def test_an_invited_user_sets_up_and_then_leaves(server, receiver, visitor):
    page = visitor.page
    await visitor.sign_in(server.admin)
    await visitor.open("admin/users")
    await visitor.type("Name", "guest")
    await visitor.press("Invite")
    invitation = await visitor.find("textbox", "Sign-in link").input_value()
    await visitor.open("settings/account")
    await visitor.press("Sign out")
    await visitor.sees("API key or sign-in link")
    await visitor.audit()

    await page.goto(invitation)
    await visitor.press("Sign in")
    await visitor.press("Settings", "link")
    await expect(visitor.find("link", "Admin")).to_have_count(0)
    await visitor.press("Add a channel")
    await visitor.press("Webhook", "radio")
    await visitor.type("Address", f"{receiver.url}/hook")
    await visitor.press("Add")
    await visitor.sees("It is shown only now")
    await page.keyboard.press("Escape")
    await visitor.press("Test")
    await visitor.sees("A test message was sent")
    assert len(receiver.hits("/hook")) == 1
    await page.get_by_label("Time zone").select_option("Europe/Lisbon")
    await visitor.press("Save")
    await visitor.sees("Saved.")
    await page.reload()
    await expect(page.get_by_label("Time zone")).to_have_value("Europe/Lisbon")

    await visitor.press("Extension", "link")
    await visitor.press("Pair a browser")
    assert server.url in await visitor.find("textbox", "Pairing code").input_value()
    await visitor.open("settings/account")
    await visitor.press("Delete my account")
    await visitor.type("Type guest", "guest")
    await visitor.press("Delete my account")
    await visitor.sees("API key or sign-in link")
    assert [user["name"] for user in await server.admin.all("users")] == ["admin"]

    await visitor.type("API key", server.admin_key)
    await visitor.press("Sign in")
    await visitor.sees("My alerts")


async def test_pages_suit_a_phone_in_the_dark_and_the_app_shows_a_push(server, shop, visitor):
    page = visitor.page
    alert = await track(server.admin, shop.sell("/kettle", "60.00", title="Kettle " * 30), 6500)
    await inbox_of(server.admin, 1)
    shop.sell("/kettle", "62.00", title="Kettle " * 30, in_stock=False)
    await shown(server.admin, alert["product_id"], 6200)
    await page.set_viewport_size({"width": 360, "height": 740})
    await page.emulate_media(color_scheme="dark", reduced_motion="reduce")
    await visitor.sign_in(server.admin)
    for path in ("", f"products/{alert['product_id']}", "inbox", "settings", "admin", "api"):
        await visitor.open(path)
        await visitor.audit()

    await page.context.grant_permissions(["notifications"])
    await page.evaluate("navigator.serviceWorker.ready")
    tools, registrations = await page.context.new_cdp_session(page), []
    assert (await tools.send("Page.getAppManifest"))["errors"] == []
    tools.on(
        "ServiceWorker.workerRegistrationUpdated",
        lambda event: registrations.extend(event["registrations"]),
    )
    await tools.send("ServiceWorker.enable")
    (registration, *_) = await until(lambda: registrations)
    message = {"notification_id": "n-1", "title": "Kettle is $60", "body": "A drop", "url": None}
    push = {"origin": server.url, "data": json.dumps(message)}
    titles = """navigator.serviceWorker.ready
        .then((worker) => worker.getNotifications()).then((all) => all.map((each) => each.title))"""

    async def pushed():
        to = {"registrationId": registration["registrationId"]}
        await tools.send("ServiceWorker.deliverPushMessage", push | to)
        return await page.evaluate(titles)

    assert await until(pushed) == ["Kettle is $60"]
