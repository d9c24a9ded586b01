"""Own links, cancelled runs, undoing and renamed shops, through a real server and its commands."""

import asyncio
import json
import os
import pty
from datetime import UTC, datetime

import pytest

from gateway.cli.user.terms import cents
from lowtide.catalog.editing import decided, undone
from lowtide.catalog.model import Item, Link
from lowtide.errors import UserError
from sim.scenarios.catalog.run import table, upload
from tests.catalog.test_catalogs import first_item, new_catalog, put, run
from tests.support.fixtures import inbox_of, lowtide, until
from tests.support.site import Site


async def command(server, name, *words, catalog="Gear"):
    ran = await lowtide("catalog", name, catalog, *words, server=server)
    assert ran.status == 0, ran.err
    return ran.out


@pytest.mark.slow
async def test_an_own_link_is_followed_and_is_no_rival(server, shop):
    admin = server.admin
    async with Site("127.0.0.2") as mine:
        own, rival = mine.sell("/k", "100.00"), shop.sell("/k", "95.00")
        rows = f"sku,own price,own url,cost,rival\nK,120,{own},70,{rival}"
        catalog = await new_catalog(admin, rows, continuous=False)
        item = await first_item(admin, catalog)
        assert (item["own_cents"], item["own_problem"]) == (12000, "it has not been read yet")
        await admin.call("PATCH", f"/items/{item['item_id']}", {"own_cents": None})
        assert (await run(admin, catalog))["observed"] == 2
        page = await admin.get(f"/catalogs/{catalog}/items")
        (item,) = page["items"]
        assert (page["shops"], len(item["listings"])) == (["example"], 1)
        assert (item["own_cents"], item["margin_percent"], item["position"]) == (10000, 30, 2)

        await admin.post(f"/items/{item['item_id']}/alerts", {"rule": "undercut", "percent": 10})
        mine.sell("/k", "110.00")
        await run(admin, catalog)
    fired = [each["headline"] for each in await inbox_of(admin, 3) if each["alert_id"]]
    assert fired == ["K is $95.00 at example, 13.6% under your $110.00"]

    await command(server, "set", "--beat", "$1,50", "--least-margin", "20%", catalog=catalog[:6])
    assert "beats $95.00 at example by $1.50" in await command(server, "suggest")
    (row,) = await table(admin, catalog, "suggestions")
    assert (row["own_cents"], row["suggested_cents"], row["change_cents"]) == (11000, 9350, -1650)
    assert (await table(admin, catalog, "matrix"))[0]["gap_cents"] == 1500
    await command(server, "set", "--min-price", "90%")
    shown = await command(server, "item", item["item_id"][:20])
    assert "outside the plausible bounds" in shown and "a margin of 36.36%" in shown


@pytest.mark.slow
async def test_a_cancelled_run_shows_nothing_and_stops_fetching(start, shop):
    server = await start(rules="requests_per_second = 2")
    admin, links = server.admin, [shop.sell(f"/{n}", "5.00", sku=f"S{n}") for n in range(200)]
    rows = "".join(f"S{n},{1 if n < 2 else 9},{link}\n" for n, link in enumerate(links))
    catalog = await new_catalog(admin, f"sku,priority,url\n{rows}", continuous=False)
    first, second = [(await admin.post(f"/catalogs/{catalog}/runs"))["run_id"] for _ in range(2)]

    async def found(check):
        return check(view := await admin.get(f"/runs/{first}")) and view

    await until(lambda: found(lambda view: view["observed"] >= 2))
    assert (await admin.post(f"/runs/{second}/cancel"))["state"] == "cancelled"
    assert "Run 1 is" in await command(server, "cancel")
    view = await until(lambda: found(lambda view: view["state"] == "cancelled"))
    assert [(x["name"], x["expected"]) for x in view["priorities"]] == [("1", 2), ("9", 198)]
    assert view["priorities"][0]["observed"] > 0 and view["problem"] == "admin cancelled it"
    assert {row["cents"] for row in await table(admin, catalog, "listings")} == {None}
    kept = [row for row in await table(admin, catalog, "observations") if row["run_id"]]
    assert {row["quality_reason"] for row in kept} == {"its run was cancelled"}

    # Another catalog's run would wait behind all of those pages, were they still wanted.
    rows = f"sku,priority,url\nA,9,{shop.sell('/a', '1.00', sku='A')}"
    later = await run(admin, await new_catalog(admin, rows, name="Other", continuous=False))
    assert later["state"] == "accepted" and len(shop.seen) < 150
    status, problem = await admin.call("POST", f"/runs/{later['run_id']}/cancel")
    assert (status, problem["detail"]) == (409, "run 1 can no longer be cancelled: it is accepted")


@pytest.mark.slow
async def test_schedules_a_confirmed_removal_and_its_undoing(server, shop, tmp_path):
    admin, url, file = server.admin, f"{shop.url}/a", tmp_path / "range.csv"
    catalog = await new_catalog(admin, f"sku,url\nA,{url}\nA,{url}2\nB,{url}3", continuous=False)
    for options, wanted in (
        (("--deadline", "15:00,7:00"), ("07:00", ["15:00"], None)),
        (("--every", "4h"), ("07:00", [], "4h")),
    ):
        view = json.loads(await command(server, "set", *options, "--json"))["schedule"]
        assert (view["deadline"], view["more_deadlines"], view["every"]) == wanted
    for schedule in ({}, {"every": "2d"}, {"every": "1h", "more_deadlines": ["07:00"]}):
        assert (await admin.call("PATCH", f"/catalogs/{catalog}", {"schedule": schedule}))[0] == 422

    file.write_text(f"sku,url\nA,{url}")
    for answer, items in ((b"n\n", 2), (b"y\n", 1)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer)
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
        words = "catalog", "import", "Gear", str(file), "--replace"
        _, asked = await (await server.command(*words, stdin=terminal, **pipes)).communicate()
        os.close(keyboard)
        os.close(terminal)
        assert b"the file lacks: 1 (B)" in asked and b"of items that stay: 1" in asked
        assert (await admin.get(f"/catalogs/{catalog}"))["items"] == items
    assert f"{url}3" in await command(server, "undo", "B")
    assert (await admin.get(f"/catalogs/{catalog}"))["listings"] == {"example": 2}


def test_undoing_one_edit_keeps_the_later_ones():
    a, b = Link("a", "s", "used", "confirmed", "ada"), Link("b", "s")
    first = Item("", "K", links=(a, b))
    second = decided(first, a, "removed", "bo")
    third = decided(second, b, "rejected", "bo")
    assert undone(third, first, second).links == (a, third.links[0])
    assert undone(third, second, third).links == (b,)


@pytest.mark.slow
async def test_a_shop_that_is_named_later_keeps_one_column(server, shop):
    admin = server.admin
    async with Site("127.0.0.2") as other:
        rows = f"sku,url\nA,{other.sell('/a', '9.00')}"
        catalog = await new_catalog(admin, rows, continuous=False)
        await run(admin, catalog)
        host, path = other.url.removeprefix("http://"), f"/catalogs/{catalog}"
        item = (await first_item(admin, catalog))["item_id"]
        await admin.call("PATCH", f"/items/{item}", {"title": "Kettle"})
        terms = {"shipping_fees": {host: 100}, "schedule": {"deadline": "07:00", "shops": [host]}}
        await admin.call("PATCH", path, terms)
        server.settings += f'\n[shops.acme]\nhosts = ["{host}"]\nrequests_per_second = 100\n'
        await server.restart()
        await upload(admin, catalog, f"sku,url\nB,{other.url}/b".encode())
        await put(admin, f"/items/{item}/listings", url=f"{other.url}/c")

    async def renamed():
        past = (await admin.get(f"/items/{item}"))["earlier_editions"]
        return {shop for edition in past for shop in edition["cells"]} == {"acme"}

    await until(renamed)
    view = await admin.get(path)
    assert (view["listings"], view["shipping_fees"]) == ({"acme": 3}, {"acme": 100})
    assert view["schedule"]["shops"] == ["acme"]
    for query in ("", f"date={datetime.now(UTC):%Y-%m-%d}"):
        page = await admin.get(f"{path}/items?{query}")
        assert (page["shops"], page["items"][0]["cheapest_shop"]) == (["acme"], "acme")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("$190", 19000),
        ("1,27", 127),
        ("1,250.50 USD", 125050),
        ("1.250,50", 125050),
        ("1,250", 125000),
        ("$1,250", 125000),
        ("1.250", "--below 1.250 is ambiguous: write 1250 or 1.2500"),
        ("€190", "--below takes an amount in USD, such as 64.99, not '€190'"),
        ("1,2,3", "--below takes a number such as 65 or 64.99, not '1,2,3'"),
    ],
)
def test_amounts_as_people_type_them(text, wanted):
    try:
        assert cents(text, "below", "USD") == wanted
    except UserError as error:
        assert str(error) == wanted


def test_three_digits_may_be_decimals_in_a_currency_that_has_them():
    with pytest.raises(UserError, match="ambiguous"):
        cents("1,250", "below", "KWD")


async def test_a_run_that_read_only_the_own_shop_is_missed(server, shop):
    async with Site("127.0.0.2") as mine:
        rows = f"sku,own url,rival\nK,{mine.sell('/k', '100.00')},{shop.url}/gone"
        catalog = await new_catalog(server.admin, rows, continuous=False)
        ended = await run(server.admin, catalog)
    assert (ended["state"], ended["problem"]) == ("missed", "every rival was quarantined")
    assert (await first_item(server.admin, catalog))["own_cents"] == 10000
