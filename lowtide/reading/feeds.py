"""Reads a shop's price feed, a table, JSON or XML, into rows."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from lowtide.importing.sheets import NO_VALUE, read_amount
from lowtide.reading.amounts import AMOUNT_MAX, tidy
from lowtide.reading.currencies import Market, code_of, digits_of, market_for
from lowtide.reading.hints import Hints
from lowtide.reading.model import Availability
from lowtide.reading.visible.stock import read_stock
from lowtide.sources import sale_dates
from lowtide.sources.feed_records import Cells, feed_records

# A feed repeats a few wordings, and most of its prices.
_stock = lru_cache(maxsize=256)(read_stock)
_amount = lru_cache(maxsize=8192)(read_amount)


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
    rows = list(read_feed(body, content_type=content_type, hints=hints, now=now))
    problems = tuple(row for row in rows if isinstance(row, str))
    return Feed(tuple(row for row in rows if isinstance(row, FeedRow)), problems)


def read_feed(
    body: bytes, *, content_type: str | None, hints: Hints | None, now: int | None
) -> Iterator[FeedRow | str]:
    """Each row in turn, or why it is left out. FeedError can come after any number of them."""
    hints = hints or Hints()
    market = market_for(hints.locale, hints.currency)
    has_rows, first_problem = False, None
    try:
        for place, cells in feed_records(body, content_type):
            try:
                row = _row(cells, market, hints, now)
            except ValueError as error:
                first_problem = first_problem or f"{place}: {error}"
                yield f"{place}: {error}"
            else:
                has_rows = True
                yield row
    except ValueError as error:
        raise FeedError(str(error)) from None
    if first_problem and not has_rows:
        raise FeedError(f"no row of the feed can be read; {first_problem}")


def _row(cells: Cells, market: Market, hints: Hints, now: int | None) -> FeedRow:
    if problem := cells.get("problem"):
        raise ValueError(problem)
    url, sku, code, stock = map(_text, map(cells.get, ("url", "sku", "currency", "stock")))
    if not url and not sku:
        raise ValueError("it has neither a url nor a sku")
    if url and not url.lower().startswith(("http://", "https://")):
        raise ValueError(f"{url[:80]!r} is not a web address")
    market = _with_currency(market, code) if code else market
    price, currency = _price(cells.get("sale"), market)
    if price is None or not sale_dates.sale_is_on(cells, now, hints.locale):
        price, currency = _price(cells.get("price"), market)
    availability = _stock(stock[:100]) if stock else None
    if price is None and availability is None:
        raise ValueError("it has no price")
    if price is not None and currency is None:
        raise ValueError("its price has no currency; add a currency column or set the shop's")
    if price is not None and hints.price_in_minor_units:
        price = price.scaleb(-digits_of(currency))
    return FeedRow(url, sku, price, currency, availability)


@lru_cache(maxsize=256)
def _with_currency(market: Market, code: str) -> Market:
    if (currency := code_of(code, market)) is None:
        raise ValueError(f"{code[:20]!r} is not a currency")
    return Market(market.regions, currency, market.decimal_mark)


def _text(value: object) -> str | None:
    text = tidy(str(value)) if isinstance(value, (str, int, Decimal)) else ""
    return None if not text or text.lower() in NO_VALUE else text


def _price(value: object, market: Market) -> tuple[Decimal | None, str | None]:
    """Zero is a placeholder, not a price."""
    if (text := _text(value)) is None:
        return None, market.currency
    if isinstance(value, (int, Decimal)) and not isinstance(value, bool):
        if not 0 <= value < AMOUNT_MAX:
            raise ValueError(f"{text[:40]!r} is not a price")
        return Decimal(value) or None, market.currency
    amount, currency = _amount(text, market, "set the shop's locale")
    return amount or None, currency
