"""The same thing at other shops: what is named, the chart, an alert on the cheapest, and rates."""

import json
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from playwright.async_api import expect

from lowtide.catalog.ecb import read_rates
from tests.support.fixtures import inbox_of, lowtide, shown
from tests.support.site import Site, sell_coffee

CALM = 'requests_per_second = 100\nmin_interval = "1h"'
RATES = (
    "<gesmes:Envelope xmlns:gesmes='http://www.gesmes.org/xml/2002-08-01'"
    " xmlns='http://www.ecb.int/vocabulary/2002-08-01/eurofxref'><Cube><Cube time='{}'>"
    "<Cube currency='USD' rate='{}'/><Cube currency='GBP' rate='0.8'/></Cube></Cube>"
    "</gesmes:Envelope>"
)


@pytest.fixture
async def shops():
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(Site()) for _ in range(5)]


async def track(user, url, cents):
    (added,) = (await user.post("/products", {"urls": [url]}))["products"]
    await shown(user, added["product_id"], cents)
    return added["product_id"]


async def test_compare_shops_and_hear_of_the_cheapest(start, shop, shops, visitor, tmp_path):
    rival, personal, unlinked, abroad, bank = shops
    today = datetime.now(UTC).date()
    bank.routes["/rates"] = RATES.format(today, "1.2")
    rates = f'[rates]\necb = true\nurl = "{bank.url}/rates"'
    server = await start(top=f"[defaults]\n{CALM}\n{rates}", rules=CALM)
    ada, bob, page = await server.admin.new_user("ada"), server.admin, visitor.page
    id = await track(ada, sell_coffee(shop, "/c", "20.00"), 2000)
    await track(bob, sell_coffee(rival, "/c", "18.00", shipping="4.50"), 1800)
    await track(bob, sell_coffee(personal, "/c?token=SECRET", "9.00"), 900)
    await track(bob, sell_coffee(unlinked, "/for/SECRET", "21.00", canonical=False), 2100)
    past = "".join(
        f"{site.url}/c,{today - timedelta(days=ago)},{price},USD\n"
        for site, ago, price in ((rival, 60, 24), (rival, 35, 19), (rival, 9, 22), (shop, 20, 23))
    )
    await bob.lines("POST", "/imports", f"url,date,price,currency\n{past}".encode())
    install = replace(bob, key=(await bob.post("/installs"))["token"])
    private = {"url": sell_coffee(bank, "/c", "5.00"), "html": bank.routes["/c"]}
    await install.post("/extension/pages", private)

    found = await ada.get(path := f"/products/{id}/elsewhere")
    assert [(o["cents"], bool(o["product_id"])) for o in found["offers"]] == [
        (1800, True),
        (2000, True),
        (2100, False),
    ]
    assert "SECRET" not in json.dumps([found, await ada.get(f"{path}/history")])

    await visitor.sign_in(ada)
    await visitor.open(f"products/{id}")
    await visitor.sees("$4.50 shipping · $36.00 per kg")
    await visitor.press("Add another shop")
    pounds = sell_coffee(abroad, "/c", "11.00", currency="GBP", gtin=None)
    await visitor.type("Its link at another shop", pounds)
    await visitor.press("Add")
    await visitor.sees("≈ $16.50")
    await visitor.sees("£11.00 at the ECB's rate")
    await expect(page.locator("path.other")).to_have_count(3)
    await visitor.audit()
    await page.get_by_role("slider").press("Home")
    await expect(page.locator(".tip")).to_contain_text(f"{rival.host}: $24.00")
    await page.screenshot(path=tmp_path / "desktop.png", full_page=True)

    await page.set_viewport_size({"width": 375, "height": 800})
    await visitor.press("Alert on the cheapest")
    await visitor.type("Target price", "15")
    await visitor.press("Save alert")
    await visitor.sees("$15 anywhere")
    await visitor.audit()
    await page.screenshot(path=tmp_path / "phone.png", full_page=True)
    sell_coffee(rival, "/c", "14.50", shipping="4.50")
    await bob.post(f"/products/{found['offers'][0]['product_id']}/check")
    (told,) = await inbox_of(ada, 1)
    assert f"$14.50 at {rival.host}" in told["title"]

    await visitor.press(f"Leave out {rival.host}")
    await expect(page.locator("path.other")).to_have_count(2)
    assert (await ada.call("POST", path, {"url": f"{rival.url}/gone"}))[0] == 422
    ran = await lowtide("elsewhere", id, "--add", f"{rival.url}/c", "--below", "12", server=server)
    assert all(words in ran.out for words in ("$4.50", "$29.00 a kg", "anywhere")), ran
    await visitor.press("Stop comparing")
    await visitor.press("Stop comparing")
    await expect(page.get_by_role("button", name="Stop comparing")).to_have_count(0)
    assert await ada.all("alerts") == []


@pytest.mark.parametrize(
    "body",
    ["", "<html>Busy</html>", RATES.format("2030-01-01", "1.2")]
    + [RATES.format("2027-01-04", rate) for rate in ("0", "-1", "NaN", "")],
)
def test_a_strange_file_gives_no_rates(body):
    with pytest.raises(ValueError, match="file"):
        read_rates(body.encode(), date(2027, 1, 4))


def test_old_rates_are_not_used():
    rates = read_rates(RATES.format("2027-01-04", "1.2").encode(), date(2027, 1, 4))
    assert rates.between("GBP", "USD", date(2027, 1, 11)) == 1.5
    assert rates.between("GBP", "USD", date(2027, 1, 12)) is None
