"""Checking now, intervals, the rules on change, and editing a product, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.support.fixtures import inbox_of


@pytest.mark.parametrize("width", [1280, 375])
async def test_a_shoppers_everyday_tools(start, shop, visitor, width):
    server = await start(rules='requests_per_second = 100\nmin_interval = "1h"')
    page, user = visitor.page, server.admin
    await page.set_viewport_size({"width": width, "height": 800})
    await visitor.sign_in(user)
    await visitor.open("add")
    await visitor.type("Link to a product", shop.sell("/k", "82.00"))
    await visitor.press("Look up")
    await visitor.sees("Checked just now")
    await visitor.type("Target price", "€70")
    await visitor.sees("Enter an amount in USD")
    shop.sell("/k", "80.00")
    await visitor.press("Check now")
    await visitor.sees("it is now $80.00")

    await visitor.press("Changes", "radio")
    await visitor.type("By at least", "5")
    await visitor.sees("Fires on every drop of 5% or more")
    await page.get_by_text("Note, tags and more").click()
    await page.get_by_label("Check it").select_option(label="Every 15 minutes")
    await page.get_by_label("unconfirmed price").check()
    await visitor.audit()
    await visitor.press("Save alert")
    await visitor.sees("An alert asks for a check every 15 minutes")
    await visitor.press("Add an alert")
    await visitor.press("Sells out", "radio")
    await visitor.press("Save alert")
    await expect(page.locator("dialog")).to_have_count(0)
    sold_out, change = await user.all("alerts")
    assert (sold_out["rule"], change["percent"], change["unconfirmed"]) == ("sold_out", 5, True)

    shop.sell("/k", "75.00")
    await visitor.press("Check now")
    await visitor.sees("it is now $75.00")
    await inbox_of(user, 1)
    await visitor.press("Rename or move")
    await visitor.type("Name", "For mum")
    await page.get_by_label("Link", exact=True).fill(shop.sell("/new", "74.00"))
    await visitor.press("Save")
    await expect(page.locator("h1")).to_have_text("For mum")
    await visitor.sees("$74.00")
    await visitor.audit()

    shop.sell("/new", "74.00", in_stock=False)
    await visitor.open("")
    await page.get_by_label("Select For mum").first.check()
    await visitor.press("Check now")
    await visitor.sees("Checking 1 product")
    await visitor.audit()
    await inbox_of(user, 2)
    await visitor.open("inbox")
    await visitor.sees("For mum is sold out")
    await visitor.sees("has dropped to $75.00")

    await visitor.open("admin")
    await visitor.press("Set intervals")
    await visitor.type("With budget to spare", "10m")
    await visitor.press("Save")
    await expect(page.locator("dialog")).to_have_count(0)
    assert (await user.call("GET", "/shops/example"))[1]["min_interval"] == "10m"
    await visitor.press("Set lists")
    await page.get_by_label("Read category pages").select_option("No")
    await visitor.type("More lists", f"{shop.url}/sale\n\n")
    await visitor.audit()
    await visitor.press("Save")
    await expect(page.locator("dialog")).to_have_count(0)
    controls = await user.get("/shops/example")
    assert (controls["lists"], controls["list_pages"]) == (False, [f"{shop.url}/sale"])
    await visitor.audit()
