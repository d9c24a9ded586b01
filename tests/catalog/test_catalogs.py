"""Catalogs through a real server."""

import asyncio
import csv
import io
import json
from datetime import UTC, datetime, timedelta

import duckdb
import openpyxl
import pytest
from standardwebhooks import Webhook

from sim.scenarios.catalog.items import gtin
from sim.scenarios.catalog.run import finished, simulate, table, upload
from tests.support.fixtures import inbox_of, lowtide, shown, until
from tests.support.site import answer, product_page


async def new_catalog(client, rows="", query="trust_links=true", **terms):
    id = (await client.post("/catalogs", {"name": "Gear", **terms}))["catalog_id"]
    if rows:
        assert (await upload(client, id, rows.encode(), query))["summary"]["problems"] == []
    return id


async def run(client, catalog, within="10m"):
    started = await client.post(f"/catalogs/{catalog}/runs", {"within": within})
    return await finished(client, started["run_id"])


async def first_item(client, catalog, check=lambda item: True, query=""):
    async def found():
        items = (await client.get(f"/catalogs/{catalog}/items?{query}"))["items"]
        return items and check(items[0]) and items[0]

    return await until(found)


async def put(client, path, **body):
    status, answer = await client.call("PUT", path, body)
    assert status == 200, answer


@pytest.mark.slow
async def test_fourteen_shops_two_of_them_faulty():
    report = await simulate(
        27, 1, in_process=True, more_settings="[actors]\nshards = 2", progress=lambda _: None
    )
    assert [check for check, passed in report.checks.items() if not passed] == []
    assert (report.shops[0].observed, report.shops[1].duplicates) == (22, 27)


@pytest.mark.xdist_group("heavy")
async def test_a_run_on_mongodb(start, shop, mongo_server):
    admin = (await start(top=f'database = "{mongo_server.url_of("catalogs")}"')).admin
    catalog = await new_catalog(admin, f"sku,url\nA,{shop.sell('/a', '9.00')}", continuous=False)
    assert (await run(admin, catalog))["state"] == "accepted"
    today = f"date={datetime.now(UTC) + timedelta(days=1):%Y-%m-%d}"
    assert (await table(admin, catalog, "matrix", today))[0]["example cents"] == 900
    assert len(await table(admin, catalog, "observations")) == 1


async def test_a_shopper_groups_products_and_hears_of_the_cheapest_once(server, shop):
    admin = server.admin
    urls = [shop.sell("/a", "80.00", sku="A"), shop.sell("/b", "75.00", sku="B")]
    ids = [
        each["product_id"] for each in (await admin.post("/products", {"urls": urls}))["products"]
    ]
    await shown(admin, ids[0], 8000)
    await shown(admin, ids[1], 7500)
    catalog = await new_catalog(admin)
    item = (await admin.post(f"/catalogs/{catalog}/items", {"product_ids": ids}))["item"]["item_id"]
    for id in ids:
        await admin.delete(f"/products/{id}")  # the catalog keeps them tracked
    await first_item(admin, catalog, lambda item: item["cheapest_cents"] == 7500)
    await admin.post(f"/items/{item}/alerts", {"target_cents": 7000})

    shop.sell("/a", "69.00", sku="A")
    (told,) = await inbox_of(admin, 1)
    assert (told["facts"]["cents"], told["facts"]["url"]) == (6900, urls[0])
    shop.sell("/b", "68.00", sku="B")
    await first_item(admin, catalog, lambda item: item["cheapest_cents"] == 6800)
    assert len(await admin.all("notifications")) == 1
    assert (await admin.all("alerts"))[0]["facts"]["current"] == "$68.00"


async def test_a_quarantined_shop_touches_neither_the_matrix_nor_alerts(server, shop, receiver):
    admin = server.admin
    channel = await admin.post("/channels", {"type": "webhook", "url": f"{receiver.url}/hook"})
    a, b = shop.sell("/a", "100.00", sku="A"), shop.sell("/b", "50.00", sku="B")
    rows = f"sku,own price,map,url\nA,100,95,{a}\nB,,,{b}"
    catalog = await new_catalog(admin, rows, continuous=False)
    first = await run(admin, catalog)
    times = [first[f"{name}_at"] for name in ("scheduled", "started", "finished", "accepted")]
    assert times == sorted(times, key=datetime.fromisoformat)
    (hook,) = await until(lambda: receiver.hits("/hook"))
    told = Webhook(channel["secret"]).verify(hook.body, dict(hook.headers))
    assert "example: 2 of 2\n" in told["message"]
    assert "\nA (yours $100.00): example $100.00\nB: example $50.00\n" in told["message"]
    facts = told["facts"]
    assert (facts["event"], facts["run_id"], facts["observed"]) == (
        "run.accepted",
        first["run_id"],
        2,
    )

    item = (await first_item(admin, catalog))["item_id"]
    await admin.post(f"/items/{item}/alerts", {"rule": "undercut", "percent": 10})
    await admin.post(f"/items/{item}/alerts", {"rule": "under_map"})
    shop.sell("/a", "90.00", sku="A")
    shop.routes["/b"] = 404
    assert (await run(admin, catalog))["problem"] == "every shop was quarantined"
    assert (await first_item(admin, catalog))["cheapest_cents"] == 10000
    assert [n["facts"]["event"] for n in await inbox_of(admin, 2)] == ["run.accepted", "run.missed"]
    assert all("example are quarantined" in a["problem"] for a in await admin.all("alerts"))
    kept = await table(admin, catalog, "observations", "since=2")
    assert {(r["price_cents"], r["quality"]) for r in kept} == {
        (9000, "quarantined"),
        (None, "rejected"),
    }

    await admin.call("PATCH", f"/catalogs/{catalog}", {"thresholds": {"coverage": 50}})
    assert (await run(admin, catalog))["state"] == "accepted"
    fired = sorted(n["headline"] for n in await inbox_of(admin, 5) if n["alert_id"])
    assert fired == [
        "A is $90.00 at example, 10.0% under your $100.00",
        "A is $90.00 at example, under your minimum advertised price of $95.00",
    ]
    _, missed = await table(admin, catalog, "listings")
    assert (missed["cents"], missed["availability"]) == (5000, "in_stock")

    await admin.call("PATCH", f"/items/{item}", {"own_cents": None})
    problems = {alert["rule"]: alert["problem"] for alert in await admin.all("alerts")}
    assert problems == {"undercut": "the item has no own price to undercut", "under_map": None}


async def test_a_dead_link_is_not_ranked_and_a_failed_run_does_not_hide_its_shop(server, shop):
    admin, a, b = server.admin, shop.sell("/a", "100.00", sku="A"), shop.sell("/b", "80.00")
    catalog = await new_catalog(admin, f"sku,own price,url\nA,100,{a}\nA,100,{b}")
    item = await first_item(admin, catalog, lambda i: all(x["rank"] for x in i["listings"]))
    shop.routes["/b"] = 404
    assert (await run(admin, catalog))["problem"] == "every shop was quarantined"
    assert [x["excluded"] for x in (await first_item(admin, catalog))["listings"]] == [
        None,
        "delisted",
    ]
    await admin.post(f"/items/{item['item_id']}/alerts", {"rule": "undercut", "percent": 10})

    shop.sell("/a", "89.00", sku="A")
    fired = [n["headline"] for n in await inbox_of(admin, 2) if n["alert_id"]]
    assert fired == ["A is $89.00 at example, 11.0% under your $100.00"]


async def test_look_alikes_wait_for_a_person_and_remapping_keeps_the_evidence(server, shop):
    admin, url = server.admin, shop.sell("/a", "30.00", title="Acme Trail Kettle TK150 steel")
    others = "".join(f"X{n},Tent model {n}\n" for n in range(50))
    catalog = await new_catalog(admin, f"sku,title\nK,Trail Kettle TK150\n{others}")
    (added,) = (await admin.post("/products", {"urls": [url]}))["products"]
    await shown(admin, added["product_id"], 3000)
    assert [m["sku"] for m in (await admin.post(f"/catalogs/{catalog}/matches"))["matches"]] == [
        "K"
    ]
    item = await first_item(admin, catalog, query="review=true")
    assert (item["cheapest_cents"], item["listings"][0]["cents"]) == (None, 3000)

    await put(admin, f"/items/{item['item_id']}/listings", url=url, decision="confirmed")
    await first_item(admin, catalog, lambda item: item["cheapest_cents"] == 3000)
    (earlier,) = (await admin.get(f"/items/{item['item_id']}"))["earlier_mappings"]
    assert (earlier["mapping"]["state"], earlier["evidence"]["sku"]) == ("review", "K-1")
    assert (await admin.get(f"/catalogs/{catalog}/items?review=true"))["items"] == []


async def test_a_remapped_link_brings_its_last_good_price(server, shop):
    admin, url, other = server.admin, shop.sell("/a", "30.00"), shop.sell("/b", "5.00", sku="B")
    catalog = await new_catalog(admin, f"sku,url\nA,\nB,{url}\nC,{other}", continuous=False)
    await run(admin, catalog)
    shop.routes["/b"] = 404
    shop.sell("/a", "29.00")
    assert (await run(admin, catalog))["state"] == "missed"

    a, b, _ = (await admin.get(f"/catalogs/{catalog}/items"))["items"]
    await put(admin, f"/items/{b['item_id']}/listings", url=url, decision="removed")
    await put(admin, f"/items/{a['item_id']}/listings", url=url, decision="confirmed")
    matrix = await table(admin, catalog, "matrix")
    assert [row["cheapest_cents"] for row in matrix] == [3000, None, None]
    assert (matrix[2]["example cents"], matrix[2]["example note"]) == (500, "delisted")


async def test_a_product_is_hot_while_an_alert_on_its_item_is_near(server, shop):
    admin, near, far = server.admin, shop.sell("/a", "72.00"), shop.sell("/b", "99.00", sku="B")
    catalog = await new_catalog(admin, f"sku,url\nA,{near}\nA,{far}")
    item = await first_item(admin, catalog, lambda i: all(x["rank"] for x in i["listings"]))

    async def tiers_are(*wanted):
        found = [await admin.get(f"/products/{x['product_id']}") for x in item["listings"]]
        return tuple(each["tier"] for each in found) == wanted

    alert = await admin.post(f"/items/{item['item_id']}/alerts", {"target_cents": 7000})
    await until(lambda: tiers_are("hot", "tracked"))
    await admin.delete(f"/alerts/{alert['alert_id']}")
    await until(lambda: tiers_are("tracked", "tracked"))


async def test_a_schedule_survives_a_restart_and_an_overlapping_run_waits(server, shop):
    admin, gate = server.admin, asyncio.Event()
    page = product_page("10.00")

    async def slow(request):
        await gate.wait()
        return await answer(200, page)(request)

    shop.routes["/a"] = slow
    catalog = await new_catalog(admin, f"sku,url\nA,{shop.url}/a", continuous=False)
    schedule = {"deadline": f"{datetime.now(UTC) + timedelta(minutes=4):%H:%M}"}
    await admin.call("PATCH", f"/catalogs/{catalog}", {"schedule": schedule})
    await until(lambda: shop.hits("/a"))
    second = (await admin.post(f"/catalogs/{catalog}/runs"))["run_id"]
    await server.restart()
    states = [each["state"] for each in (await admin.get(f"/catalogs/{catalog}/runs"))["runs"]]
    assert states == ["waiting", "fetching"]
    gate.set()
    assert (await finished(admin, second))["state"] == "accepted"
    assert len({row["run_id"] for row in await table(admin, catalog, "observations")} - {None}) == 2


async def test_a_deadline_that_cannot_be_met_is_foretold_and_the_important_go_first(start, shop):
    admin = (await start(rules="requests_per_second = 2")).admin
    rows = "".join(
        f"S{n},{1 if n >= 38 else 9},{shop.sell(f'/{n}', '5.00', sku=f'S{n}')}\n" for n in range(40)
    )
    catalog = await new_catalog(admin, f"sku,priority,url\n{rows}", continuous=False)
    assert (
        "rolling crawl" in (await admin.get(f"/catalogs/{catalog}/plan?within=5s"))["warnings"][0]
    )
    (counted,) = (await run(admin, catalog, "5s"))["shops"]
    assert counted["rolling"] and counted["not_observed"]["no_answer"] == 40 - counted["observed"]
    await until(lambda: len(shop.seen) > 3)
    assert {seen.path for seen in shop.seen[1:3]} == {"/38", "/39"}


HEADER = ["SKU", "Title", "GTIN", "Own price", "Rival A", "Rival B"]


def saved(rows, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode(encoding)


async def test_ordinary_forms_of_a_file_import_alike(server, shop):
    admin, a, b = server.admin, f"{shop.url}/a", f"{shop.url}/b"
    row = ["K-1", "Café kettle", gtin(1), "1299.50", a, b]
    book, workbook = openpyxl.Workbook(), io.BytesIO()
    for cells in (["Our range"], HEADER, [*row[:2], int(row[2]), 1299.5, a, b]):
        book.active.append(cells)
    book.save(workbook)
    found = []
    for file in (
        saved([[*HEADER[:3], "Own price (USD)", *HEADER[4:]], row]),
        saved(
            [["Our range"], [], HEADER, [*row[:3], "1.299,50", a, b], ["Total"]], ";", "utf-8-sig"
        ),
        saved([[*HEADER[:4], "URL"], [*row[:4], a], [*row[:4], b], [*row[:4], b]], "\t", "utf-16"),
        workbook.getvalue(),
    ):
        catalog = await new_catalog(admin, name=f"Form {len(found)}", continuous=False)
        await upload(admin, catalog, file)
        again = (await upload(admin, catalog, file))["summary"]
        assert [again[name] for name in ("added", "changed", "edition", "problems")] == [
            0,
            0,
            1,
            [],
        ]
        found.append([row | {"item_id": 0} for row in await table(admin, catalog, "listings")])
    assert found == [found[0]] * 4
    assert [(r["own_cents"], r["gtin"], r["url"]) for r in found[0]] == [
        (129950, f"0{gtin(1)}", url) for url in (a, b)
    ]


async def test_faults_are_named_and_replacing_waits_for_a_sound_file(server, shop):
    admin, url = server.admin, f"{shop.url}/a"
    catalog = await new_catalog(admin, f"sku,url\nA,{url}\nA,{url}2\nOld,{url}", continuous=False)
    rows = (
        f"sku,gtin,own price,size,url\nA,4.00638E+12,1.299,S,{url}\nA,,,M,\n,,,,{url}\nB,,,,ftp://x"
    )
    summary = (await upload(admin, catalog, rows.encode(), "replace=true"))["summary"]
    causes = [
        "scientific",
        "decimals or thousands",
        "another size",
        "no SKU",
        "http",
        "nothing was",
    ]
    for flaw, line, cause in zip(summary["problems"], [2, 2, 3, 4, 5, 0], causes, strict=True):
        assert flaw["line"] == line and cause in flaw["reason"]
    assert ((await first_item(admin, catalog))["gtin"], summary["items"]) == (None, 3)
    summary = (await upload(admin, catalog, f"sku,url\nA,{url}".encode(), "replace=true"))[
        "summary"
    ]
    assert (summary["removed"], summary["items"], summary["listings"]) == (2, 1, 1)

    await upload(admin, catalog, b"sku\nA", "replace=true")
    for query, shops in (("", []), ("date=2026-01-01", ["example"])):
        assert (await admin.get(f"/catalogs/{catalog}/items?{query}"))["shops"] == shops


async def test_a_price_in_another_currency_and_a_link_with_no_scheme_are_named(server):
    catalog = await new_catalog(server.admin, continuous=False)
    rows = "sku,Price (€),Rival\nA,5,shop.example/a\nB,,sold at Tom's".encode()
    summary = (await upload(server.admin, catalog, rows))["summary"]
    price, link = (flaw["reason"] for flaw in summary["problems"])
    assert "the catalog's are in USD" in price and "http" in link


async def test_commands_and_exports_that_duckdb_reads(server, shop, tmp_path):
    url = shop.sell("/a", "12.50", title="=HYPERLINK(1)")
    (tmp_path / "in.csv").write_text(f"sku,gtin,url\n007,{gtin(7)},{url}")

    async def command(*words):
        ran = await lowtide("catalog", words[0], "Gear", *words[1:], server=server)
        assert ran.status == 0, ran.err
        return ran.out

    await command("create", "--runs-only")
    await command("import", tmp_path / "in.csv", "--trust-links")
    await command("set", "--max-age", "36h", "--fee", "example=2", "--shipping")
    assert "1 of 1" in await command("run")
    assert "$14.50" in await command("matrix")
    for name in ("o.csv", "o.jsonl", "o.parquet"):
        done = await command("export", tmp_path / name, "--table", "observations", "--json")
        found = duckdb.sql(
            f"SELECT price_cents, observed_at, item_sku, raw_title FROM '{tmp_path / name}'"
        )
        types = [str(each) for each in found.types]
        assert (types[0], types[1][:9], types[2]) == ("BIGINT", "TIMESTAMP", "VARCHAR")
        title = "'=HYPERLINK(1)" if name == "o.csv" else "=HYPERLINK(1)"
        assert found.select("price_cents, item_sku, raw_title").fetchall() == [(1250, "007", title)]
    later = await command(
        "export", "--table", "observations", "--since", json.loads(done)["cursor"]
    )
    assert len(later.splitlines()) == 1
    for (name, *words), cause in (
        (("item", "nope"), "you have no item with the SKU nope"),
        (("create",), "there is a catalog called Gear already"),
        (("export", tmp_path / "o.xlsx"), "does not end in .csv"),
        (("set", "--fee", "exampel=2"), "no links to exampel"),
        (("set", "--deadline", "7am"), "not a time such as 07:00"),
    ):
        ran = await lowtide("catalog", name, "Gear", *words, server=server)
        assert ran.status == 1 and cause in ran.err


async def test_sharing_quotas_and_erasure(start, shop):
    admin = (await start(top="[quotas]\nproducts = 2")).admin
    ada, bo = await admin.new_user("ada"), await admin.new_user("bo")
    catalog = await new_catalog(ada, f"sku,url\nA,{shop.sell('/a', '10.00')}")
    item = (await first_item(ada, catalog, lambda item: item["cheapest_cents"]))["item_id"]
    assert "quota" in (await upload(ada, catalog, b"sku\nB\nC"))["problem"]
    for path in (f"/items/{item}", f"/catalogs/{catalog}/export", f"/runs/{catalog}-00000001"):
        assert (await bo.call("GET", path))[0] == 404

    await put(ada, f"/catalogs/{catalog}/members", user="bo", role="viewer")
    await bo.post(f"/items/{item}/alerts", {"target_cents": 5})
    assert (await bo.call("PATCH", f"/items/{item}", {"title": "Mine"}))[0] == 403
    await put(ada, f"/catalogs/{catalog}/members", user="bo", role=None)
    assert (await bo.all("alerts"), await bo.all("catalogs")) == ([], [])

    await put(ada, f"/catalogs/{catalog}/members", user="bo", role="editor")
    await ada.delete("/me")
    assert await bo.all("catalogs") == []
