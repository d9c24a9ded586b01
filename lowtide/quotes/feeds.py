"""Quote feeds: the polls that they call for, and how their replies are read."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from lowtide.quotes.symbol import Bar, Tick
from lowtide.quotes.values import AHEAD_MAX, day_number, symbol_name, to_date, to_price
from lowtide.settings.quotes import Feed, Fields, Quotes
from lowtide.sources.polls import KEY, Poll, TryLaterError
from lowtide.times import DAY, from_datetime

_BACKFILL_DAYS = 1500  # enough sessions for the longest period
_SECONDS_MAX = 10**11  # a larger time counts milliseconds

_decode = msgspec.json.Decoder(float_hook=Decimal).decode


class Provider(NamedTuple):
    origin: str
    authorization: str
    quotes_path: str
    quotes: Fields
    bars_path: str
    bar_rows: str
    bar_day: str


PROVIDERS = {
    "tiingo": Provider(
        "https://api.tiingo.com",
        f"Token {KEY}",
        "/iex/?tickers={symbols}",
        Fields("", "ticker", "tngoLast", "timestamp"),
        "/tiingo/daily/{symbol}/prices?startDate={start}",
        "",
        "date",
    ),
    "twelvedata": Provider(
        "https://api.twelvedata.com",
        f"apikey {KEY}",
        "/quote?symbol={symbols}",
        Fields("", "symbol", "close", "last_quote_at"),
        "/time_series?symbol={symbol}&interval=1day&start_date={start}&outputsize=5000",
        "values",
        "datetime",
    ),
}


def quote_polls(settings: Quotes) -> Iterator[Poll]:
    for name, feed in settings.feeds.items():
        provider = PROVIDERS.get(feed.provider or "")
        url = _address(feed, provider.quotes_path) if provider else feed.url or ""
        hours = None if feed.polled_hours.always else feed.polled_hours
        for batch in feed.batches:
            some = ",".join(quote(symbol, safe="") for symbol in batch)
            filled = url.replace("{symbols}", some).replace("{symbol}", some)
            note = batch[0] if len(batch) == 1 else ""
            yield replace(_poll("quotes", filled, name, feed, feed.pace, note), hours=hours)


def backfill_poll(settings: Quotes, symbol: str, now: int) -> Poll | None:
    feed = settings.feed_of(symbol)
    if feed is None or feed.provider is None:
        return None
    start = to_date(now // DAY - _BACKFILL_DAYS)
    path = PROVIDERS[feed.provider].bars_path.format(symbol=quote(symbol, safe=""), start=start)
    return _poll("bars", _address(feed, path), settings.feed_names[symbol], feed, 0, symbol)


def _address(feed: Feed, path: str) -> str:
    return (feed.url or PROVIDERS[feed.provider or ""].origin).rstrip("/") + path


def _poll(kind: str, url: str, name: str, feed: Feed, interval: int, note: str) -> Poll:
    headers = {"Authorization": PROVIDERS[feed.provider].authorization} if feed.provider else {}
    headers |= feed.headers
    return Poll(kind, url, name, interval, headers=headers, note=note, own_api=bool(feed.key))


def fields_of(feed: Feed) -> Fields:
    return PROVIDERS[feed.provider].quotes if feed.provider else feed.fields


def checked_tick(at: int, price: object, now: int) -> Tick:
    if at > now + AHEAD_MAX:
        raise ValueError("its time is in the future; check the time zone and the clock")
    if at <= 0:
        raise ValueError("its time is before 1970")
    return Tick(at, to_price(price))


def read_ticks(
    body: bytes, fields: Fields, now: int, only: str = ""
) -> Iterator[tuple[str, Tick] | str]:
    """Each row's symbol and tick, or why it was left out. `only` is the symbol, if it is known."""
    rows = _rows(body, fields.rows)
    if isinstance(rows, dict):
        is_one = fields.price.partition(".")[0] in rows
        named = [(only, rows)] if is_one else list(rows.items())
    else:
        named = [(only, row) for row in rows]
    for key, row in named:
        name = key
        try:
            _raise_refusal(row)
            name = symbol_name(str(_at_path(row, fields.symbol, key or None)))
            if key.upper().startswith(f"{name}:"):  # the row leaves out the exchange
                name = symbol_name(key)
            yield (
                name,
                checked_tick(_time(_at_path(row, fields.at)), _at_path(row, fields.price), now),
            )
        except ValueError as error:
            yield f"{name[:40] or 'a quote'}: {error}"


def read_bars(body: bytes, provider: Provider) -> list[Bar]:
    """In today's shares. Tiingo gives prices as they were traded, and each split beside them."""
    rows = _rows(body, provider.bar_rows)
    if not isinstance(rows, list):
        raise ValueError("the reply holds no list of bars")
    bars, shares = [], Decimal(1)
    for row in sorted(rows, key=lambda row: str(_at_path(row, provider.bar_day)), reverse=True):
        day = day_number(date.fromisoformat(str(row[provider.bar_day])[:10]))
        prices = (to_price(_at_path(row, name)) for name in ("open", "high", "low", "close"))
        bars.append(Bar(day, *(max(round(price / shares), 1) for price in prices)))
        shares *= Decimal(row.get("splitFactor") or 1)
    return bars[::-1]


def _rows(body: bytes, path: str) -> list[Any] | dict[str, Any]:
    try:
        reply = _decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None
    _raise_refusal(reply)
    rows = _at_path(reply, path) if path else reply
    if not isinstance(rows, list | dict):
        raise ValueError(f"`{path}` is not a list or an object" if path else "it holds no quotes")
    return rows


def _raise_refusal(reply: object) -> None:
    """Some providers answer 200 to a wrong key, an unknown symbol or a spent allowance."""
    if isinstance(reply, dict) and (reply.get("status") == "error" or list(reply) == ["detail"]):
        code = str(reply.get("code"))
        error = TryLaterError if code == "429" or code.startswith("5") else ValueError
        raise error(f"the provider says: {reply.get('message') or reply.get('detail')}")


def _at_path(value: Any, path: str, default: object = None) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    if value is None and default is None:
        raise ValueError(f"it has no `{path}`")
    return default if value is None else value


def _time(value: object) -> int:
    text = str(value)[:60]
    if text.replace(".", "", 1).isdecimal():
        number = Decimal(text)
        return int(number if number > _SECONDS_MAX else number * 1000)
    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        raise ValueError(f"the time {text} names no time zone")
    return from_datetime(moment)
