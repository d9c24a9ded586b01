import asyncio
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp.test_utils import make_mocked_request

from gateway.server.clients import client_network
from tests.support.fixtures import lowtide, settings_for, track, until
from tests.support.site import product_page

CALM = 'requests_per_second = 100\nmin_interval = "1h"'


async def paired(user):
    return replace(user, key=(await user.post("/installs"))["token"])


def report(product, cents, *, age=0, **fields):
    seen_at = (datetime.now(UTC) - timedelta(seconds=age)).isoformat()
    offer = {"cents": cents, "currency": "USD", "seller": "store", "condition": "new"}
    return {"product_id": product, "seen_at": seen_at, **offer, **fields}


async def test_a_token_reports_until_it_is_revoked_and_can_do_nothing_else(start):
    server = await start(top="[crowd]\ninstalls_per_user = 1\nreports_per_minute = 5")
    ada, bob = await server.admin.new_user("ada"), await server.admin.new_user("bob")
    assert (await replace(ada, key="").call("POST", "/installs", {}))[0] == 401
    install = await paired(ada)
    assert (await ada.call("POST", "/installs", {}))[0] == 403
    for call in ("GET /alerts", "GET /installs", "POST /installs", "POST /keys", "GET /channels"):
        assert (await install.call(*call.split()))[0] == 401
    for other in (ada, replace(install, key=install.key[:-2])):
        assert (await other.call("POST", "/observations", report("x", 1)))[0] == 401

    answers = [await install.call("POST", "/observations", report("x", 1)) for _ in range(11)]
    assert answers[:5] == [(202, "")] * 5
    assert 429 in [status for status, _ in answers]

    (listed,) = await ada.all("installs")
    assert set(listed) == {"install_id", "label", "created_at"}
    assert await bob.all("installs") == []
    assert (await bob.call("DELETE", f"/installs/{listed['install_id']}"))[0] == 404
    await ada.delete(f"/installs/{listed['install_id']}")
    assert (await install.call("POST", "/observations", report("x", 1)))[0] == 401

    assert f"{server.url}/#" in (await lowtide("installs", "add", server=server)).out
    assert len((await lowtide("installs", server=server)).out.splitlines()) == 2


async def test_only_a_timely_report_of_the_shops_own_new_offer_counts(start, shop):
    server = await start(rules=CALM)
    product = (await track(server.admin, shop.sell("/kettle", "89.99"), 6500))["product_id"]
    install = await paired(server.admin)
    shop.sell("/kettle", "64.99")
    for dropped in (
        report(product, 6499, seller="marketplace"),
        report(product, 6499, condition="used"),
        report(product, 6499, currency="EUR"),
        report(product, 6499, age=3600),
        report(product, 6499, age=-3600),
        report(product, 0),
        report("000p" + "0" * 20, 6499),
        report("no such thing", 6499),
    ):
        assert await install.call("POST", "/observations", dropped) == (202, "")
    await asyncio.sleep(1)
    assert len(shop.hits("/kettle")) == 1

    assert await install.call("POST", "/observations", report(product, 6499)) == (202, "")
    assert len(await until(lambda: server.admin.all("notifications"))) == 1


async def test_open_enrolment_is_limited_by_network(start, shop):
    settings = settings_for(shop, top="[crowd]\nopen_enrolment = true\nenrolments_per_hour = 2")
    server = await start(settings.replace("[network]", '[network]\nproxies = ["127.0.0.1"]'))

    async def enrol(address):
        headers = {"X-Forwarded-For": address}
        async with server.session.post(f"{server.url}/installs", headers=headers) as answer:
            return answer.status

    assert 429 in [await enrol(f"192.0.2.{n}") for n in range(5)]
    assert await enrol("198.51.100.1") == 201
    assert len((await server.admin.get("/installs?open=true"))["installs"]) >= 3


@pytest.mark.parametrize(
    ("peer", "forwarded", "network"),
    [
        ("192.0.2.7", "198.51.100.1", "c00002"),
        ("10.0.0.1", "198.51.100.1", "c63364"),
        ("10.0.0.1", "203.0.113.9, 198.51.100.1:443, 10.0.0.2", "c63364"),
        ("::ffff:10.0.0.1", "[2001:db8:1:2::3]:443", "20010db80001"),
        ("10.0.0.1", "2002:c633:6401::1", "c63364"),
        ("10.0.0.1", "198.51.100.1, unknown", "0a0000"),
        ("10.0.0.1", "", "0a0000"),
    ],
)
def test_forwarding_headers_count_only_from_proxies(peer, forwarded, network):
    request = make_mocked_request("GET", "/", {"X-Forwarded-For": forwarded}).clone(remote=peer)
    assert client_network(request, ("10.0.0.0/8",)) == network


async def test_a_sent_page_is_refused_with_its_reason(start, shop):
    server = await start(top="[crowd]\nopen_enrolment = true")
    install, url = await paired(server.admin), f"{shop.url}/kettle"

    async def send(html, sender=install):
        status, answer = await sender.call("POST", "/extension/pages", {"url": url, "html": html})
        return status, answer and answer["detail"]

    assert (await send("<h1>About us</h1>"))[0] == 422
    assert (await send("<div>" * 100_000))[0] == 422
    assert (await send("x" * 5_000_000))[0] == 413
    assert await send(product_page("89.99")) == (204, "")
    assert await send(product_page("80.00", currency="EUR")) == (
        422,
        "this page is in EUR, and its history in USD",
    )

    async with server.session.post(f"{server.url}/installs") as answer:
        keyless = replace(install, key=(await answer.json())["token"])
    assert (await send(product_page("9.99"), keyless))[0] == 403
    assert (await keyless.post("/extension/look", {"url": url}))["product"] is None
    assert (await install.post("/extension/look", {"url": url}))["product"]["private"]
    assert shop.seen == []


async def test_a_deleted_users_installs_stop_working(server):
    ada = await server.admin.new_user("ada")
    install = await paired(ada)
    await ada.delete("/me")
    assert (await install.call("POST", "/observations", report("x", 1)))[0] == 401
