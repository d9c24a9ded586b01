"""Plays daily bars as ticks through the real shard and matcher, and compares every firing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from random import Random

from msgspec import Struct

from actors.core.messages import Backfill, Listed, Ticked
from lowtide.alerts.notification import Statement
from lowtide.ids import subject_id
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Bar, SymbolProfile, Tick
from lowtide.quotes.values import symbol_id, to_text
from lowtide.times import HOUR, MINUTE
from sim.harness.rig import Rig
from sim.oracle.market import Market, QuoteRule
from sim.scenarios.quotes.rules import creation, pick
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Span
from storage.queries import pages
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.owners import HAND_OFFS

_NAME = "REPLAY"
_HOURS = Hours.parse("America/New_York", "Mon-Sun 09:30-16:00")
_MINUTES_AFTER_OPENING = (0, 10, 150, 385)  # the second tick falls within a usual cooldown


class Replayed(Struct):
    bars: int
    ticks: int
    rules: int
    notifications: int
    expected: int
    rules_that_differ: int

    @property
    def passed(self) -> bool:
        return self.expected > 0 and not self.rules_that_differ

    def text(self) -> str:
        return (
            f"{self.bars:,} bars as {self.ticks:,} ticks, under {self.rules:,} rules\n"
            f"{self.notifications:,} notifications; the oracle gives {self.expected:,}\n"
            f"{self.rules_that_differ:,} rules differ in when they fired"
        )


async def replay(
    bars: Sequence[Bar], backfilled: int, count: int, seed: int, progress: Callable[[str], None]
) -> Replayed:
    """The first `backfilled` bars, one at least, are loaded as history."""
    id, user, random = symbol_id(_NAME), subject_id("u", "replay"), Random(seed)
    history, played = list(bars[:backfilled]), bars[backfilled:]
    db = MemoryDatabase()
    rig = Rig(db, MemoryLog(), _HOURS.session_of(history[-1].day).stop)
    await rig.apply([Listed(id, _NAME, SymbolProfile(hours=_HOURS)), Backfill(id, _NAME, history)])
    market = Market([bar.close for bar in history], history[-1].open, history[-1].day)

    rules = [_random_rule(random, played) for _ in range(count)]
    creations = [creation(rule, id, n, user, rig.clock.time) for n, rule in enumerate(rules)]
    await rig.apply(creations)
    followers = [market.add(rule) for rule in rules]

    fired: dict[str | None, list[int]] = defaultdict(list)
    for number, bar in enumerate(played, 1):
        for tick in _ticks(bar):
            # Time stops wherever a cooldown can have ended: on a fresh quote, and on a stale one.
            for time in (min(rig.clock.time + 16 * MINUTE, tick.at - MINUTE), tick.at):
                rig.clock.time = time
                await rig.apply()
            await rig.apply([Ticked(id, _NAME, *tick)])
            market.tick(bar.day, tick.at, tick.price)
        async for page in pages(db, NOTIFICATIONS, Span()):
            for notification in page:
                if isinstance(notification.about, Statement):
                    fired[notification.alert_id].append(notification.about.seen_at)
        # Nothing here delivers them, and the whole file makes millions.
        await db.clear(NOTIFICATIONS)
        await db.clear(HAND_OFFS)
        progress(f"Replaying: {number:,} of {len(played):,} bars")
    differing = sum(
        sorted(fired[made.alert.id]) != [change.at for change in follower.told]
        for made, follower in zip(creations, followers, strict=True)
    )
    told, expected = sum(map(len, fired.values())), sum(len(each.told) for each in followers)
    return Replayed(len(played), 4 * len(played), count, told, expected, differing)


def _ticks(bar: Bar) -> Iterator[Tick]:
    swings = (bar.low, bar.high) if bar.close >= bar.open else (bar.high, bar.low)
    start = _HOURS.session_of(bar.day).start
    for minutes, price in zip(_MINUTES_AFTER_OPENING, (bar.open, *swings, bar.close), strict=True):
        yield Tick(start + minutes * MINUTE, price)


def _random_rule(random: Random, bars: Sequence[Bar]) -> QuoteRule:
    metric, period, comparator = pick(random)
    if metric == "rsi":
        value = Decimal(random.randint(1000, 9000)) / 100
    elif metric == "change" or metric.startswith("price_vs"):
        value = Decimal(random.randint(-1000, 1000)) / 100
    else:
        # Some sit exactly on a price that will be quoted.
        factor = Decimal(random.choice((100, random.randint(85, 115)))) / 100
        value = round(Decimal(to_text(random.choice(bars).close)) * factor, 6)
    rule = QuoteRule(metric, period, comparator, value)
    if random.random() < 0.3:
        rule.margin = Decimal(random.choice(("0", "0.5", "5")))
        rule.cooldown = random.choice((0, 50 * HOUR + 30 * MINUTE))
    return rule
