"""Reads spreadsheets of symbols and of daily bars."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from itertools import islice
from typing import IO, Literal, NamedTuple, TypeVar

from lowtide.importing.cells import Number, SheetError
from lowtide.importing.sheets import Row, Sheet, read_amount, read_time
from lowtide.quotes.symbol import Bar
from lowtide.quotes.values import day_number, symbol_name, to_price
from lowtide.reading.currencies import Market

T = TypeVar("T")
Order = Literal["dmy", "mdy"]

ROWS_MAX = 1_000_000

_SYMBOL = ("symbol", "ticker", "code")
_SYMBOL_COLUMNS = {
    "symbol": _SYMBOL,
    "name": ("name", "company", "company name", "security name", "security", "description"),
    "currency": ("currency",),
    "time_zone": ("time zone", "tz", "zone"),
    "hours": ("hours", "trading hours"),
}
_BAR_COLUMNS = {
    "symbol": _SYMBOL,
    "date": ("date", "day", "datetime", "timestamp"),
    "open": ("open",),
    "high": ("high",),
    "low": ("low",),
    "close": ("close", "close/last", "last", "price", "adj close"),
}
_PRICES = ("open", "high", "low", "close")
_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?[eE][-+]?[0-9]+")
_CERTAIN_MARK = re.compile(r"([.,])(?:[0-9]{1,2}|[0-9]{4,})[^0-9]*$")


class BarFile(NamedTuple):
    bars: dict[str, list[Bar]]  # by symbol, oldest first
    without_close: list[int]  # lines that were left out


def read_symbols(file: IO[bytes], encoding: str = "utf-8") -> list[dict[str, str]]:
    def read(row: Row) -> dict[str, str]:
        return row.cells | {"symbol": symbol_name(_symbol(sheet, row))}

    sheet = Sheet(file, _SYMBOL_COLUMNS, [["symbol"]], encoding=encoding)
    return [_on_line(row, read) for row in _rows(sheet)]


def read_bars(
    file: IO[bytes],
    symbol: str | None,
    *,
    encoding: str = "utf-8",
    decimal: str | None = None,
    dates: Order | None = None,
) -> BarFile:
    """`symbol` is for a file with no column of symbols, or picks one from a file that has."""
    sheet = Sheet(file, _BAR_COLUMNS, [["date"], ["close"]], encoding=encoding)
    if symbol is None and "symbol" not in sheet.columns:
        raise SheetError("the file has no symbol column, so name the symbol with --symbol")
    every = _rows(sheet)
    rows = [row for row in every if "close" in row.cells]
    market = Market(decimal_mark=decimal or _decimal_mark(rows))
    order, found = dates or _date_order(rows), dict[str, dict[int, Bar]]()

    def read(row: Row) -> None:
        name = symbol_name(_symbol(sheet, row) or symbol or "")
        day = day_number(_date(row, order))
        texts = (row.cells.get(column, row.cells["close"]) for column in _PRICES)
        bar = Bar(day, *(_price(text, market) for text in texts))
        if found.setdefault(name, {}).setdefault(day, bar) != bar:
            raise ValueError(f"an earlier line has other prices for {row.cells['date']}")

    for row in rows:
        _on_line(row, read)
    wanted = [name for name in found if symbol is None or name == symbol_name(symbol)]
    if not wanted:
        raise SheetError(f"the file has no bars{f' for {symbol}' if symbol else ''}")
    bars = {name: [found[name][day] for day in sorted(found[name])] for name in wanted}
    return BarFile(bars, [row.line for row in every if "close" not in row.cells])


def bars_of_one(
    file: IO[bytes], symbol: str, encoding: str, decimal: str | None, dates: Order | None
) -> Iterator[tuple[list[Bar], int]]:
    """For an upload: once, the symbol's bars and the number of rows that were left out."""
    found = read_bars(file, symbol, encoding=encoding, decimal=decimal, dates=dates)
    yield found.bars[symbol], len(found.without_close)


def _rows(sheet: Sheet) -> list[Row]:
    rows = list(islice(sheet, ROWS_MAX + 1))
    if len(rows) > ROWS_MAX:
        raise SheetError(f"the file has over {ROWS_MAX:,} rows; split it")
    return rows


def _on_line(row: Row, read: Callable[[Row], T]) -> T:
    try:
        if row.problem:
            raise ValueError(row.problem)
        return read(row)
    except ValueError as error:
        raise SheetError(f"line {row.line}: {error}") from None


def _symbol(sheet: Sheet, row: Row) -> str:
    """From the raw cell, since NA is a symbol and not a missing value."""
    return row.values[sheet.columns["symbol"]] if "symbol" in sheet.columns else ""


def _price(text: str, market: Market) -> int:
    if _EXPONENT.fullmatch(text):  # as spreadsheets write very small prices
        return to_price(text.replace(",", "."))
    return to_price(read_amount(text, market, "give --decimal")[0])


def _date(row: Row, order: Order | None) -> date:
    return read_time(row.cells.get("date", ""), order=order).date()


def _decimal_mark(rows: list[Row]) -> str | None:
    """Prices often have three decimals, so the other cells must say what 1.234 means."""
    cells = (row.cells.get(column, "") for row in rows for column in _PRICES)
    found = (_CERTAIN_MARK.search(cell) for cell in cells if not isinstance(cell, Number))
    marks = {match[1] for match in found if match}
    return marks.pop() if len(marks) == 1 else None


def _date_order(rows: list[Row]) -> Order | None:
    """Settled by the first date that only one order can read."""
    for row in rows:
        readable: list[Order] = []
        for order in ("dmy", "mdy"):
            try:
                _date(row, order)
                readable.append(order)
            except ValueError:
                continue
        if len(readable) == 1:
            return readable[0]
    return None
