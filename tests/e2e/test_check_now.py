"""Checking a product on request, and the commands that name products."""

import asyncio
import json

import pytest

from tests.support.fixtures import inbox_of, lowtide, track, until

NEVER_BY_ITSELF = 'requests_per_second = 100\nmin_interval = "1h"'


@pytest.mark.slow
async def test_with_default_settings_a_check_brings_a_drop_to_the_inbox(start, shop):
    server = await start(rules="")
    alert = await track(server.admin, shop.sell("/k", "80.00"), 7000)
    path = f"/products/{alert['product_id']}/check"
    shop.sell("/k", "69.00")
    answers = await asyncio.gather(*(server.admin.call("POST", path, {}) for _ in range(5)))
    assert {(status, each["current_cents"]) for status, each in answers} == {(200, 6900)}
    assert [each["cents"] for each in await inbox_of(server.admin, 1)] == [6900]
    assert len(shop.hits("/k")) == 2


async def test_a_check_keeps_to_the_quota_and_says_what_stops_it(start, shop):
    server = await start(rules=NEVER_BY_ITSELF, top="[quotas]\nchecks_per_hour = 2")
    user = await server.admin.new_user("shopper")
    ids = [
        (await track(user, shop.sell(path, "80.00"), 7000))["product_id"] for path in ("/a", "/b")
    ]
    shop.sell("/b", "65.00")
    status, asked = await user.call("POST", "/products/check", {"product_ids": [*ids, "000pnone"]})
    assert (status, asked["product_ids"]) == (202, ids)
    await inbox_of(user, 1)
    many = {"product_ids": ids}
    await server.admin.call("POST", f"/products/{ids[0]}/check", {})
    assert 429 in [(await user.call("POST", "/products/check", many))[0] for _ in range(3)]

    path = f"/products/{ids[0]}/check"
    shop.sell("/a", "8.00")
    for _ in range(3):  # asking again is no second look
        status, product = await server.admin.call("POST", path, {})
        assert (status, product["current_cents"]) == (200, 8000)
        assert "quarantine" in product["problem"]
    await server.admin.call("PATCH", "/shops/example", {"paused": True})
    status, product = await server.admin.call("POST", path, {})
    assert (status, product["next_check_reason"]) == (202, "An admin has paused this shop.")


@pytest.mark.slow
async def test_commands_take_a_link_or_the_start_of_an_id(start, shop):
    server, url = await start(rules=NEVER_BY_ITSELF), shop.sell("/k", "80.00")

    async def run(*arguments):
        return await lowtide(*arguments, server=server)

    id = json.loads((await run("track", url, "--json")).out)["product_id"]
    await until(lambda: shop.hits("/k"))
    shop.sell("/k", "75.00")
    assert (await run("refresh", id[:7])).out == "Trail Kettle is $75.00.\n"
    await track(server.admin, url, 7000)
    assert "$60.00 or less" in (await run("alerts", "edit", url, "--below", "60")).out
    await track(server.admin, url, 5000)
    assert "fits 2 alerts" in (await run("alerts", "delete", id[:7])).err
    (listed,) = json.loads((await run("products", "--json")).out)["products"]
    assert (listed["product_id"], listed["alerts"]) == (id, 2)
    assert (await run("untrack", url)).status == 0
    assert await server.admin.all("alerts") == await server.admin.all("products") == []
