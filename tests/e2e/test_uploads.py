"""Imports that lose nothing in silence, and files that delay nobody."""

import asyncio
import errno
import io
import json
import zipfile
from decimal import Decimal

import openpyxl
import psutil
import pytest
from aiohttp.test_utils import make_mocked_request

from gateway.api import uploads
from gateway.api.operation import STOPPING, Problem
from lowtide.alerts.rules import Below, Follow, Move, SoldOut, Stock
from lowtide.importing.cells import SheetError
from lowtide.importing.entries import Hints, Rejected
from lowtide.importing.files import read_batches
from tests.support.fixtures import inbox_of, track, until

LINK = "https://shop.test/kettle"
BACK = Stock(after_selling_out=True)


def read(data):
    return [entry for batch in read_batches(io.BytesIO(data), Hints()) for entry in batch]


def backup(limits, url=LINK, tag=None):
    file, watch = io.BytesIO(), {"url": url, "processor": "restock_diff", "tags": ["t"]}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("w/watch.json", json.dumps(watch))
        archive.writestr("w/restock_diff.json", json.dumps({"restock_diff": limits}))
        archive.writestr("t/tag.json", json.dumps(tag or {}))
    return file.getvalue()


def workbook(*rows, **changes):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for place, change in changes.items():
        change(book.active[place])
    book.save(file)
    return file.getvalue()


async def send(server, data):
    headers = {"Authorization": f"Bearer {server.admin.key}"}
    async with server.session.post(
        f"{server.url}/imports", data=io.BytesIO(data), headers=headers
    ) as r:
        return json.loads((await r.text()).splitlines()[-1])


def test_every_rule_of_a_watch_is_carried_over_or_listed():
    def rules(limits, **more):
        return [getattr(entry, "rule", "left out") for entry in read(backup(limits, **more))]

    off = {"in_stock_processing": "off"}
    assert rules({}) == [Move(), BACK]
    assert rules({"follow_price_changes": False, "in_stock_processing": "all_changes"}) == [
        BACK,
        SoldOut(),
    ]
    assert rules(off | {"price_change_threshold_percent": 5}) == [Move(percent=Decimal(5))]
    assert rules(off | {"follow_price_changes": False}) == [Follow()]
    limits = off | {"price_change_min": 60, "price_change_threshold_percent": 5}
    tag = {"overrides_watch": True, "processor_config_restock_diff": limits}
    assert rules({"price_change_min": 10}, tag=tag) == [Below(amount=Decimal(60)), "left out"]


def test_keepas_json_gives_past_prices():
    product = {"asin": "B000000001", "domainId": 5, "csv": [[0, -1], [0, 1980, 60, -1]]}
    for data in ({"products": [product]}, [product], product):
        first, second = read(b"\xef\xbb\xbf" + json.dumps(data).encode())
        assert first.link == "https://www.amazon.co.jp/dp/B000000001"
        assert (first.price.at, first.price.amount) == (1_293_840_000_000, 1980)
        assert (second.price.amount, second.price.availability) == (None, "out_of_stock")


@pytest.mark.parametrize("header", [[["Link"]], []])
def test_a_workbooks_hyperlinks_are_links(header):
    rows = [*header, ["Kettle"], [f'=HYPERLINK("{LINK}2","Mug")']]
    data = workbook(*rows, **{f"A{len(rows) - 1}": lambda cell: setattr(cell, "hyperlink", LINK)})
    assert [entry.link for entry in read(data)] == [LINK, f"{LINK}2"]


def test_a_number_in_a_name_is_no_target():
    for line, is_target in (
        ("Trail Shoe 90", False),
        ("90", True),
        ("Shoe $90", True),
        ("Shoe, 90", True),
    ):
        assert isinstance(read(f"{LINK} {line}".encode())[0], Rejected) == is_target


def test_a_wide_workbook_and_a_long_line_are_refused():
    wide = workbook(["url"], [LINK], XFD3=lambda cell: setattr(cell, "value", "x"))
    for data, cause in (
        (wide, "beyond column"),
        (f"{LINK}\n{LINK}{'a' * (2 << 20)}".encode(), "characters"),
    ):
        with pytest.raises(SheetError, match=cause):
            read(data)
    styled = workbook(["url"], [LINK], XFD2=lambda cell: setattr(cell, "number_format", "0.0"))
    assert [entry.link for entry in read(styled)] == [LINK]


async def test_a_full_disk_is_a_503(monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(uploads, "TemporaryFile", full)
    request = make_mocked_request("POST", "/imports", app={STOPPING: asyncio.Event()})
    with pytest.raises(Problem) as refusal:
        async with uploads.uploaded(request, 100):
            pass
    assert refusal.value.status == 503


async def test_an_import_makes_no_twin_and_tells_only_of_news(server, shop):
    kettle, mug = (shop.sell(path, "80.00", sku=path) for path in ("/kettle", "/mug"))
    await track(server.admin, kettle, 7000)

    async def bring(*targets):
        rows = "".join(f"{kettle},{target}\n" for target in targets)
        summary = (await send(server, f"url,target\n{rows}".encode()))["summary"]

        async def resolved():
            found = sorted(alert["target_cents"] or 0 for alert in await server.admin.all("alerts"))
            return all(found) and found

        return (
            summary["alerts"],
            summary["updated"],
            summary["already_there"],
            await until(resolved),
        )

    assert await bring(70, 65) == (1, 0, 1, [6500, 7000])
    assert await bring(60) == (0, 1, 0, [6000, 7000])
    assert await bring(60, 65) == (1, 0, 1, [6000, 6500, 7000])
    assert await bring(65, 60) == (0, 0, 2, [6000, 6500, 7000])

    await send(server, backup({"follow_price_changes": False}, mug))
    await until(lambda: len(shop.hits("/mug")) > 2)
    shop.sell("/mug", "80.00", sku="/mug", in_stock=False)
    seen = len(shop.hits("/mug"))
    await until(lambda: len(shop.hits("/mug")) > seen + 2)
    assert await server.admin.all("notifications") == []
    shop.sell("/mug", "80.00", sku="/mug")
    assert "in stock" in (await inbox_of(server.admin, 1))[0]["headline"]


async def test_slow_files_are_read_one_at_a_time_and_end_with_their_requests(server):
    file, plain = io.BytesIO(), zipfile.ZipFile(io.BytesIO(workbook(["url"])))
    rows = "".join(f'<row r="{n}"><c r="XFD{n}"/></row>' for n in range(2, 200_000))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in plain.namelist():
            archive.writestr(
                name, plain.read(name).replace(b"</sheetData>", f"{rows}</sheetData>".encode())
            )

    def readers():
        found = psutil.Process().children(recursive=True)
        return [
            each
            for each in found
            if "importing.worker" in " ".join(each.as_dict(["cmdline"])["cmdline"] or ())
        ]

    sending = [asyncio.create_task(send(server, file.getvalue())) for _ in range(6)]
    await until(readers)
    assert await server.admin.all("alerts") == []
    assert len(readers()) == 1
    for task in sending:
        task.cancel()
    await asyncio.sleep(0.5)
    await until(lambda: not readers())
