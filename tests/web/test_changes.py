"""What moved, through a real server: in the message, the export, the commands and the app."""

import csv
import io
from contextlib import AsyncExitStack
from random import Random

from actors.core.web import Response
from sim.harness.server import LOOPBACK, shop_settings
from sim.scenarios.catalog.items import catalog_file, rival, sku
from sim.scenarios.catalog.run import table, upload
from sim.shop.misbehaviour import SHELL
from tests.catalog.test_catalogs import new_catalog, run
from tests.support.fixtures import lowtide, until

ITEMS = 12
LABELS = {"Cut": "cut", "Rise": "rise", "Sold out": "sold_out", "Delisted": "delisted"}
LABELS |= {"New link": "new", "Back in stock": "back_in_stock"}
ON_SCREEN = """rows => rows.map(row => [".badge", ".sku", ".shop", ".old", ".new"]
    .map(part => row.querySelector(part)?.textContent))"""


def change_prices(name, shop, random):
    """Returns what the shop did, as kind, SKU, shop, old price and new price."""
    back, *others, _ = shop.catalog.products
    cut, rise, out, gone, failing = random.sample(others, 5)
    did = {
        ("cut", cut, cut.cents, cut.cents * 85 // 100),
        ("rise", rise, rise.cents, rise.cents + random.randrange(1, 99)),
        ("sold_out", out, out.cents, None),
        ("back_in_stock", back, None, back.cents),
        ("delisted", gone, gone.cents, None),
        ("new", shop.catalog.products[-1], None, shop.catalog.products[-1].cents),
    }
    for _, product, old, new in did:
        shop.sell(product, new or old, in_stock=new is not None)
    shop.sell(failing, failing.cents - 50)
    gone.instead, failing.instead = Response(404, {}, b""), SHELL
    return {(kind, sku(product.number), name, old, new) for kind, product, old, new in did}


def cents(text):
    return text and int(text.strip("$").replace(".", ""))


async def test_after_a_second_run_the_changes_are_what_the_shops_did(start, visitor, receiver):
    random = Random(1)
    shops = {name: rival(ITEMS, random, duplicates=name == "b") for name in "abc"}
    async with AsyncExitStack() as stack:
        settings = LOOPBACK
        for name, shop in shops.items():
            await stack.enter_async_context(shop)
            shop.catalog.products[0].in_stock = False
            settings += shop_settings(name, shop.origin, 500, "1s")
        server = await start(settings)
        admin = server.admin
        await admin.post("/channels", {"type": "webhook", "url": f"{receiver.url}/hook"})
        catalog = await new_catalog(admin, continuous=False, thresholds={"coverage": 80})
        await upload(admin, catalog, catalog_file(list(shops.values()), ITEMS - 1))
        await run(admin, catalog)
        assert await table(admin, catalog, "changes") == []

        await visitor.sign_in(admin)
        await visitor.open(f"catalogs/{catalog}/rules")
        await visitor.press("New rule")
        await visitor.page.get_by_label("Tell me when").select_option("move down")
        await visitor.type("By at least", "12,5%")
        await visitor.type("Brand", "acme")
        await visitor.press("Set the rule")
        await visitor.sees("A cut of 12.5% or more, in the brand acme")

        await upload(admin, catalog, catalog_file(list(shops.values()), ITEMS))
        did = change_prices("a", shops["a"], random) | change_prices("b", shops["b"], random)
        change_prices("c", shops["c"], random)
        for product in shops["c"].catalog.products[::2]:
            product.instead = SHELL
        second = await run(admin, catalog)
    assert [shop["verdict"] for shop in second["shops"]] == ["accepted", "accepted", "quarantined"]

    exported = await lowtide("catalog", "export", "Gear", "--table", "changes", server=server)
    rows = [
        (row["kind"], row["sku"], row["shop"], *(int(row[n]) if row[n] else None for n in amounts))
        for row in csv.DictReader(io.StringIO(exported.out.lstrip("\ufeff")))
        for amounts in [("old_cents", "new_cents")]
    ]
    assert (set(rows), len(rows)) == (did, len(did))

    await visitor.press("Changes", "link")
    await visitor.sees("c was not compared")
    shown = await visitor.page.locator(".change").evaluate_all(ON_SCREEN)
    assert [(LABELS[k], s, at, cents(old), cents(new)) for k, s, at, old, new in shown] == rows
    await visitor.page.set_viewport_size({"width": 360, "height": 700})
    await visitor.audit()
    await visitor.press("Index", "link")
    await visitor.sees("Whole catalog")
    await visitor.audit()
    await visitor.press("Rules", "link")
    await visitor.sees("did not see c, which run 2 quarantined")
    await visitor.audit()
    await visitor.press("2 new matches", "link")
    await visitor.sees("What your rule matched in run 2")
    assert await visitor.page.locator(".change").count() == 2

    def of_second_run():
        bodies = (each for each in receiver.bodies("/hook") if each["facts"])
        found = {b["facts"]["event"]: b for b in bodies if b["facts"]["run_id"] == second["run_id"]}
        return len(found) == 2 and found

    told = await until(of_second_run)
    assert told["run.accepted"]["message"].startswith(
        "Since run 1: 2 cuts, 2 rises, 2 sold out, 2 back in stock, 2 new links, 2 delisted.\n"
    )
    assert told["rules.matched"]["facts"]["matches"] == 2
