import io
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pytest

from lowtide.importing.cells import SheetError
from lowtide.importing.sheets import Sheet, original_cell, read_amount, read_time, safe_cell
from lowtide.reading.currencies import Market

COLUMNS = {"name": ("name", "Product name"), "price": ("price",)}


def read(body, **options):
    return list(Sheet(io.BytesIO(body), COLUMNS, (("name",), ("price",)), **options))


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("body", "line"),
    [
        ("name,price\nCafé,1299.5".encode(), 2),
        (
            "Prices, May\r\n\r\nPRODUCT_NAME ; Price\r\nCafé;1.299,50\r\n;\r\n".encode("utf-8-sig"),
            4,
        ),
        ('"name"\t"price"\rCafé\t"1,299.50"\r'.encode("utf-16"), 2),
        (workbook(["Prices"], [], ["Name", "Price"], ["Café", 1299.5]), 4),
    ],
)
def test_forms_of_one_sheet(body, line):
    (row,) = read(body)
    assert (row.line, row.cells["name"]) == (line, "Café")
    assert read_amount(row.cells["price"], Market())[0] == Decimal("1299.5")


def test_what_cannot_be_read_is_named():
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * (20 << 20))
    western = "name,price\nCafé,1".encode("cp1252")
    for body, cause in [
        (b"", "no header"),
        (western, "not UTF-8"),
        (b'name,price\n"a,1\nb,2\n', "line 2: a quote"),
        (b'name,price\na,1\n"b,2\n', "line 3: a quote"),
        (bomb.getvalue(), "unpacks to"),
        (b"PK\x03\x04junk", "not an XLSX"),
    ]:
        with pytest.raises(SheetError, match=cause):
            read(body)
    assert read(western, encoding="cp1252")[0].cells["name"] == "Café"


def test_only_text_can_be_an_ambiguous_amount():
    with pytest.raises(ValueError, match="decimals or thousands"):
        read_amount("1.234", Market())
    (row,) = read(workbook(["name", "price"], ["a", 1.234]))
    assert read_amount(row.cells["price"], Market())[0] == Decimal("1.234")


def test_times():
    for text in ("2024-02-13 15:04", "13/02/2024 15:04", "2/13/24 3:04 PM", "Feb 13, 2024 15:04Z"):
        assert read_time(text) == datetime(2024, 2, 13, 15, 4, tzinfo=UTC)
    with pytest.raises(ValueError, match="day or the month"):
        read_time("01/02/2024")
    assert read_time("01/02/2024", order="mdy").month == 1


def test_formulas_stay_text():
    assert [safe_cell(text) for text in ("=1+1", " @x", "a=b", "")] == ["'=1+1", "' @x", "a=b", ""]
    assert original_cell(safe_cell("=1+1")) == "=1+1"
