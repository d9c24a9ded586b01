"""A sheet of links with targets or with past prices."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import IO

from lowtide.alerts.rules import Below, Follow, Rule
from lowtide.importing.cells import SheetError
from lowtide.importing.entries import Entry, Hints, Ignored, Past, PastPrice, Rejected, Wish
from lowtide.importing.lists import read_list
from lowtide.importing.sheets import Row, Sheet, original_cell, read_amount, read_time
from lowtide.money import VALUE_MAX
from lowtide.reading.amounts import read_price
from lowtide.reading.currencies import Market, meanings_of
from lowtide.reading.model import Availability
from lowtide.times import from_datetime

_COLUMNS = {
    "link": ("url", "link", "product url", "product link", "page", "address"),
    "target": (
        "target",
        "target price",
        "below",
        "threshold",
        "alert price",
        "desired price",
        "max price",
    ),
    "drop": ("drop", "drop percent", "percent", "discount"),
    "price": ("price", "amount"),
    "date": ("date", "time", "timestamp", "date time", "seen at", "day", "from"),
    "currency": ("currency",),
    "stock": ("stock", "availability", "in stock"),
    "note": ("note", "notes", "comment"),
    "tags": ("tags", "tag"),
}
_STOCK: dict[str, Availability] = {
    **dict.fromkeys(("instock", "yes", "true", "1", "available"), "in_stock"),
    **dict.fromkeys(("outofstock", "soldout", "no", "false", "0", "unavailable"), "out_of_stock"),
}
_AMOUNT_MAX = VALUE_MAX // 10**4


def read_table(file: IO[bytes], hints: Hints) -> Iterator[Entry | Ignored]:
    try:
        sheet = Sheet(file, _COLUMNS, [("link",)], encoding=hints.encoding, units=True)
    except SheetError as no_header:
        yield from read_list(file, hints.encoding, no_header)
        return
    columns = sheet.columns.keys()
    if "price" in columns and not columns & {"date", "target", "drop"}:
        raise SheetError(
            "it is not clear what the price column is: head it `target`,"
            " or add a `date` column if these are past prices"
        )
    is_past = {"price", "date"} <= columns and not columns & {"target", "drop"}
    used = sheet.columns.values()
    if ignored := [name for at, name in enumerate(sheet.header) if name and at not in used]:
        yield Ignored(ignored)
    for row in sheet:
        where = f"line {row.line}"
        try:
            if row.problem or "link" not in row.cells:
                raise ValueError(row.problem or "it has no link")
            yield _past(where, row, hints) if is_past else _wish(where, row, hints)
        except ValueError as error:
            yield Rejected(where, str(error))


def _wish(where: str, row: Row, hints: Hints) -> Wish:
    cells = row.cells
    target, drop = cells.get("target"), cells.get("drop")
    if target and drop:
        raise ValueError("it has both a target and a drop")
    rule: Rule = Follow()
    if target and not target.endswith("%"):
        amount, currencies = _amount(target, cells.get("currency"), hints)
        rule = Below(amount=amount, currencies=currencies)
    elif written := drop or target:
        if not re.fullmatch(r"-?\d{1,2}([.,]\d{1,4})? ?%?", written):
            raise ValueError(f"{written[:40]!r} is not a percentage under 100")
        percent = Decimal(written.strip("-% ").replace(",", "."))
        if percent < 1 and (not percent or "%" not in written):
            raise ValueError(f"{written!r} could be a fraction or a percentage; write it as 15%")
        rule = Below(percent=percent)
    note = original_cell(cells.get("note", ""))
    tags = tuple(re.split("[,;]", cells.get("tags", "")))
    return Wish(where, cells["link"], rule, note, tags)


def _past(where: str, row: Row, hints: Hints) -> Past:
    cells = row.cells
    if "date" not in cells:
        raise ValueError("it has no date")
    at = from_datetime(read_time(cells["date"], order=hints.dates))
    stock = re.sub(r"[\W_]", "", cells.get("stock", "unknown").lower())
    if stock not in _STOCK and stock != "unknown":
        raise ValueError(
            f"{cells['stock'][:40]!r} is not a stock state such as in stock or sold out"
        )
    amount: Decimal | None = None
    currencies: tuple[str, ...] = ()
    if "price" in cells:
        amount, currencies = _amount(cells["price"], cells.get("currency"), hints)
    elif _STOCK.get(stock) != "out_of_stock":
        raise ValueError("it has no price")
    return Past(where, cells["link"], PastPrice(at, amount, currencies, _STOCK.get(stock)))


def _amount(text: str, currency: str | None, hints: Hints) -> tuple[Decimal, tuple[str, ...]]:
    """Also the currencies that it may be in: "$" leaves the choice of dollar to the product."""
    stated = meanings_of(currency or "")
    if currency and not stated:
        raise ValueError(f"{currency[:40]!r} is not a currency code such as USD")
    market = Market(currency=stated[0] if len(stated) == 1 else None, decimal_mark=hints.decimal)
    amount, _ = read_amount(text, market, "say which mark is the decimal one (--decimal)")
    if not 0 < amount <= _AMOUNT_MAX:
        raise ValueError(f"{text[:40]!r} is not a real price")
    written = read_price(text)
    marked = meanings_of(written.mark) if written and written.mark else stated
    currencies = tuple(code for code in marked if code in stated or not stated)
    if marked and not currencies:
        raise ValueError(f"{text[:40]!r} is not in {currency}")
    return amount, currencies
