"""Reads a shop's price feed, CSV or JSON, into rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import msgspec
from msgspec import Struct

from lowtide.importing.sheets import NO_VALUE, Sheet, SheetError, find_columns, read_amount
from lowtide.reading.amounts import AMOUNT_MAX, tidy
from lowtide.reading.currencies import Market, code_of, digits_of, market_for
from lowtide.reading.hints import Hints
from lowtide.reading.model import Availability
from lowtide.reading.parsing.decoding import to_text
from lowtide.reading.visible.stock import read_stock
from lowtide.sources import sale_dates

FEED_BYTES_MAX = 50 * 1024 * 1024

# The names that a column may have, best first, in lower case and without separators.
_COLUMNS = {
    "url": ("url", "link", "producturl", "productlink", "deeplink"),
    "sku": ("sku", "productsku", "id", "productid", "itemid", "articlenumber"),
    "sale": ("saleprice", "specialprice"),
    "price": ("price", "currentprice", "finalprice", "regularprice"),
    "currency": ("currency", "currencycode", "pricecurrency"),
    "stock": ("availability", "stock", "instock", "stockstatus", "available", "quantity"),
    **sale_dates.COLUMNS,
}

Cells = dict[str, object]


class FeedError(ValueError):
    """The feed as a whole cannot be read; the message says why."""


class FeedRow(Struct, frozen=True):
    url: str | None
    sku: str | None
    price: Decimal | None  # None only beside a stock state
    currency: str | None
    availability: Availability | None


class Feed(Struct, frozen=True):
    rows: tuple[FeedRow, ...]
    problems: tuple[str, ...]  # one for each row that was left out, with its place and the reason


def parse_feed(
    body: bytes,
    *,
    content_type: str | None = None,
    hints: Hints | None = None,
    now: int | None = None,
) -> Feed:
    """Raises FeedError. The hints' locale and currency settle what the feed leaves open.

    Without `now`, a row whose sale has dates is left out.
    """
    if len(body) > FEED_BYTES_MAX:
        raise FeedError(f"the feed is over {FEED_BYTES_MAX >> 20} MB")
    hints = hints or Hints()
    market = market_for(hints.locale, hints.currency)
    text = to_text(content_type, body)[1]
    is_json = text.lstrip().startswith(("[", "{"))
    rows, problems = [], []
    for place, cells in _json_records(text) if is_json else _csv_records(text):
        try:
            rows.append(_row(cells, market, hints, now))
        except ValueError as error:
            problems.append(f"{place}: {error}")
    if problems and not rows:
        raise FeedError(f"no row of the feed can be read; {problems[0]}")
    return Feed(tuple(rows), tuple(problems))


def _csv_records(text: str) -> Iterator[tuple[str, Cells]]:
    try:
        for row in Sheet(text, _COLUMNS, (("price", "sale"), ("url", "sku"))):
            yield f"line {row.line}", {**row.cells, "problem": row.problem}
    except SheetError as error:
        raise FeedError(str(error).replace("the file", "the feed")) from None


def _json_records(text: str) -> Iterator[tuple[str, Cells]]:
    decoder = msgspec.json.Decoder(float_hook=Decimal)
    try:
        try:
            records = decoder.decode(text)
        except msgspec.DecodeError:
            if not re.search(r"\}[ \r]*\n\s*\{", text):
                raise
            records = decoder.decode_lines(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise FeedError(f"the feed is not valid JSON: {error}") from None
    if isinstance(records, dict) and "price" not in find_columns(list(records), _COLUMNS):
        lists = [
            v for v in records.values() if isinstance(v, list) and v and isinstance(v[0], dict)
        ]
        if len(lists) != 1:
            raise FeedError("the feed must be a list of products, or an object with one such list")
        records = lists[0]
    for number, record in enumerate(records if isinstance(records, list) else [records], 1):
        record = record if isinstance(record, dict) else {}
        found, values = find_columns(list(record), _COLUMNS), list(record.values())
        yield f"record {number}", {name: values[at] for name, at in found.items()}


def _row(cells: Cells, market: Market, hints: Hints, now: int | None) -> FeedRow:
    if problem := cells.get("problem"):
        raise ValueError(problem)
    url, sku, code, stock = (_text(cells.get(name)) for name in ("url", "sku", "currency", "stock"))
    if not url and not sku:
        raise ValueError("it has neither a url nor a sku")
    if url and not url.lower().startswith(("http://", "https://")):
        raise ValueError(f"{url[:80]!r} is not a web address")
    if code and (currency := code_of(code, market)) is None:
        raise ValueError(f"{code[:20]!r} is not a currency")
    market = replace(market, currency=currency) if code else market
    price, currency = _price(cells.get("sale"), market)
    if price is None or not sale_dates.sale_is_on(cells, now, hints.locale):
        price, currency = _price(cells.get("price"), market)
    availability = read_stock(stock) if stock else None
    if price is None and availability is None:
        raise ValueError("it has no price")
    if price is not None and currency is None:
        raise ValueError("its price has no currency; add a currency column or set the shop's")
    if price is not None and hints.price_in_minor_units:
        price = price.scaleb(-digits_of(currency))
    return FeedRow(url, sku, price, currency, availability)


def _text(value: object) -> str | None:
    text = tidy(str(value)) if isinstance(value, str | int | Decimal) else ""
    return None if not text or text.lower() in NO_VALUE else text


def _price(value: object, market: Market) -> tuple[Decimal | None, str | None]:
    """Zero is a placeholder, not a price."""
    if (text := _text(value)) is None:
        return None, market.currency
    if not isinstance(value, bool | str) and isinstance(value, int | Decimal):
        if not 0 <= value < AMOUNT_MAX:
            raise ValueError(f"{text[:40]!r} is not a price")
        return Decimal(value) or None, market.currency
    amount, currency = read_amount(text, market, "set the shop's locale")
    return amount or None, currency
