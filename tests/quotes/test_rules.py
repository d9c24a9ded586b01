import csv
from datetime import datetime
from decimal import Decimal

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowtide.changes import UNIT
from lowtide.quotes import ticks
from lowtide.quotes.hours import Hours
from lowtide.quotes.indicators import Past
from lowtide.quotes.symbol import Quote, Tick
from lowtide.quotes.values import PRICE_MAX, to_date, to_price, to_text, to_units
from lowtide.times import from_datetime
from sim.oracle.series import indicator


@pytest.mark.parametrize(
    ("file", "column", "series"),
    [
        ("rsi14-stockcharts.csv", "rsi14", "rsi:14"),
        ("sma10-ema10-stockcharts.csv", "sma10", "sma:10"),
        ("sma10-ema10-stockcharts.csv", "ema10", "ema:10"),
    ],
)
def test_indicators_match_the_worked_examples(shared_quotes, file, column, series):
    past, compared = Past((series,)), 0
    for row in csv.DictReader((shared_quotes / file).read_text().splitlines()):
        close = to_price(row["close"])
        value = past.values(close, close).get(series)
        if row[column]:
            wanted = Decimal(row[column])
            assert Decimal(to_text(value)).quantize(wanted) == wanted
            compared += 1
        else:
            assert value is None
        past = past.after([close])
    assert compared > 15


@given(
    st.lists(st.integers(1, 1000 * UNIT), min_size=1, max_size=30),
    st.sampled_from(["sma", "ema", "rsi"]),
    st.integers(1, 12),
)
def test_day_by_day_equals_the_textbook_from_scratch(closes, metric, period):
    series = f"{metric}:{period}"
    past = Past.build([series], [])
    for close in closes[:-1]:
        past = msgspec.json.decode(msgspec.json.encode(past.after([close])), type=Past)
    assert past == Past.build([series], closes[:-1])
    wanted = indicator(1, closes, series)
    value = past.values(1, closes[-1]).get(series)
    assert (value is None) == (wanted is None)
    assert wanted is None or abs(value - wanted) <= 1


@given(st.integers(-PRICE_MAX, PRICE_MAX))
def test_values_survive_being_written(units):
    assert to_units(to_text(units)) == units


@pytest.mark.parametrize(
    ("zone", "hours", "moment", "day"),
    [
        ("America/New_York", "09:30-16:00", "2026-03-06T14:29:59Z", None),
        ("America/New_York", "09:30-16:00", "2026-03-06T14:30:00Z", "2026-03-06"),
        ("America/New_York", "09:30-16:00", "2026-03-06T21:00:30Z", "2026-03-06"),
        ("America/New_York", "09:30-16:00", "2026-03-07T15:00:00Z", None),
        ("America/New_York", "09:30-16:00", "2026-03-09T13:30:00Z", "2026-03-09"),
        ("America/Chicago", "17:00-16:00", "2026-03-08T22:00:00Z", "2026-03-09"),
        ("America/Chicago", "17:00-16:00", "2026-03-13T22:00:00Z", None),
        ("Asia/Riyadh", "Sun-Thu 10:00-15:00", "2026-03-08T07:00:00Z", "2026-03-08"),
        ("Asia/Riyadh", "Sun-Thu 10:00-15:00", "2026-03-06T07:00:00Z", None),
        ("Asia/Tokyo", "always", "2026-03-07T15:00:00Z", "2026-03-08"),
    ],
)
def test_a_tick_belongs_to_its_session(zone, hours, moment, day):
    parsed = Hours.parse(zone, hours)
    session = parsed.session_at(from_datetime(datetime.fromisoformat(moment)))
    assert (session and str(to_date(session.day))) == day
    assert Hours.parse(zone, parsed.text) == parsed


@given(
    st.lists(st.tuples(st.integers(1, 6), st.sampled_from([25, 26, 50, 99, 100, 101])), max_size=12)
)
def test_a_batch_that_comes_again_changes_nothing(pairs):
    quote = Quote("id")

    def play():
        for tick in map(Tick._make, sorted(pairs, key=lambda pair: pair[0])):
            for each in ticks.review(quote, tick, Hours()) if ticks.is_news(quote, tick) else ():
                ticks.move(quote, each, now=10)
        return quote.price, quote.at, quote.number, quote.suspected

    assert play() == play()
