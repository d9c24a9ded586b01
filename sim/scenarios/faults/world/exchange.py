"""One symbol and its feed: ticks through the log, a new day, a wild tick, and perhaps a split."""

import asyncio
from decimal import Decimal

from actors.core.messages import Backfill, Listed, RecordSplit, Ticked, hand_offs
from lowtide.changes import UNIT
from lowtide.ids import subject_id
from lowtide.quotes.hours import Hours
from lowtide.quotes.rules import Comparator, Metric, quote_rule
from lowtide.quotes.symbol import Bar, Quote, Split, SymbolProfile
from lowtide.times import DAY, MINUTE, SECOND
from sim.scenarios.faults.model.events import START, Committed, Floated, Quoted
from sim.scenarios.faults.plan import FAULTS_FOR_S
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.users import Users
from storage.ports import Commit
from storage.tables.owners import HAND_OFFS
from storage.tables.symbols import QUOTES

_NAME = "ACME"
_TODAY = START // DAY
# A session ends at START, and the feed runs so far behind that it does so halfway through a run.
_BELL = START % DAY // MINUTE
_DELAY = FAULTS_FOR_S * SECOND // 2
_PRICES = (92, 96, 99, 100, 101, 104, 108)  # on and beside the levels and their margins
_METRICS: tuple[Metric, ...] = ("price", "price", "open", "sma", "ema", "rsi")
_COMPARATORS: tuple[Comparator, ...] = ("above", "below", "equal")
_NEW_SHARES = 4
_PRICE_AT_SPLIT = 100


class Exchange:
    def __init__(self, users: Users) -> None:
        self._stage, self._users = users.stage, users
        self._id = subject_id("s", _NAME)
        self._shares = 1
        self.busy = True

    def open(self) -> None:
        random = self._stage.random
        closes = tuple(random.choice(_PRICES) * UNIT for _ in range(random.randint(1, 5)))
        bars = [Bar(day, *[close] * 4) for day, close in enumerate(closes, _TODAY - len(closes))]
        profile = SymbolProfile(hours=Hours("UTC", _BELL, _BELL))
        messages = Listed(self._id, _NAME, profile), Backfill(self._id, _NAME, bars)
        (hand_off,) = hand_offs(messages, self._users.gateway.roster, "admin", "0")
        at_once(self._users.db.commit(Commit().put(HAND_OFFS, hand_off)))
        posted = {HAND_OFFS.name: {HAND_OFFS.key(hand_off): hand_off}}
        self._stage.tell(Committed(str(self._stage.world), posted, START, 0))
        self._stage.tell(Floated(self._id, closes, (START - DAY, START)))
        self._stage.spawn(self._feed(), self._stage.world)

    def create_alert(self) -> None:
        random = self._stage.random
        if self._stored():
            metric, value = random.choice(_METRICS), Decimal(random.choice((96, 100, 100, 104)))
            value = (
                Decimal(random.choice((40, 50, 60))) if metric == "rsi" else value / self._shares
            )
            rule = quote_rule(metric, random.randint(2, 4), random.choice(_COMPARATORS), value)
            self._users.create(self._id, [rule], self._users.draw_options(0.2))

    async def _feed(self) -> None:
        stage, random = self._stage, self._stage.random
        while not self._stored():
            await asyncio.sleep(0.5)
        wild, split_s = random.randint(2, 30), random.uniform(3, 1.2 * FAULTS_FOR_S)
        count, recorded, at = 0, False, 0
        while stage.loop.now_s < FAULTS_FOR_S and (quote := self._stored()):
            # The price holds still over the split, since one that moves too cannot be told from it.
            splitting = stage.loop.now_s > split_s and not recorded
            if splitting and quote.price == _PRICE_AT_SPLIT * UNIT and quote.at == at:
                self._shares = _NEW_SHARES
            if quote.suspected and not recorded:
                recorded = True
                self._users.submit([RecordSplit(self._id, Split(_NEW_SHARES, 1, _TODAY), True)])
            ticks = []
            for _ in range(random.randint(1, 3)):
                count += 1
                price = (_PRICE_AT_SPLIT if splitting else random.choice(_PRICES)) * UNIT
                is_wild = count == wild and not splitting
                price //= self._shares * (1 + is_wild)
                at = max(at + 1, START - _DELAY + int(stage.loop.now_s * SECOND))
                stage.tell(Quoted(at, price, is_wild, self._shares > 1))
                ticks.append(Ticked(self._id, _NAME, at, price))
            await self._users.log(ticks)
            await stage.pause(0.1, 3)
        self.busy = False

    def _stored(self) -> Quote | None:
        return at_once(self._users.db.get(QUOTES, [self._id])).get(self._id)
