"""What one user does with a product that others share: its currency, name, link and crowd."""

import json

import pytest

from tests.support.fixtures import inbox_of, lowtide, track

BY_REQUEST = 'requests_per_second = 100\nmin_interval = "1h"'


@pytest.fixture
async def server(start):
    return await start(rules=BY_REQUEST)


@pytest.mark.slow
async def test_a_target_in_another_currency_is_refused(server, shop):
    url = shop.sell("/k", "80.00", currency="GBP")
    refused = await lowtide("track", url, "--below", "€70", server=server)
    assert refused.err == "lowtide: the target is in EUR, and the product in GBP\n"
    assert await server.admin.all("alerts") == []
    alert = json.loads((await lowtide("track", url, "--below", "£70", "--json", server=server)).out)
    edit = await lowtide("alerts", "edit", url, "--below", "60 USD", server=server)
    assert "the target is in USD" in edit.err
    (kept,) = await server.admin.all("alerts")
    assert (kept["state"], kept["target_cents"], alert["target_cents"]) == ("armed", 7000, 7000)


async def test_a_name_and_a_new_link_are_their_owners_alone(server, shop):
    ada, bob = [await server.admin.new_user(name) for name in ("ada", "bob")]
    old = shop.sell("/old", "80.00")
    alert, _ = await track(ada, old, 7500), await track(bob, old, 5000)
    id = first = alert["product_id"]
    shop.sell("/old", "74.00")
    await ada.call("POST", f"/products/{id}/check", {})
    await inbox_of(ada, 1)
    _, named = await ada.call("PATCH", f"/products/{id}", {"title": "For mum"})
    assert named["title"] == (await track(ada, old, 6500))["title"] == "For mum"

    for link in (f"{shop.url}/none", shop.sell("/euro", "70.00", currency="EUR")):
        status, problem = await ada.call("PATCH", f"/products/{id}", {"url": link})
        assert (status, problem["detail"][:17]) == (422, "nothing was moved")
    for path, price in (("/new", "73.00"), ("/newer", "72.00")):
        status, moved = await ada.call("PATCH", f"/products/{id}", {"url": shop.sell(path, price)})
        assert (status, moved["title"], moved["url"]) == (200, "For mum", shop.url + path)
        id = moved["product_id"]

    async def prices(user, product):
        _, history = await user.call("GET", f"/products/{product}/history")
        return [segment["cents"] for segment in history["segments"]]

    assert await prices(ada, id) == [8000, 7400, 7300, 7200]
    assert (await prices(bob, id), await prices(bob, first)) == ([7200], [8000, 7400])
    _, kept = await ada.call("GET", f"/alerts/{alert['alert_id']}")
    assert (kept["product_id"], kept["state"]) == (id, "fired")
    (theirs,) = await bob.all("alerts")
    assert (theirs["product_url"], theirs["title"]) == (old, "Trail Kettle")
    assert (await bob.call("GET", f"/products/{id}"))[1]["title"] == "Trail Kettle"
    assert (await bob.call("PATCH", f"/products/{id}", {"title": "Mine"}))[0] == 404

    shop.sell("/newer", "64.00")
    await ada.call("POST", f"/products/{id}/check", {})
    told = [(each["cents"], each["title"]) for each in await inbox_of(ada, 2)]
    assert told == [(7400, "Trail Kettle"), (6400, "For mum")]


@pytest.mark.slow
async def test_the_command_line_sets_the_newer_rules_and_edits_a_product(server, shop):
    url = shop.sell("/k", "80.00")

    async def run(*arguments):
        return await lowtide(*arguments, server=server)

    change = ("track", url, "--change", "down", "--by", "5%", "--unconfirmed", "--every")
    assert "no shorter than 5 minutes" in (await run(*change, "1m")).err
    assert "when it is down by 5% or more" in (await run(*change, "10m")).out
    assert "when it is sold out" in (await run("track", url, "--sold-out")).out
    edited = await run(
        "products", "edit", url, "--name", "Mine", "--link", shop.sell("/n", "79.00")
    )
    assert edited.out.startswith("Mine is $79.00.")
    _, alert = await server.admin.all("alerts")
    assert (alert["interval"], alert["unconfirmed"], alert["base_cents"]) == ("600s", True, 7900)
    body = {"product_id": alert["product_id"], "rule": "change", "direction": "down", "percent": 5}
    shop.sell("/n", "78.00")
    await server.admin.call("POST", f"/products/{alert['product_id']}/check", {})
    _, again = await server.admin.call(
        "POST", "/alerts", body | {"interval": "10m", "unconfirmed": True}
    )
    assert again["existing"]
