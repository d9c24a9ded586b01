import json
import zipfile
from datetime import UTC, datetime, timedelta

import brotli
import openpyxl
import pytest

from tests.support.fixtures import inbox_of, lowtide, until


@pytest.fixture
def bring(server, tmp_path):
    async def bring(content, *options, **environment):
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        ran = await lowtide("import", path, "--json", *options, server=server, **environment)
        return json.loads(ran.out) if ran.out else ran.err

    return bring


def added(summary):
    return [summary[name] for name in ("alerts", "products", "prices", "already_there")]


def on_sale(shop, count):
    return [shop.sell(f"/p{n}", "80.00", sku=f"S{n}") for n in range(count)]


async def history_of(server, url, rows):
    async def check():
        _, product = await server.admin.call("GET", f"/products/lookup?url={url}")
        _, history = await server.admin.call(
            "GET", f"/products/{product.get('product_id')}/history?range=all"
        )
        return len(history.get("segments", ())) == rows and history

    return await until(check)


async def test_a_sheet_is_previewed_imported_once_and_its_bad_rows_named(server, shop, bring):
    a, b, c = on_sale(shop, 3)
    sheet = f"url,target,note\n{a},90,gift\n{b},15%,\n{c},,\nnonsense,5,\n{a},cheap,\n{a},1.299,\n"
    preview = await bring(sheet, "--preview")
    assert added(preview) == [2, 1, 0, 0]
    assert [row["where"] for row in preview["rejected"]] == ["line 5", "line 6", "line 7"]
    assert "decimal" in preview["rejected"][2]["reason"]
    assert await server.admin.all("alerts") == []

    assert added(await bring(sheet)) == [2, 1, 0, 0]
    assert [(n["note"], n["cents"]) for n in await inbox_of(server.admin, 1)] == [("gift", 8000)]

    book = openpyxl.Workbook()
    for row in (["My list"], [], ["Link", "Target price"], [a, 90.0], [b, "15 %"], [c]):
        book.active.append(row)
    book.save(server.folder / "list.xlsx")
    european = f"\ufeffMy list\r\n\r\nURL;Target\r\n{a};90,00 $\r\n{b};15%\r\n{c};\r\n"
    for same in (
        sheet,
        european,
        european.encode("utf-16-le"),
        (server.folder / "list.xlsx").read_bytes(),
    ):
        assert added(await bring(same)) == [0, 0, 0, 3]
    (clash,) = (await bring(f"url,target\n{a},€70\n"))["rejected"]
    assert clash["reason"] == "it is in EUR, and the product in USD"
    assert len(await server.admin.all("alerts")) == 2
    for heading in ("Target (€)", "target_eur", "Max price in EUR"):
        summary = await bring(f"url,{heading},Colour\n{a},70,red\n")
        assert (summary["rejected"], summary["ignored_columns"]) == ([clash], ["Colour"])


async def test_a_target_is_never_taken_in_another_currency(server, shop, bring):
    a, b = (shop.sell(f"/{name}", "40.00", sku=name, currency="CAD") for name in "ab")
    assert added(await bring(f"url,target\n{a},€50\n{b},$50\n")) == [2, 0, 0, 0]

    async def problems():
        return [each["problem"] for each in await server.admin.all("alerts") if each["problem"]]

    assert await until(problems) == ["the target is in EUR, and the product in CAD"]
    assert [told["url"] for told in await inbox_of(server.admin, 1)] == [b]
    assert (await bring(f"url,target\n{a},50 kr\n"))["rejected_count"] == 1
    assert added(await bring(f"url,target\n{a},50\n")) == [1, 0, 0, 0]
    await inbox_of(server.admin, 2)


async def test_a_pasted_list_and_files_that_cannot_be_understood(server, shop, bring):
    a, b, c = on_sale(shop, 3)
    summary = await bring(f"# mine\n{a}\n\nsee {b} too\n{a}?utm_source=x\n{c},65\n")
    assert added(summary) == [0, 2, 0, 1]
    assert "url,target" in summary["rejected"][0]["reason"]
    for content, reason in (
        ("", "no header"),
        (b"\x89PNG\xff\x00", "text"),
        (f"url,price\n{a},5\n", "not clear"),
        (f'url,target\n{c},5\n{a},"6\n', "never closed"),
    ):
        assert reason in await bring(content)
    assert await server.admin.all("alerts") == []


async def test_past_prices_join_history_fire_nothing_and_are_for_admins(server, shop, bring):
    (url,) = on_sale(shop, 1)
    rows = [("2020-01-01", "99.00"), ("2020-01-20", "99.00"), ("3 Feb 2020", "40.00")]
    sheet = "url,date,price\n" + "".join(f"{url},{date},{price}\n" for date, price in rows)
    user = await server.admin.new_user("one")
    refused = await bring(sheet, LOWTIDE_KEY=user.key)
    assert (added(refused), refused["rejected_count"]) == ([0, 0, 0, 0], 3)

    assert added(await bring(sheet)) == [0, 1, 3, 0]
    await history_of(server, url, 3)  # which may have met the commit halfway
    history = await history_of(server, url, 3)
    assert [(s["cents"], s["source"], s["after_gap"]) for s in history["segments"]] == [
        (9900, "import", False),
        (4000, "import", False),
        (8000, "fetch", True),
    ]
    assert history["low_cents"] == 4000
    assert added(await bring(sheet)) == [0, 0, 0, 3]
    assert await server.admin.all("notifications") == []


async def test_a_first_price_is_compared_with_imported_ones(server, shop, bring):
    (url,) = on_sale(shop, 1)
    days = [datetime.now(UTC).date() - timedelta(ago) for ago in (20, 2)]
    await bring("url,date,price\n" + "".join(f"{url},{day},100.00\n" for day in days))
    await history_of(server, url, 2)
    await bring(f"url,target\n{url},90\n")
    (told,) = await inbox_of(server.admin, 1)
    assert (told["cents"], told["median_cents"]) == (8000, 10_000)


@pytest.mark.parametrize("one_index", [True, False], ids=["older", "newer"])
async def test_a_changedetection_backup_brings_limits_and_history(server, shop, bring, one_index):
    url, page = on_sale(shop, 2)
    limits = {"price_change_min": 65.0, "price_change_max": None}
    watch = {"url": url, "processor": "restock_diff", "tags": ["t"], "restock": {"currency": "USD"}}
    watches = {"w": watch, "x": {"url": page, "processor": "text_json_diff"}}
    with zipfile.ZipFile(server.folder / "backup.zip", "w") as backup:
        if one_index:
            watch["restock_settings"] = limits
            settings = {"application": {"tags": {"t": {"title": "Kitchen"}}}, "headers": {}}
            backup.writestr(
                "url-watches.json", json.dumps({"watching": watches, "settings": settings})
            )
        else:
            for id, each in watches.items():
                backup.writestr(f"{id}/watch.json", json.dumps(each))
            backup.writestr("t/tag.json", '{"title": "Kitchen"}')
            backup.writestr("w/restock_diff.json", json.dumps({"restock_diff": limits}))
        index = "w/history.txt" if one_index else "w/history-restock_diff.txt"
        backup.writestr(index, "1700000000,/datastore/w/a.txt\n1700090000,b.txt.br\n")
        backup.writestr("w/a.txt", "In Stock: True - Price: 72.5")
        backup.writestr("w/b.txt.br", brotli.compress(b"In Stock: False - Price: "))

    summary = await bring((server.folder / "backup.zip").read_bytes())
    assert (summary["alerts"], summary["prices"], summary["rejected_count"]) == (2, 2, 1)
    segments = (await history_of(server, url, 3))["segments"]
    assert [(s["cents"], s["availability"]) for s in segments[:2]] == [
        (7250, "in_stock"),
        (None, "out_of_stock"),
    ]
    assert (await server.admin.all("alerts"))[0]["tags"] == ["Kitchen"]
