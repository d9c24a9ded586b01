"""A price is corrected in Chromium."""

import pytest

from tests.crowd.browser import expect, needs_chromium, paired_browser, visit
from tests.crowd.test_extension import CALM, OPEN_PANEL
from tests.e2e.test_choices import targets_become, two_prices, watch
from tests.e2e.test_verification import plain_page
from tests.support.fixtures import shown
from tests.web.visitor import Visitor


async def correct(app, price):
    await app.press("Wrong price?")
    await app.page.get_by_role("button", name=price).click()
    await expect(app.page.locator(".product-top .price")).to_have_text(price)


@pytest.mark.slow
@needs_chromium
async def test_by_any_user_in_the_app_and_in_the_extension(start, shop, tmp_path):
    server = await start(rules=CALM)
    ada, bob = await server.admin.new_user("ada"), await server.admin.new_user("bob")
    shop.routes |= {f"/{name}": two_prices() for name in "abd"}
    shop.routes["/c"] = plain_page("Kettle", "<p>Members only: $31.00</p><p>Used: $22.00</p>")
    a, _ = [await watch(user, f"{shop.url}/a") for user in (ada, bob)]
    for user in (ada, bob):
        await watch(user, f"{shop.url}/b")

    async with paired_browser(server, ada, shop, tmp_path) as popup:
        app = Visitor(await popup.context.new_page())
        await app.sign_in(ada)
        await app.page.goto(f"{server.url}/app/products/{a}")
        await correct(app, "$799.00")
        await app.sees("That holds only for you.")

        await app.page.goto(f"{server.url}/app/add")
        await app.type("Link to a product", f"{shop.url}/c")
        await app.press("Look up")
        await app.sees("Lowtide is not sure.")
        await app.page.get_by_role("button", name="$31.00").click()
        await expect(app.page.locator(".subject .price")).to_have_text("$31.00")

        undone = await watch(ada, f"{shop.url}/d")
        await app.open(f"products/{undone}")
        await correct(app, "$799.00")
        await app.press("Wrong price?")
        await app.press("Undo the choice")
        await expect(app.page.locator(".product-top .price")).to_have_text("$899.00")
        assert app.errors == []

        page, panel = await visit(popup, f"{shop.url}/b")
        await popup.evaluate(OPEN_PANEL, page.url)
        await panel.get_by_role("button", name="Wrong price?").click()
        await expect(panel.get_by_text("Click the price on the page.")).to_be_visible()
        await page.locator(".member-price").click()
        await expect(panel.get_by_text("the price that you pointed at")).to_be_visible()

    await targets_become(ada, {71_910, 80_910, 70_000})
    await targets_become(bob, {80_910, 70_000})
    assert await ada.all("notifications") == await bob.all("notifications") == []


@pytest.mark.slow
@needs_chromium
async def test_by_an_admin_for_the_whole_shop_after_seeing_what_changes(server, shop, tmp_path):
    admin = server.admin
    shop.routes |= {"/a": two_prices(), "/b": two_prices(1000, 880, "Mixer")}
    a, b = [await watch(admin, f"{shop.url}/{name}") for name in "ab"]
    async with paired_browser(server, admin, shop, tmp_path) as popup:
        app = Visitor(await popup.context.new_page())
        await app.sign_in(admin)
        await app.open(f"products/{a}")
        await correct(app, "$799.00")
        await app.press("Wrong price?")
        await app.press("Use for the whole shop…")
        await app.sees("1 would change")
        await app.sees("$880.00")
        await app.press("Apply to the shop")
        await shown(admin, b, 88_000)
        assert app.errors == []
    assert await admin.all("notifications") == []
