"""Streams quotes at a real server, and times each notification at its webhook."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random

from msgspec import Struct

from actors.core.context import Clock
from actors.core.messages import Backfill, Create
from lowtide.changes import UNIT
from lowtide.quotes.symbol import Bar
from lowtide.quotes.values import symbol_id
from lowtide.times import DAY, to_datetime
from sim.harness.client import Client
from sim.harness.figures import cores_by_role, percentile, total_mb
from sim.harness.receiver import Receiver
from sim.harness.rig import Rig
from sim.harness.seeding import stopped
from sim.harness.server import LOOPBACK, Progress, Server
from sim.oracle.follower import Follower
from sim.oracle.market import Market, QuoteRule
from sim.scenarios.quotes.rules import creation, pick

_BARS = 210
_USERS = 100
_CHECKED_SYMBOLS = 100
_SEEDED_TOGETHER = 4000
_BATCHES_PER_SECOND = 20
_DAILY_MOVE = 0.02
_TICK_MOVE = 0.0002  # at two ticks a second, over twice as lively as a 2% day
_CATCH_UP_S = 60
_CENT = Decimal("0.01")


class Plan(Struct):
    rules: int
    symbols: int
    rate: int
    seconds: int
    in_process: bool
    seed: int


class Report(Struct):
    plan: Plan
    seeding_s: float
    quotes_a_second: float  # from the first one sent to the last one matched
    notifications: int
    p50_s: float | None
    p99_s: float | None
    max_s: float | None
    cores: dict[str, float]
    memory_mb: float
    rules_checked: int
    firings_checked: int
    rules_that_differ: int
    refused_webhooks: int

    @property
    def passed(self) -> bool:
        return self.firings_checked > 0 and not (self.rules_that_differ or self.refused_webhooks)

    def text(self) -> str:
        plan = self.plan
        times = (self.p50_s, self.p99_s, self.max_s)
        cores = ", ".join(f"{role} {used:.2f}" for role, used in self.cores.items())
        return (
            f"{plan.rules:,} rules on {plan.symbols:,} symbols, seeded in {self.seeding_s:.0f} s"
            " through the shard and the matcher while the server was stopped\n"
            f"Quotes a second: {self.quotes_a_second:,.0f} of {plan.rate:,}, for {plan.seconds} s\n"
            f"Quote to webhook, over {self.notifications:,} notifications:"
            " p50 {:.3f} s, p99 {:.3f} s, longest {:.3f} s\n".format(*(s or 0 for s in times))
            + f"Cores: {cores}. Memory: {self.memory_mb:,.0f} MB\n"
            f"Against the oracle: {self.rules_that_differ:,} of {self.rules_checked:,}"
            f" rules differ ({self.firings_checked:,} firings)\n"
            f"Webhooks refused: {self.refused_webhooks}"
        )


@dataclass
class _Symbol:
    name: str
    price: float
    market: Market | None = None  # for those that are checked
    rules: dict[str, Follower] = field(default_factory=dict)
    ticks: list[tuple[int, str]] = field(default_factory=list)


async def run(plan: Plan, progress: Progress) -> Report:
    random = Random(plan.seed)
    symbols = [_Symbol(f"S{n}", random.uniform(20, 500)) for n in range(plan.symbols)]
    async with Receiver() as receiver, Server(LOOPBACK, in_process=True) as server:
        await receiver.enrol(server.admin, _USERS)
        began = time.monotonic()
        async with stopped(server, Clock().now(), then_in_process=plan.in_process) as (rig, users):
            await _seed(rig, users, symbols, plan, random, progress)
            seeding_s = time.monotonic() - began
            progress("Starting the server")
        await server.admin.post("/symbols", {"symbol": "LAST"})
        last = {"symbol": "LAST", "comparator": "above", "value": "1"}
        await server.admin.post("/alerts", last)

        before = await asyncio.to_thread(server.processes.usage)
        began = time.monotonic()
        await _stream(server.admin, symbols, plan, random, progress)
        await _catch_up(server.admin)
        rate = plan.rate * plan.seconds / (time.monotonic() - began)
        after = await asyncio.to_thread(server.processes.usage)
        heard = -1
        while heard < (heard := len(receiver.deliveries)):
            await asyncio.sleep(1)

    progress("Checking against the oracle")
    first = {each.notification.id: each for each in reversed(receiver.deliveries)}.values()
    delays = [each.at - each.notification.seen_at for each in first]
    fired = defaultdict(list)
    for each in first:
        fired[each.notification.alert_id].append(round(each.notification.seen_at * 1000))
    checked = _evaluate(symbols)
    return Report(
        plan,
        seeding_s,
        rate,
        len(delays),
        *(percentile(delays, 50), percentile(delays, 99), percentile(delays, 100)),
        cores_by_role(before, after),
        total_mb(after),
        len(checked),
        sum(len(rule.told) for rule in checked.values()),
        sum(sorted(fired[id]) != [c.at for c in rule.told] for id, rule in checked.items()),
        len(receiver.refusals),
    )


async def _seed(
    rig: Rig, users: list[str], symbols: list[_Symbol], plan: Plan, random: Random, tell: Progress
) -> None:
    today, made = rig.clock.time // DAY, 0
    histories: list[Backfill] = []
    creations: list[Create] = []
    for place, symbol in enumerate(sorted(symbols, key=lambda s: symbol_id(s.name)), 1):
        id, cents = symbol_id(symbol.name), []
        for _ in range(_BARS):
            symbol.price *= 1 + random.gauss(0, _DAILY_MOVE)
            cents.append(round(symbol.price * 100))
        closes = [each * UNIT // 100 for each in cents]
        days = enumerate(closes, today - _BARS + 1)
        histories.append(Backfill(id, symbol.name, [Bar(day, p, p, p, p) for day, p in days]))
        market = Market(closes, closes[-1], today)
        symbol.market = market if place <= _CHECKED_SYMBOLS else None
        while made < plan.rules * place // plan.symbols:
            rule, made = _unmet_rule(random, market), made + 1
            creations.append(creation(rule, id, made, users[made % len(users)], rig.clock.time))
            if symbol.market:
                symbol.rules[creations[-1].alert.id] = market.add(rule)
        if len(creations) + len(histories) >= _SEEDED_TOGETHER or place == len(symbols):
            await rig.apply(histories)
            await rig.apply(creations)
            histories, creations = [], []
            tell(f"Seeding: {made:,} of {plan.rules:,} rules")
            await asyncio.sleep(0)


def _unmet_rule(random: Random, market: Market) -> QuoteRule:
    """Anywhere up to 20% away, or 30 points of RSI, or 10 points of a percentage."""
    metric, period, comparator = pick(random)
    current = market.value(metric, period)
    upward = random.random() < 0.5 if comparator == "equal" else comparator == "above"
    away = random.random() * (1 if upward else -1)
    if metric == "rsi":
        value = min(max(current + 30 * away, 0.5), 99.5)
    elif metric == "change" or metric.startswith("price_vs"):
        value = current + 10 * away
    else:
        value = current * (1 + 0.2 * away)
    return QuoteRule(metric, period, comparator, round(value * 100) * _CENT)


async def _stream(
    admin: Client, symbols: list[_Symbol], plan: Plan, random: Random, progress: Progress
) -> None:
    """A batch is stamped with when it was due, so any wait to send it counts as delay."""
    began, sent = time.time(), 0
    for batch in range(1, plan.seconds * _BATCHES_PER_SECOND + 1):
        due = began + batch / _BATCHES_PER_SECOND
        await asyncio.sleep(due - time.time())
        quotes: list[dict[str, str]] = []
        at, count = int(due * 1000), plan.rate * batch // _BATCHES_PER_SECOND - sent
        stamps, counts = [to_datetime(at).isoformat()], defaultdict[str, int](int)
        for symbol in random.choices(symbols, k=count):
            symbol.price *= 1 + random.gauss(0, _TICK_MOVE)
            # A symbol's further ticks in one batch are a millisecond apart.
            nth = counts[symbol.name]
            counts[symbol.name] += 1
            if nth == len(stamps):
                stamps.append(to_datetime(at + nth).isoformat())
            price = f"{symbol.price:.4f}"
            quotes.append({"symbol": symbol.name, "price": price, "at": stamps[nth]})
            if symbol.market:
                symbol.ticks.append((at + nth, price))
        await admin.post("/quotes", {"quotes": quotes})
        sent += count
        progress(f"Streaming: {sent:,} quotes")


async def _catch_up(admin: Client) -> None:
    """Quotes are matched in order, so when one more has fired the admin's alert, all have been."""
    await admin.post("/quotes", {"quotes": [{"symbol": "LAST", "price": "2"}]})
    async with asyncio.timeout(_CATCH_UP_S):
        while not await admin.all("notifications"):
            await asyncio.sleep(0.02)


def _evaluate(symbols: list[_Symbol]) -> dict[str, Follower]:
    for symbol in symbols:
        for at, price in symbol.ticks if symbol.market else ():
            assert symbol.market is not None
            symbol.market.tick(at // DAY, at, int(Decimal(price) * UNIT))
    return {id: rule for symbol in symbols for id, rule in symbol.rules.items()}
