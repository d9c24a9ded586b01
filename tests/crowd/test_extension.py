"""The real extension in Chromium, against a real server."""

import asyncio
import io
import json
import os
import subprocess
import zipfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from aiohttp import web

from gateway.api.crowd.download import packed
from tests.crowd.browser import expect, needs_chromium, paired_browser, visit
from tests.support.fixtures import inbox_of, shown, track
from tests.support.site import Site, product_page, sell_coffee

# Only a report can bring a second fetch.
CALM = 'requests_per_second = 100\nmin_interval = "1h"'
LINT = Path(__file__).parents[2] / "extension" / "lint"
OPEN_PANEL = """async (url) => {
  const tab = (await chrome.tabs.query({})).find((each) => each.url === url);
  await chrome.runtime.sendMessage({ type: "open", tabId: tab.id });
}"""


def with_shopper(page):
    return page.replace("<main>", "<header>Hello Ada Lovelace, 12 Quay Street</header><main>")


@pytest.mark.slow
@needs_chromium
async def test_pair_see_the_chart_set_an_alert_and_hear_of_one_drop(start, shop, tmp_path):
    server = await start(rules=CALM)
    ada, title = await server.admin.new_user("ada"), "Kettle <img src=x> & Co"
    url = shop.sell("/kettle", "89.99", title=title)
    shop.routes["/kettle"] = with_shopper(shop.routes["/kettle"])
    shop.routes["/orders"] = "<h1>Your orders</h1><p>Total: $12.00</p>"
    (added,) = (await server.admin.post("/products", {"urls": [url]}))["products"]
    await shown(ada, added["product_id"], 8999)

    async with paired_browser(server, ada, shop, tmp_path) as popup, Site() as other:
        sent = []
        popup.context.on("request", lambda request: sent.append(request))

        def said(name=""):
            return [r.post_data for r in sent if r.url.startswith(f"{server.url}/extension/{name}")]

        page, panel = await visit(popup, url)
        await panel.get_by_role("button", name="All-time low $89.99").click()
        await expect(panel.get_by_role("slider", name="Price history")).to_be_visible()
        await expect(panel.get_by_role("heading", level=1)).to_have_text(title)
        await panel.get_by_role("button", name="10% off").click()
        await expect(panel.get_by_text("Alert set: $80.99 or less")).to_be_visible()
        await panel.get_by_role("button", name="10% off").click()
        await expect(panel.get_by_role("alert")).to_have_text("You have that alert already.")

        shop.sell("/kettle", "74.99", title=title)
        await page.reload()
        (notification,) = await inbox_of(ada, 1)
        assert notification["cents"] == 7499

        await popup.get_by_label("Report the prices I see").uncheck()
        reports = len(said("clippings"))
        shop.sell("/kettle", "59.99", title=title)
        await page.reload()
        await expect(panel.get_by_role("button", name="All-time low $74.99")).to_be_visible()
        for elsewhere in (f"{shop.url}/orders", other.sell("/lamp", "20.00")):
            await page.goto(elsewhere)
            await asyncio.sleep(1.5)
            assert await page.locator("iframe").count() == 0

        assert len(said("clippings")) == reports == 2
        assert not any(word in str(said()) for word in ("Lovelace", "orders", other.host))
        assert len(await ada.all("notifications")) == 1

        # The toolbar's button opens the panel on a page that bears no product's marks.
        await page.goto(f"{shop.url}/orders")
        await popup.evaluate(OPEN_PANEL, page.url)
        await expect(panel.get_by_role("button", name="Start tracking")).to_be_visible()

        await ada.delete(f"/installs/{(await ada.all('installs'))[0]['install_id']}")
        await popup.reload()
        await expect(popup.get_by_role("alert")).to_contain_text("revoked")
        await expect(popup.get_by_label("Pairing code")).to_be_visible()


@pytest.mark.slow
@needs_chromium
async def test_a_blocked_shop_gives_a_private_product(start, shop, tmp_path):
    server = await start(rules=CALM)
    ada, bob = await server.admin.new_user("ada"), await server.admin.new_user("bob")
    price = "89.99"

    async def only_for_browsers(request):
        if "Lowtide" in request.headers["User-Agent"]:
            return web.Response(status=403)
        return web.Response(text=product_page(price), content_type="text/html")

    shop.routes["/kettle"] = only_for_browsers
    async with paired_browser(server, ada, shop, tmp_path) as popup:
        page, panel = await visit(popup, url := f"{shop.url}/kettle")
        await panel.get_by_role("button", name="Track this price").click()
        await panel.get_by_role("button", name="Start tracking").click()
        await panel.get_by_role("button", name="Send this page to my server").click()
        await expect(panel.get_by_text("It updates only when you visit it")).to_be_visible()
        await panel.get_by_label("Your own price").fill("70")
        await panel.get_by_role("button", name="Set alert").click()
        await expect(panel.get_by_text("Alert set: $70.00 or less")).to_be_visible()
        (product,) = await ada.all("products")
        assert product["private"]

        price = "64.99"
        await page.reload()
        await inbox_of(ada, 1)

    path = f"/products/{product['product_id']}"
    segments = (await ada.get(f"{path}/history"))["segments"]
    assert [(s["cents"], s["source"]) for s in segments] == [(8999, "visit"), (6499, "visit")]
    for stranger in (bob, server.admin):
        assert (await stranger.call("GET", f"{path}/history"))[0] == 404
        assert (await stranger.get(f"/products/lookup?url={url}"))["current_cents"] is None


@pytest.mark.slow
@needs_chromium
async def test_the_panel_compares_shops_and_changes_alerts(start, shop, tmp_path):
    server = await start(rules=CALM, top=f"[defaults]\n{CALM}")
    ada = await server.admin.new_user("ada")
    url = sell_coffee(shop, "/c", "20.00")
    ladder = await track(ada, url, 1500, further_drops=True, note="for the office")
    today = datetime.now(UTC).date()
    past = "".join(
        f"{url},{today - timedelta(days=ago)},{price},USD\n"
        for ago, price in ((80, 26), (50, 28), (20, 25), (3, 22))
    )
    await server.admin.lines("POST", "/imports", f"url,date,price,currency\n{past}".encode())

    async with Site() as rival, paired_browser(server, ada, shop, tmp_path) as popup:
        apart = await track(ada, sell_coffee(rival, "/c", "18.00", shipping="4.50"), 900)
        page, panel = await visit(popup, url)
        errors = []
        page.on("pageerror", errors.append)
        await panel.get_by_role("button", name="All-time low").click()
        await expect(panel.get_by_text("The lowest price yet")).to_be_visible()
        await expect(panel.get_by_role("link", name=rival.host)).to_be_visible()
        await expect(panel.get_by_text("$4.50 shipping · $36.00 per kg")).to_be_visible()
        await expect(panel.locator("path.other")).to_have_count(1)
        chart = panel.get_by_role("slider")
        steps = await chart.get_attribute("aria-valuemax")
        await page.set_viewport_size({"width": 900, "height": 900})
        await page.screenshot(path=tmp_path / "panel.png")
        await panel.get_by_role("button", name="1W").click()
        await expect(chart).not_to_have_attribute("aria-valuemax", steps)

        await panel.get_by_role("button", name="Edit").click()
        await panel.get_by_label("Target, in USD").fill("16.50")
        await panel.get_by_role("button", name="Save").click()
        await expect(panel.get_by_text("Alert set: $16.50 or less")).to_be_visible()
        edited = await ada.get(f"/alerts/{ladder['alert_id']}")
        assert (edited["further_drops"], edited["note"]) == (True, "for the office")
        await panel.get_by_role("button", name="Pause").click()
        await expect(panel.get_by_text("Alert paused")).to_be_visible()
        await panel.get_by_role("button", name="Remove").click()
        await expect(panel.get_by_text("Alert paused")).to_have_count(0)
        assert errors == []

    install = replace(ada, key=(await ada.post("/installs"))["token"])
    other_page = {"url": url, "alert_id": apart["alert_id"]}
    assert (await install.call("POST", "/extension/alerts/delete", other_page))[0] == 404
    assert [alert["alert_id"] for alert in await ada.all("alerts")] == [apart["alert_id"]]


@pytest.mark.parametrize(
    ("browser", "key"), [("chromium", "service_worker"), ("firefox", "scripts")]
)
def test_each_browser_gets_only_its_own_keys(browser, key):
    manifest = json.loads(zipfile.ZipFile(io.BytesIO(packed(browser))).read("manifest.json"))
    assert set(manifest["background"]) == {key, "type"}


def test_web_ext_finds_no_fault(tmp_path):
    if subprocess.run([LINT, "--installed"]).returncode and not os.environ.get("CI"):
        pytest.skip("web-ext is not installed; run extension/lint --install")
    zipfile.ZipFile(io.BytesIO(packed("firefox"))).extractall(tmp_path)
    ran = subprocess.run([LINT, tmp_path, "--warnings-as-errors"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
