"""The real shard and matcher, on a clock that the test sets."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from actors.core.messages import Backfill, Edit, Listed, Rearm, RecordSplit, Ticked
from lowtide.changes import UNIT
from lowtide.quotes.files import read_bars
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Bar, Split, SymbolProfile
from lowtide.quotes.values import day_number, symbol_id, to_price
from lowtide.times import from_datetime
from sim.harness.rig import Rig
from sim.oracle.market import QuoteRule
from sim.scenarios.quotes.replay import replay
from sim.scenarios.quotes.rules import creation
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Span
from storage.tables.alerts import ALERTS, NOTIFICATIONS
from storage.tables.owners import SET_ASIDE
from storage.tables.symbols import read_bars as stored_bars
from storage.tables.symbols import read_quoted, read_symbol_history

ID = symbol_id("ACME")
MONDAY = day_number(date(2026, 3, 2))


def at(text):
    return from_datetime(datetime.fromisoformat(f"2026-03-0{text}-05:00"))


class Exchange(Rig):
    async def tick(self, time, *prices):
        self.clock.time = at(time)
        await self.apply(
            Ticked(ID, "ACME", at(time) + n, to_price(p)) for n, p in enumerate(prices)
        )

    async def watch(self, metric, comparator, value, period=None, count=1):
        rule = QuoteRule(metric, period, comparator, Decimal(value))
        first = len(await self.all(ALERTS))
        made = [creation(rule, ID, first + n, "000uada", self.clock.time) for n in range(count)]
        await self.apply(made)
        return made[0].alert.id

    async def all(self, table):
        return await self.db.scan(table, Span(), limit=10_000)

    async def fired(self):
        return [each.alert_id for each in await self.all(NOTIFICATIONS)]

    async def quoted(self):
        return (await read_quoted(self.db, [ID]))[ID]


@pytest.fixture
async def exchange():
    rig = Exchange(MemoryDatabase(), MemoryLog(), at("2T08:00"))
    await rig.apply(
        [Listed(ID, "ACME", SymbolProfile(hours=Hours.parse("America/New_York", "9:30-16:00")))]
    )
    yield rig
    assert await rig.all(SET_ASIDE) == []


async def test_ticks_outside_trading_hours_move_the_price_but_no_bar(exchange):
    gap = await exchange.watch("open", "above", "103")
    dip = await exchange.watch("price", "below", "95")
    await exchange.tick("2T09:00", 110)
    await exchange.tick("2T09:30", 100, 104, 99)
    await exchange.tick("2T16:00", 101)
    await exchange.tick("2T18:00", 90)
    assert await exchange.fired() == [dip]

    await exchange.tick("3T09:31", 105)
    assert await exchange.fired() == [gap, dip]
    assert await stored_bars(exchange.db, ID) == [
        Bar(MONDAY, *(p * UNIT for p in (100, 104, 99, 101)))
    ]
    _, rows = await read_symbol_history(exchange.db, await exchange.quoted(), 0)
    assert [row.value // UNIT for row in rows] == [110, 99, 101, 90, 105]


@pytest.mark.parametrize("after", [100, 104])
async def test_bars_backfilled_into_an_outage_are_in_the_history(exchange, after):
    await exchange.tick("2T10:00", 100)
    await exchange.tick("5T10:00", after)
    bars = [Bar(MONDAY + n, *[(110 + n) * UNIT] * 4) for n in (0, 1, 2)]
    await exchange.apply([Backfill(ID, "ACME", bars)])
    _, rows = await read_symbol_history(exchange.db, await exchange.quoted(), 0)
    assert [row.value // UNIT for row in rows] == [100, 111, 112, after]


async def test_a_tick_from_before_a_backfilled_bar_leaves_that_bar_alone(exchange):
    await exchange.tick("2T10:00", 100)
    exchange.clock.time = at("4T08:00")
    await exchange.apply([Backfill(ID, "ACME", [Bar(MONDAY + 1, *[102 * UNIT] * 4)])])
    await exchange.apply([Ticked(ID, "ACME", at("2T11:00"), 90 * UNIT)])
    assert (await exchange.quoted()).quote.bar.close == 102 * UNIT


@pytest.mark.parametrize("first", ["the timer", "the tick", "the tick, in the shard alone"])
@pytest.mark.parametrize(
    ("cooling", "after", "firings"),
    [((95,), 105, 2), ((95, 105), 95, 2), ((95, 105), 104, 1), ((105, 95), 96, 1)],
)
async def test_equal_sees_a_crossing_just_after_its_cooldown(
    exchange, first, cooling, after, firings
):
    shard, matcher = exchange.owners
    await exchange.tick("2T10:00", 98)
    await exchange.watch("price", "equal", "100")
    await exchange.tick("2T10:01", 100)
    await exchange.tick("2T10:05", *cooling)
    tick = Ticked(ID, "ACME", at("2T10:16") + 10, after * UNIT)
    exchange.clock.time = at("2T10:15") if first == "the tick" else tick.at
    if first == "the timer":
        await matcher.drain()
    await exchange.post([tick])
    await shard.drain()
    await exchange.apply()
    assert len(await exchange.fired()) == firings


async def test_a_split_recorded_ahead_takes_effect_on_its_day(exchange):
    await exchange.tick("2T10:00", 400)
    below = await exchange.watch("price", "below", "380", count=3000)
    await exchange.watch("rsi", "below", "30", 1)
    await exchange.apply([RecordSplit(ID, Split(4, 1, MONDAY + 1))] * 2)
    await exchange.tick("2T15:00", 402)
    await exchange.tick("3T09:30", 101)
    await exchange.apply([RecordSplit(ID, Split(4, 1, MONDAY + 1))])
    assert await exchange.fired() == []
    assert (await stored_bars(exchange.db, ID))[0].close == to_price("100.5")
    assert (await exchange.db.get(ALERTS, [below]))[below].rule.level == 95 * UNIT

    await exchange.tick("3T09:31", 94)
    assert len(await exchange.fired()) == 3001


async def test_a_split_recorded_late_leaves_the_new_prices_and_alerts_alone(exchange):
    await exchange.tick("2T10:00", 100)
    await exchange.watch("price", "above", "110")
    await exchange.tick("3T10:00", 80)
    await exchange.watch("price", "above", "90")
    await exchange.apply([RecordSplit(ID, Split(5, 4, MONDAY + 1))])
    assert [alert.rule.level // UNIT for alert in await exchange.all(ALERTS)] == [88, 90]
    symbol, quote = await exchange.quoted()
    assert (symbol.past.closes, quote.price, quote.bar.open) == ((80 * UNIT,), 80 * UNIT, 80 * UNIT)


async def test_a_command_that_overtakes_a_split_is_not_judged_on_the_old_level(exchange):
    await exchange.tick("2T10:00", 400)
    below = await exchange.watch("price", "below", "380")
    await exchange.tick("2T10:01", 379, 382)
    shard, _ = exchange.owners
    await exchange.post([RecordSplit(ID, Split(4, 1, MONDAY), from_now=True)])
    await shard.drain()
    await exchange.apply([Rearm(ID, below, arming=1)])
    assert await exchange.fired() == [below]
    assert (await exchange.db.get(ALERTS, [below]))[below].state == "armed"


async def test_commands_do_not_wait_for_a_split_and_so_keep_their_order(exchange):
    await exchange.tick("2T10:00", 400)
    below = await exchange.watch("price", "below", "380")
    shard, matcher = exchange.owners
    await exchange.post([RecordSplit(ID, Split(4, 1, MONDAY), from_now=True)])
    await shard.drain()
    for paused in (True, False):
        await exchange.post([Edit(ID, below, {"paused": paused})])
        await matcher._turn()
        assert (await exchange.all(ALERTS))[0].options.paused is paused
    await exchange.apply()
    (alert,) = await exchange.all(ALERTS)
    assert (alert.options.paused, alert.rule.level) == (False, 95 * UNIT)
    assert await exchange.fired() == []


@pytest.mark.parametrize("paused", [False, True])
async def test_an_alert_that_skips_to_the_latest_quote_misses_no_split(exchange, paused):
    await exchange.tick("2T10:00", 400)
    below = await exchange.watch("price", "below", "380")
    await exchange.tick("2T10:01", 379, 400)
    await exchange.apply([Edit(ID, below, {"paused": paused})])
    await exchange.post(RecordSplit(ID, Split(2, 1, MONDAY - n), from_now=True) for n in (0, 1))
    await exchange.owners[0].drain()
    exchange.clock.time = at("2T10:20")  # its cooldown is over
    await exchange.apply([Edit(ID, below, {"paused": False})])
    (alert,) = await exchange.all(ALERTS)
    assert (alert.state, alert.rule.level) == ("armed", 95 * UNIT)
    assert await exchange.fired() == [below]


async def test_the_aapl_bars_fire_exactly_as_the_oracle_says(shared_quotes):
    """`lowtide sim replay` plays the whole file."""
    with (shared_quotes / "AAPL-daily-2004-2018.csv").open("rb") as file:
        bars = read_bars(file, "AAPL").bars["AAPL"]
    # The autumn of 2008 under many rules, and the first year, as each indicator gets its bars.
    for stretch, backfilled, rules in ((bars[:1060], 1030, 10_000), (bars[:220], 1, 200)):
        replayed = await replay(stretch, backfilled, rules, 0, lambda _: None)
        assert replayed.notifications == replayed.expected > rules
        assert replayed.rules_that_differ == 0


async def test_ticks_are_taken_again_after_a_clock_that_ran_ahead_is_corrected(exchange):
    await exchange.tick("2T10:00", "100")
    await exchange.tick("4T10:00", "90")
    await exchange.tick("5T10:00", "91")
    exchange.clock.time = at("2T10:30")
    dip = await exchange.watch("price", "below", "95")
    assert await exchange.fired() == []
    await exchange.tick("2T10:31", "101")
    assert (await exchange.quoted()).quote.bar.day == MONDAY
    assert await stored_bars(exchange.db, ID) == []
    await exchange.tick("2T10:33", "94")
    assert await exchange.fired() == [dip]
