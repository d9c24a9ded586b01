"""Calendars, allowances and refusals, as pure rules."""

import json
from bisect import bisect_left
from datetime import date, datetime

import msgspec
import pytest

from lowtide import settings
from lowtide.quotes import feeds, health
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Quote, Symbol, SymbolProfile
from lowtide.quotes.values import day_number
from lowtide.sources import polls
from lowtide.sources.polls import Polled, PollState
from lowtide.times import DAY, HOUR, MINUTE, from_datetime

NEW_YORK = "America/New_York"


def at(text):
    return from_datetime(datetime.fromisoformat(f"2026-11-{text}-05:00"))


def quotes(symbols, more="", provider="twelvedata"):
    feed = f'provider = "{provider}"\nkey = "k"\nsymbols = {json.dumps(symbols)}\n{more}'
    return settings.parse(f"[quotes.feeds.mine]\n{feed}").quotes


def poll_times(poll, start, stop):
    state, times = polls.wanted(None, poll, start), []
    while state.due_at < stop:
        times.append(state.due_at)
        state = polls.after(state, Polled(), state.due_at)
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=PollState) == state
    return times


@pytest.mark.parametrize(
    ("zone", "text", "day", "close"),
    [
        (NEW_YORK, "09:30-16:00 nyse", "2026-11-25", "16:00-05:00"),
        (NEW_YORK, "09:30-16:00 NYSE", "2026-11-26", None),
        (NEW_YORK, "09:30-16:00", "2026-11-26", "16:00-05:00"),
        (NEW_YORK, "09:30-16:00 NASDAQ", "2026-11-27", "13:00-05:00"),
        ("America/Toronto", "09:30-16:00 TSX", "2026-12-24", "13:00-05:00"),
        ("Europe/London", "08:00-16:30 XLON", "2026-12-24", "12:30+00:00"),
        ("Europe/Madrid", "09:00-17:30 XMAD", "2026-12-24", "14:00+01:00"),
        ("Europe/Berlin", "09:00-17:30 XETR", "2026-12-23", "17:30+01:00"),
        ("Europe/Berlin", "09:00-17:30 XETR", "2026-12-24", None),
    ],
)
def test_an_exchange_brings_its_holidays_and_half_days(zone, text, day, close):
    hours, number = Hours.parse(zone, text), day_number(date.fromisoformat(day))
    assert Hours.parse(zone, hours.text) == hours
    assert hours.trades_on(number) == bool(close)
    if close:
        bell = from_datetime(datetime.fromisoformat(f"{day}T{close}"))
        assert hours.session_at(bell) and not hours.session_at(bell + MINUTE)


def test_a_feed_rests_at_night_on_holidays_and_at_weekends():
    (poll,) = feeds.quote_polls(quotes(["AAPL"], 'interval = "10m"'))
    times = poll_times(poll, at("25T16:10"), at("30T09:31"))
    assert times[:4] == [at("25T16:10"), at("25T16:20"), at("25T16:30"), at("27T09:30")]
    assert times[-2:] == [at("27T13:30"), at("30T09:30")]


@pytest.mark.parametrize(
    ("symbol", "more"), [("BTC/USD", ""), ("SBIN:NSE", ""), ("AAPL", 'hours = "always"')]
)
def test_a_feed_that_may_trade_at_any_time_never_rests(symbol, more):
    (poll,) = feeds.quote_polls(quotes([symbol], f'interval = "1h"\n{more}'))
    assert len(poll_times(poll, at("28T00:00"), at("29T00:00"))) == 24


@pytest.mark.parametrize("hours", ["", 'hours = "always"', 'hours = "18:00-17:00"'])
@pytest.mark.parametrize(
    ("provider", "count"), [("twelvedata", 2), ("twelvedata", 20), ("tiingo", 150)]
)
def test_polls_fit_the_allowance(provider, count, hours):
    allowance = "allowance = { minute = 8, hour = 400, day = 800 }"
    given = quotes([f"S{n}" for n in range(count)], f"{allowance}\n{hours}", provider)
    spent = []
    for poll in feeds.quote_polls(given):
        cost = poll.url.count(",") + 1 if provider == "twelvedata" else 1
        assert cost <= 8
        spent += poll_times(poll, at("16T00:00"), at("19T00:00")) * cost
    spent.sort()

    def most_in(period):
        return max(bisect_left(spent, time + period) - n for n, time in enumerate(spent))

    assert most_in(HOUR) <= 400
    assert 600 < most_in(DAY) <= 800


def test_a_resting_feed_is_not_silent_for_a_symbol_that_has_no_calendar():
    symbol = Symbol("s", "AAPL", SymbolProfile(hours=Hours.parse(NEW_YORK, "09:30-16:00")))
    quote, given = Quote("s", at=at("25T16:00"), heard_at=at("25T16:00")), quotes(["AAPL"])
    assert health.problem(symbol, quote, given, at("26T12:00")) is None
    assert "no quote has come in" in health.problem(symbol, quote, given, at("27T12:00"))


def test_bars_are_asked_for_until_a_spent_allowance_has_been_renewed():
    state = PollState(feeds.backfill_poll(quotes(["AAPL"]), "AAPL", 0), 0)
    while not state.ended:
        state = polls.after(state, Polled(problem="no credits"), state.due_at)
    assert state.polled_at > DAY


@pytest.mark.parametrize(("code", "passes"), [(429, True), (500, True), (401, False), (404, False)])
def test_only_some_refusals_are_worth_another_try(code, passes):
    body = json.dumps({"code": code, "message": "no", "status": "error"}).encode()
    with pytest.raises(ValueError, match="the provider says: no") as raised:
        feeds.read_bars(body, feeds.PROVIDERS["twelvedata"])
    assert isinstance(raised.value, polls.TryLaterError) == passes


def test_a_lone_symbol_keeps_its_exchange():
    (poll,) = feeds.quote_polls(quotes(["ry:tsx"]))
    body = b'{"symbol": "RY", "close": "150", "last_quote_at": 1000}'
    ((name, _),) = feeds.read_ticks(body, feeds.PROVIDERS["twelvedata"].quotes, DAY, poll.note)
    assert name == "RY:TSX"
