"""Writes stored.tar.xz. It runs only on release 0.1.0: see README.md."""
# ruff: noqa: I001 - the imports are sorted as that release's modules

import asyncio
import json
import os
import tarfile
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from actors.shard.corrections import Erase
from actors.shard.importing import Imported
from asking import ask

from actors import messages as m
from actors.budget.polling import PollOnce
from actors.catalog import messages as c
from actors.context import Clock
from actors.notifier.protocol import Reconsider
from actors.roster import Roster
from lowtide import settings
from lowtide.alerts.alert import Alert, alert_id
from lowtide.alerts.rules import Below
from lowtide.crowd.trust import Finding
from lowtide.ids import product_id, subject_id
from lowtide.importing.entries import PastPrice
from lowtide.observations import Cause, Failure, Observation, Unchanged
from lowtide.polls import Poll
from lowtide.quotes.symbol import Bar, Listing, Split
from lowtide.scheduling.shop_state import Controls
from lowtide.times import DAY, HOUR
from lowtide.verification.breaker import Tally
from lowtide.verification.quarantine import Verdict
from sim.server import Server
from storage.ports import Commit, Span, sortable
from storage.stores import open_stores
from storage.tables.alerts import ALERTS
from storage.tables.owners import HAND_OFFS
from storage.tables.products import PRODUCTS, SEGMENTS
from tests.catalog.test_catalogs import first_item, new_catalog, run
from tests.crowd.test_api import paired, report
from tests.e2e.test_identity import shirt
from tests.e2e.test_verification import new_layout, old_layout
from tests.quotes.support import ago, backfill, showing, tick, watch
from tests.support.fixtures import QUICK, fetched_again, inbox_of, lowtide, shown, track, until
from tests.support.site import Site, answer, product_page

now = Clock().now
ids, keys = {}, {}


async def alert(name, client, url, target, **options):
    made = await track(client, url, target, **options)
    ids[f"{name} alert"] = made["alert_id"]
    ids.setdefault(name, made["product_id"])


async def patch(client, path, **body):
    status, said = await client.call("PATCH", path, body)
    assert status < 300, said


async def hand_over(db, messages, sender="gateway"):
    commit = Commit()
    for each in m.hand_offs(messages, Roster(settings.Settings().actors), sender, sortable(now())):
        commit.put(HAND_OFFS, each)
    await db.commit(commit)


async def use_alerts(admin, ada, bob, shop):
    kettle = shop.sell("/kettle", "100.00")
    await alert("kettle", ada, kettle, 9000, note="für Oma", tags=["gift"])
    await alert("ladder", ada, kettle, 9500, further_drops=True)
    await alert("paused", bob, kettle, 9000)
    await alert("armed", bob, kettle, 7500, cooldown="6h", expires_at="2999-01-01T00:00:00Z")
    await alert("once", bob, kettle, 9000, once=True)
    await alert("rise", bob, kettle, 12000, rule="above")
    await alert("low", ada, kettle, None, rule="low", days=30)
    await alert("percent", ada, kettle, None, drop_percent=40)
    await alert("deleted", bob, kettle, 100)
    await bob.delete(f"/alerts/{ids['deleted alert']}")
    for price in (96, 85, 80):
        shop.sell("/kettle", f"{price}.00")
        await shown(admin, ids["kettle"], price * 100)
    await inbox_of(bob, 2)
    await patch(bob, f"/alerts/{ids['paused alert']}", paused=True)
    sold_out = shop.sell("/stove", "45.00", title="Camp Stove", sku="S-1", in_stock=False)
    await alert("stove", ada, sold_out, None, rule="in_stock")
    await alert("lamp", ada, shop.sell("/lamp", "30.00", title="Lamp", sku="L-1"), 2500)
    await alert("gone", ada, shop.sell("/gone", "30.00", title="Tarp", sku="T-1"), 2500)
    shop.routes["/gone"] = 404


async def use_identity(ada, bob, shop):
    shirt(shop, {"S": "20.00", "M": "22.00", "L": "24.00"})
    await alert("shirt", ada, f"{shop.url}/shirt?size=S", 1500)
    shop.routes["/old"] = answer(301, Location="/kettle")
    await alert("moved", bob, f"{shop.url}/old", 5000)
    ids["old link"] = product_id(f"{shop.url}/old")
    for branch, user in (("de", ada), ("at", bob)):
        url = f"{shop.url}/{branch}/kettle"
        page = product_page("59.00", title="Wasserkocher", sku="W-1", currency="EUR")
        link = f'<link rel="canonical" href="{url}"></head>'
        shop.routes[f"/{branch}/kettle"] = page.replace("</head>", link)
        await alert(branch, user, url, 5000)
    assert ids["at"] == ids["de"]
    ids["at"] = product_id(url)


async def use_quarantine(admin, ada, shop):
    for name in ("held", "rejected"):
        shop.routes[f"/{name}"] = old_layout(name, 100)
        await alert(name, ada, f"{shop.url}/{name}", 6500)
        shop.routes[f"/{name}"] = new_layout(name, 25)
        await fetched_again(shop, f"/{name}", 3)
    await admin.post(f"/quarantine/{ids['rejected']}/reject")


async def use_catalog(admin, shop):
    a, b = (shop.sell(f"/{sku}", "50.00", sku=sku, title=f"Pot {sku}") for sku in "AB")
    catalog = await new_catalog(admin, f"sku,own price,map,url\nA,55,45,{a}\nB,,,{b}")
    ids["catalog"], ids["run"] = catalog, (await run(admin, catalog))["run_id"]
    ids["item"], ids["listed"] = (await first_item(admin, catalog))["item_id"], product_id(a)
    await admin.post(f"/items/{ids['item']}/alerts", {"rule": "undercut", "percent": 5})


async def use_crowd(ada, shop, calm):
    install = await paired(ada)
    ids["install"] = (await ada.all("installs"))[0]["install_id"]
    ids["ada"] = (await ada.get("/me"))["user_id"]
    await alert("claimed", ada, calm.sell("/tent", "200.00", title="Tent"), 10000)
    for name in ("private", "erased"):
        url = f"{shop.url}/members/{name}"
        await install.post("/extension/pages", {"url": url, "html": product_page("89.99")})
        ids[name] = (await install.post("/extension/look", {"url": url}))["product"]["product_id"]
    return install


async def use(server, db, shop, calm, hooks):
    admin = server.admin
    ada, bob = await admin.new_user("ada"), await admin.new_user("bob")
    keys.update(admin=admin.key, ada=ada.key, bob=bob.key)
    hooks.routes |= {"/hook": 204, "/broken": 500}
    await ada.post("/channels", {"type": "webhook", "url": f"{hooks.url}/hook", "label": "Home"})
    await ada.post("/channels", {"type": "ntfy", "url": f"{hooks.url}/topic", "digest": True})
    await bob.post("/channels", {"type": "webhook", "url": f"{hooks.url}/broken"})
    await patch(ada, "/preferences", time_zone="Europe/Vienna", digest_hour=7)
    await use_alerts(admin, ada, bob, shop)
    await use_identity(ada, bob, shop)
    await use_quarantine(admin, ada, shop)
    await use_catalog(admin, shop)
    install = await use_crowd(ada, shop, calm)
    await backfill(server, "ACME", ["10", "11", "12"])
    await watch(ada, "ACME", "price", "above", "12.2")
    await watch(ada, "ACME", "sma", "below", "9", 3)
    await tick(server, "ACME", "12.5", at=ago(seconds=1))
    ids["symbol"] = subject_id("s", "ACME")
    await showing(server, "ACME", price="12.5")
    # More segments than a chart takes, so that the API answers from the roll-ups.
    start = now() - 50 * DAY
    past = [PastPrice(start + n * HOUR, Decimal(30 + n % 3), ("USD",), None) for n in range(1010)]
    await hand_over(db, [Imported(ids["lamp"], ids["ada"], tuple(past))])
    await patch(admin, "/shops/calm", paused=True, requests_per_second=2)
    await install.post("/observations", report(ids["claimed"], 19000))

    async def settled():
        found = await db.get(PRODUCTS, [ids["claimed"], ids["lamp"]])
        return found[ids["claimed"]].claims and found[ids["lamp"]].past_low

    await until(settled)


async def leave_input(db, log, shop):
    """One message of every type that an owner accepts, as a crash would have left them."""
    at, ada, symbol, catalog = now(), ids["ada"], ids["symbol"], ids["catalog"]
    found = {p.id: p for p in await db.scan(PRODUCTS, Span(), limit=100)}
    kettle, stove, lamp, shirt, held, private, listed = (
        found[ids[name]]
        for name in ["kettle", "stove", "lamp", "shirt", "held", "private", "listed"]
    )

    def seen(product, cents):
        fields = product.details, product.place, None, product.basis, product.hints
        return Observation(cents, "USD", "in_stock", *fields, support=2)

    def outcome(product, result):
        return m.Outcome(product.id, max(product.order, product.later) + 1, at, result)

    logged = [
        outcome(kettle, seen(kettle, 7400)),
        outcome(shirt, Unchanged(shirt.validators.order)),
        outcome(stove, Failure(Cause.UNREACHABLE, "the shop did not answer")),
        m.Fed(lamp.id, at, seen(lamp, 2900)),
        m.Discovered(product_id(f"{shop.url}/found"), f"{shop.url}/found", at - DAY),
        m.Reported(ids["claimed"], ids["install"], ada, "7f0000", at, at, 18500, "USD"),
        m.Ticked(symbol, "ACME", at, 1260_000_000),
    ]
    for message in logged:
        await log.append({0: msgspec.json.encode([message])})
    first = (await db.scan(SEGMENTS, Span.prefix(f"{kettle.id}|"), limit=1))[0]
    fired = (await db.get(ALERTS, [ids["kettle alert"]]))[ids["kettle alert"]]
    new = Alert(alert_id(lamp.id, "0" * 12), lamp.id, ada, Below(2000), at)
    ids["created alert"], ids["added"] = new.id, product_id(f"{shop.url}/added")
    ids["found"] = logged[4].subject
    link, day = listed.listed[0], at // DAY
    old = PastPrice(at - 9 * DAY, Decimal(47), ("USD",), "in_stock")
    await hand_over(
        db,
        [
            m.Add(ids["added"], f"{shop.url}/added", at),
            m.Check(stove.id),
            m.Visited(private.id, private.url, ada, at, seen(private, 8500)),
            m.Judged(ids["install"], Finding.NEWS, "example"),
            m.Decide(held.id, Verdict.REJECTED, held.hold.at),
            m.Strike(kettle.id, first.first_seen),
            m.Watched(shirt.id, shirt.watch),
            Imported(stove.id, ada, (old,)),
            Erase(ids["erased"]),
            m.Listed(symbol, "ACME", Listing("Acme Ltd", "USD")),
            m.Backfill(symbol, "ACME", [Bar(day - 9, *[900_000_000] * 4)]),
            m.Derive(symbol),
            m.RecordSplit(symbol, Split(2, 1, day + 30)),
            m.CancelSplits(symbol),
            m.Release(symbol, at),
            c.Unlist(listed.id, link.item, link.url),
            c.Enlist(listed.id, link, at),
            c.Offered(link.item, link.url, listed.offer),
            c.Revised(catalog),
            c.StartRun(catalog, at, at + HOUR),
            c.Tend(catalog),
            m.Create(lamp.id, new, lamp.url),
            m.Edit(kettle.id, ids["rise alert"], {"note": "edited"}),
            m.Rearm(kettle.id, fired.id, fired.arming),
            m.Delete(kettle.id, ids["percent alert"]),
            m.Changed(shirt.id, shirt.latest_change()),
            m.NotRead(ids["gone"], failure=Failure(Cause.GONE, "the page is gone")),
            m.Merged(ids["old link"]),
            m.Unreadable(ids["gone"], since=at - 3 * DAY),
            m.Summarise(kettle.id),
            m.Deliver(ada, ids["notification"]),
            Reconsider(ada),
            m.Control(ada, Controls("example", requests_per_second=7)),
            m.Tallied(ada, "example", Tally(steady=1)),
            PollOnce(ada, Poll("sitemap", f"{shop.url}/sitemap.xml", "example")),
        ],
    )


def questions(products, alerts):
    for user in keys:
        for path in [
            "me",
            "me/export",
            "alerts",
            "products",
            "channels",
            "notifications",
            "preferences",
        ]:
            yield f"{user} /{path}"
        yield from (f"{user} /{path}" for path in ("keys", "installs", "overview/counts"))
    for product in products:
        for part in ("", "/history?range=all", "/reading", "/summary"):
            yield f"ada /products/{product}{part}"
    yield f"bob /products/{ids['private']}"
    yield f"ada /products/{ids['kettle']}/history.csv"
    yield from alerts
    catalog = f"catalogs/{ids['catalog']}"
    for path in (
        *[
            "users",
            "quarantine",
            "shops/calm",
            "symbols",
            "symbols/ACME",
            "symbols/ACME/history",
            "catalogs",
        ],
        *(catalog, f"{catalog}/items", f"{catalog}/runs", f"runs/{ids['run']}"),
        f"items/{ids['item']}",
    ):
        yield f"admin /{path}"


async def make(folder):
    async with Site() as shop, Site() as calm, Site() as hooks:
        text = (
            '[network]\nallow_private = ["127.0.0.0/8"]\n'
            f'[shops.example]\nhosts = ["{shop.host}"]\n{QUICK}\n'
            f'[shops.calm]\nhosts = ["{calm.host}"]\nrequests_per_second = 100\n'
        )
        parsed = settings.parse(text)
        server = Server(text, in_process=True, folder=folder)
        async with server, open_stores(parsed, server.data) as stores:
            await use(server, stores.db, shop, calm, hooks)
            ada = replace(server.admin, key=keys["ada"])
            ids["notification"] = (await ada.all("notifications"))[0]["notification_id"]
            await server.stop()
            products = [p.id for p in await stores.db.scan(PRODUCTS, Span(), limit=100)]
            await leave_input(*stores, shop)
            at, alerts = now(), [f"ada /alerts/{ids['ladder alert']}"]
            answers = await ask(parsed, stores, at, keys, questions(products, alerts))
    saved = await lowtide("backup", folder / "backup", server=server)
    assert saved.status == 0, saved.err
    facts = {"now": at, "keys": keys, "ids": ids, "answers": answers}
    (folder / "facts.json").write_text(json.dumps(facts, indent=1))
    print("Refused:", {q: status for q, (status, _) in answers.items() if status != 200})


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch
        asyncio.run(make(Path(scratch)))
        with tarfile.open(Path(__file__).with_name("stored.tar.xz"), "w:xz") as archive:
            stored = ("data/lowtide.sqlite", "data/log.sqlite", "backup")
            assert not list(Path(scratch).glob("data/*-wal"))
            for name in (*stored, "settings.toml", "facts.json"):
                archive.add(Path(scratch, name), name, filter=without_owner)
