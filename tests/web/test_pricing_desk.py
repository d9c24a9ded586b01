"""A catalog's margins, schedule, undoing and amounts, in a browser."""

import asyncio
import os
import re
import sys
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from sim.harness.server import Server
from sim.scenarios.catalog.run import upload
from tests.catalog.test_catalogs import first_item, new_catalog, put, run
from tests.support.fixtures import QUICK, settings_for, track, until
from tests.support.site import Site, answer, product_page, sell_coffee


async def test_margins_amounts_and_runs(server, shop, visitor):
    admin, page = server.admin, visitor.page
    own, rival = shop.sell("/own", "100.00", sku="O"), shop.sell("/rival", "95.00")
    rows = f"sku,title,own url,cost,rival\nK,Trail Kettle,{own},70,{rival}"
    catalog = await new_catalog(admin, rows, continuous=False)
    await run(admin, catalog)
    path, item = f"/catalogs/{catalog}", (await first_item(admin, catalog))["item_id"]
    await visitor.sign_in(admin)

    await visitor.open(f"catalogs/{catalog}/margins")
    await visitor.sees("Matches $95.00 at example.")
    await visitor.type("Beat the cheapest by", "1,27")
    await visitor.press("Save")
    await visitor.sees("Beats $95.00 at example by $1.27.")
    await visitor.type("Least margin", "27,5%")
    await visitor.press("Save")
    await visitor.sees("Held at the least margin of 27.5%")
    await visitor.audit()

    await visitor.open(f"items/{item}")
    await visitor.sees("Cost\n$70.00\n30% margin")
    await visitor.press("Edit")
    for label, text in (("Own price", "1,250"), ("Cost", "1,27"), ("Minimum advertised", "$190")):
        await visitor.type(label, text)
    await visitor.press("Save")
    await visitor.sees("Suggested\n$190.00")
    await visitor.audit()
    saved = await first_item(admin, catalog)
    assert (saved["own_given_cents"], saved["own_cents"], saved["cost_cents"]) == (
        125000,
        10000,
        127,
    )

    await visitor.open(f"catalogs/{catalog}/settings")
    await visitor.type("Exchange rates", "GBP 2027-01-04 1,250")
    await visitor.press("Save")
    await visitor.sees("The rate for GBP could have thousands or decimals: write 1250 or 1.250")
    await visitor.type("Exchange rates", "GBP 2027-01-04 1,27")
    await visitor.type("Shipping fees", "example $190")
    await visitor.type("Highest plausible price", "1,250")
    hours = sorted(f"{datetime.now(UTC) + timedelta(hours=n):%H}:00" for n in (3, 9))
    await visitor.type("Ready by", ", ".join(hours))
    await admin.call("PATCH", path, {"bounds": {"min_percent": 10}})  # by someone else, meanwhile
    await visitor.press("Save")
    await visitor.sees("Saved.")
    view = await admin.get(path)
    assert (view["rates"][0]["rate"], view["shipping_fees"]) == ("1.27", {"example": 19000})
    assert (view["bounds"]["max_cents"], view["bounds"]["min_percent"]) == (125000, 10)
    assert [view["schedule"]["deadline"], *view["schedule"]["more_deadlines"]] == hours

    # A page that stays open past a deadline asks for the next one.
    plan = await admin.get(f"{path}/plan")
    past = {"json": plan | dict.fromkeys(("starts_at", "deadline"), "2020-02-02T12:00:00Z")}
    await page.route("**/plan", lambda route: route.fulfill(**past), times=1)
    await visitor.open(f"catalogs/{catalog}/runs")
    await expect(page.get_by_text("to be ready by")).to_contain_text(plan["deadline"][:4])

    gate = asyncio.Event()

    async def slow(request):
        await gate.wait()
        return await answer(200, product_page("95.00"))(request)

    shop.routes["/rival"] = slow
    await visitor.press("Run now")
    await visitor.press("Cancel this run")
    await visitor.press("Stop it")
    await visitor.sees("Admin cancelled it.")
    gate.set()
    await expect(page.get_by_role("group", name="Coverage by priority").first).to_be_visible()
    await visitor.audit()

    await admin.post("/quotes", {"quotes": [{"symbol": "ACME", "price": "101.5"}]})
    await until(lambda: admin.all("symbols"))
    for text, said in (("1,250", "write 1250 or 1.250"), ("$190", "190"), ("1,27", "1.27")):
        await visitor.open("add/quote?symbol=ACME")
        await page.locator("input[name=value]").fill(text)
        await visitor.press("Save alert")
        await visitor.sees(said)


async def test_undoing_and_confirming_a_removal(server, shop, visitor, tmp_path):
    admin, page = server.admin, visitor.page
    a, b = (shop.sell(f"/{n}", "30.00", title="Acme Trail Kettle TK150 steel", sku=n) for n in "ab")
    rows = f"sku,title,url\nK,Trail Kettle TK150,{a}\nK,Trail Kettle TK150,{b}\nOld,Tent,"
    catalog = await new_catalog(admin, rows, query="", continuous=False)
    await run(admin, catalog)
    await visitor.sign_in(admin)

    await visitor.open(f"catalogs/{catalog}/review")
    waiting = page.get_by_role("button", name="Same item")
    await visitor.press("Same item")
    await expect(waiting).to_have_count(1)
    # The second half of a double click, which comes after the next row has moved up.
    await waiting.hover()
    await page.mouse.down(click_count=2)
    await page.mouse.up(click_count=2)
    await visitor.press("Undo")
    await expect(waiting).to_have_count(2)

    await visitor.open(f"items/{(await first_item(admin, catalog))['item_id']}")
    await visitor.press("Remove")
    await visitor.sees("The link was removed.")
    await visitor.press("Undo")
    await expect(page.locator(".entry", has_text="$30.00")).to_have_count(2)

    (file := tmp_path / "range.csv").write_text(f"sku,url\nK,{a}\nNew,")
    await visitor.open(f"catalogs/{catalog}/files")
    await page.get_by_label("A file").set_input_files(file)
    await page.get_by_label("Remove the items").check()
    await visitor.press("Import")
    await visitor.sees("It lacks 1 item (Old) and 1 link of items that stay.")
    await visitor.press("Cancel")
    assert (await admin.get(f"/catalogs/{catalog}"))["items"] == 3
    await visitor.press("Import")
    await visitor.find("button", "Remove").wait_for()
    await upload(admin, catalog, b"sku\nLate")  # nobody has agreed to lose this one
    await visitor.press("Remove")
    await visitor.sees("It lacks 2 items (Late, Old)")
    await expect(page.locator("dialog")).to_have_count(1)
    await visitor.press("Remove")
    await visitor.sees("Removed\n2")
    assert (await admin.get(f"/catalogs/{catalog}"))["listings"] == {"example": 1}


async def test_dead_links_sizes_quarantines_and_a_shop_that_is_named_later(shop, visitor, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['pyarrow'] = None")
    no_parquet = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    settings, main = settings_for(shop, top=f"[defaults]\n{QUICK}"), visitor.page.locator("main")
    async with (
        Server(settings, in_process=True, environment=no_parquet) as server,
        Site("127.0.0.2") as other,
    ):
        admin, ids = server.admin, []
        await visitor.sign_in(admin)
        small = shop.sell("/small", "6.00", title="Coffee beans 250 g", sku="S")
        for url in (sell_coffee(shop, "/c", "20.00", shipping="4.50"), small):
            ids.append((await track(admin, url, 1))["product_id"])
        beans = await new_catalog(admin, name="Beans", with_shipping=True)
        await admin.post(f"/catalogs/{beans}/items", {"product_ids": ids})
        await visitor.open(f"items/{(await first_item(admin, beans))['item_id']}")
        await visitor.sees("Cheapest in stock\n$24.50")  # with shipping, before any run
        await admin.call("PATCH", f"/catalogs/{beans}", {"with_shipping": False})
        await visitor.sees("$24.00 per kg · not ranked: other size")

        links = [shop.sell(f"/{n}", "90.00" if n else "50.00", sku=f"S{n}") for n in range(16)]
        lone = other.sell("/k", "95.00")
        rows = "".join(f"K,100,{link}\n" for link in (*links, lone))
        catalog = await new_catalog(admin, f"sku,own price,url\n{rows}", continuous=False)
        await run(admin, catalog)
        item = f"/items/{(await first_item(admin, catalog))['item_id']}"
        shop.routes["/0"] = shop.routes["/1"] = other.routes["/k"] = 404
        await run(admin, catalog)
        await admin.post(f"{item}/alerts", {"rule": "undercut", "percent": 20})
        await visitor.open(f"catalogs/{catalog}")
        await visitor.sees(f"{other.host} is quarantined")
        await visitor.sees("cheapest is 10% lower")
        await expect(main).not_to_contain_text(re.compile(r"\$50|example is quarantined"))
        await visitor.open("")
        await visitor.sees(f"at {other.host} are quarantined until a later run")
        await admin.call("PATCH", item, {"own_cents": None})
        await visitor.open("")
        await visitor.sees("has no own price to undercut")

        await put(admin, f"{item}/listings", url=lone, decision="removed")
        await visitor.open(f"catalogs/{catalog}")
        await visitor.sees("$90.00")
        await expect(main).not_to_contain_text("quarantined")
        await visitor.open(f"catalogs/{catalog}/files")
        await visitor.page.get_by_label("Format").last.select_option("parquet")
        await visitor.sees("Parquet needs")
        assert "422" in visitor.errors.pop()

        await put(admin, f"{item}/listings", url=lone)
        await visitor.page.goto("about:blank")
        server.settings += f'[shops.acme]\nhosts = ["{other.host}"]\n'
        await server.restart()
        await put(admin, f"{item}/listings", url=f"{other.url}/new")
        await first_item(admin, catalog, lambda item: len(item["cells"]) == 2)
        await visitor.open(f"catalogs/{catalog}")
        await expect(main.locator("th")).to_have_text(["Item", "Cheapest", "acme", "example"])
