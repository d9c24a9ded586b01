"""A user who is not an admin corrects a price in Chromium."""

import pytest

from tests.crowd.browser import expect, needs_chromium, paired_browser, visit
from tests.crowd.test_extension import CALM, OPEN_PANEL
from tests.e2e.test_choices import targets_become, two_prices, watch
from tests.e2e.test_verification import plain_page
from tests.web.visitor import Visitor


@pytest.mark.slow
@needs_chromium
async def test_in_the_app_and_in_the_extension(start, shop, tmp_path):
    server = await start(rules=CALM)
    ada, bob = await server.admin.new_user("ada"), await server.admin.new_user("bob")
    shop.routes |= {"/a": two_prices(), "/b": two_prices()}
    shop.routes["/c"] = plain_page("Kettle", "<p>Members only: $31.00</p><p>Used: $22.00</p>")
    a, _ = [await watch(user, f"{shop.url}/a") for user in (ada, bob)]
    for user in (ada, bob):
        await watch(user, f"{shop.url}/b")

    async with paired_browser(server, ada, shop, tmp_path) as popup:
        app = Visitor(await popup.context.new_page())
        await app.sign_in(ada)
        await app.page.goto(f"{server.url}/app/products/{a}")
        await app.press("Wrong price?")
        await app.sees("This changes only your own alerts.")
        await app.page.get_by_role("button", name="$799.00").click()
        await app.sees("That holds only for you.")
        await expect(app.page.locator(".product-top .price")).to_have_text("$799.00")

        await app.page.goto(f"{server.url}/app/add")
        await app.type("Link to a product", f"{shop.url}/c")
        await app.press("Look up")
        await app.sees("Lowtide is not sure.")
        await app.page.get_by_role("button", name="$31.00").click()
        await expect(app.page.locator(".subject .price")).to_have_text("$31.00")
        assert app.errors == []

        page, panel = await visit(popup, f"{shop.url}/b")
        await popup.evaluate(OPEN_PANEL, page.url)
        await panel.get_by_role("button", name="Wrong price?").click()
        await expect(panel.get_by_text("Click the price on the page.")).to_be_visible()
        await page.locator(".member-price").click()
        await expect(panel.get_by_text("the price that you pointed at")).to_be_visible()

    await targets_become(ada, {71_910, 70_000})
    await targets_become(bob, {80_910, 70_000})
    assert await ada.all("notifications") == await bob.all("notifications") == []
