"""The symbols that one turn of a shard works on, and what a tick does to them."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace

from actors.core.messages import Changed, PollOnce
from actors.core.notices import tell_admins
from actors.core.turn import Turn
from actors.shard.archive import archive
from lowtide.alerts.notification import Notice
from lowtide.quotes import ticks
from lowtide.quotes.feeds import backfill_poll
from lowtide.quotes.indicators import Past
from lowtide.quotes.symbol import Bar, Quote, Split, Symbol, Tick, rescale
from lowtide.quotes.values import to_text
from lowtide.settings import Settings
from storage.tables.symbols import BARS, QUOTES, SYMBOLS, ClosedBar, read_bars

_CACHED_MAX = 20_000

Cache = dict[str, Symbol]  # an entry is valid while its edition is the one in its quote


class SymbolBatch:
    def __init__(self, turn: Turn, settings: Settings, cache: Cache) -> None:
        self.turn, self._settings, self._cache = turn, settings, cache
        self.quotes: dict[str, Quote] = {}
        self.symbols: dict[str, Symbol] = {}
        self._bars: dict[str, dict[int, Bar]] = {}  # those that this turn has written

    async def load(self, ids: Iterable[str]) -> None:
        self.quotes = await self.turn.db.get(QUOTES, ids)
        missing = []
        for id, quote in self.quotes.items():
            symbol = self._cache.get(id)
            if symbol is not None and symbol.edition == quote.edition:
                self.symbols[id] = symbol
            else:
                missing.append(id)
        if missing:
            found = await self.turn.db.get(SYMBOLS, missing)
            self.symbols |= found
            self.turn.then(partial(self._remember, found.values()))

    def close(self) -> None:
        if self.quotes:
            self.turn.commit.writes[QUOTES] = self.quotes

    def add(self, id: str, name: str) -> None:
        self.quotes[id], self.symbols[id] = Quote(id), Symbol(id, name)
        self.revise(id, profile=self._settings.quotes.profile_of(name))

    def revise(self, id: str, **changes: Any) -> None:
        quote = self.quotes[id]
        quote.edition += 1
        self.symbols[id] = replace(self.symbols[id], edition=quote.edition, **changes)
        self.turn.put(SYMBOLS, self.symbols[id])

    def announce(self, id: str, split: Split | None = None) -> None:
        change = self.quotes[id].change(self.symbols[id].past)
        self.turn.send(Changed(id, split.carried_by(change) if split else change))

    async def take(self, id: str, tick: Tick) -> None:
        quote, symbol = self.quotes[id], self.symbols[id]
        if not ticks.is_news(quote, tick):
            self.turn.counts["ticks", "late"] += 1
            return
        for split in symbol.splits:
            if split.through is None and _has_begun(split, symbol, tick.at):
                await self.split(id, split)
        suspected = quote.suspected
        believed = ticks.review(quote, tick, symbol.profile.hours)
        self.turn.counts["ticks", "taken" if believed else "doubted"] += 1
        for each in believed:
            await self.accept(id, each)
        if quote.suspected and not suspected:
            await self._tell_of_suspicion(symbol, quote)

    async def accept(self, id: str, tick: Tick) -> None:
        quote = self.quotes[id]
        if not quote.heard_at:
            self.ask_for_bars(id)
        if tick.at >= quote.until:
            self._turn_day(quote, tick)
        if segment := ticks.move(quote, tick, self.turn.now):
            await archive(self.turn, segment)
        self.announce(id)

    def _turn_day(self, quote: Quote, tick: Tick) -> None:
        symbol = self.symbols[quote.id]
        closed = ticks.turn_day(quote, tick, symbol.profile.hours)
        if closed is not None and quote.bar is not None:
            self.store_bar(quote.id, closed)
            self.revise(quote.id, past=symbol.past.after([closed.close]))
            if any(map(symbol.profile.hours.trades_on, range(closed.day + 1, quote.bar.day))):
                self.ask_for_bars(quote.id)

    def ask_for_bars(self, id: str) -> None:
        if poll := backfill_poll(self._settings.quotes, self.symbols[id].name, self.turn.now):
            self.turn.send(PollOnce(id, poll))

    def store_bar(self, id: str, bar: Bar) -> None:
        self._bars.setdefault(id, {})[bar.day] = bar
        self.turn.put(BARS, ClosedBar(id, bar))

    async def bars(self, id: str) -> list[Bar]:
        bars = {bar.day: bar for bar in await read_bars(self.turn.db, id)} | self._bars.get(id, {})
        return [bars[day] for day in sorted(bars)]

    async def rebuild(self, id: str, series: Iterable[str]) -> None:
        self.revise(id, past=Past.build(series, [bar.close for bar in await self.bars(id)]))

    async def split(self, id: str, split: Split, *, everything: bool = False) -> None:
        """Rescales the bars before its day, or `everything`. Its change rescales the alerts."""
        quote, symbol, factor = self.quotes[id], self.symbols[id], split.factor
        for bar in await self.bars(id):
            if everything or bar.day < split.day:
                self.store_bar(id, bar.rescaled(factor))
        if quote.bar and (everything or quote.bar.day < split.day):
            quote.bar = quote.bar.rescaled(factor)
        through = symbol.profile.hours.session_of(split.day).start - 1
        late = not everything and _has_begun(split, symbol, quote.at)
        if quote.price and not late:
            if quote.shown is not None:
                await archive(self.turn, quote.shown)
            through, quote.since = quote.at, 0
            quote.earlier = (*quote.earlier, quote.price)
            quote.price = rescale(quote.price, factor)
        others = (each for each in symbol.splits if each.day != split.day)
        quote.number += 1
        split = replace(split, through=through, number=quote.number, late=late)
        self.revise(id, splits=(*others, split))
        await self.rebuild(id, symbol.past.series)
        self.announce(id, split)
        doubted, quote.doubted, quote.suspected = quote.doubted, (), None
        for tick in doubted:
            await self.take(id, tick)

    async def _tell_of_suspicion(self, symbol: Symbol, quote: Quote) -> None:
        assert quote.suspected is not None
        name, first, (new, old) = symbol.name, quote.doubted[0], quote.suspected
        text = (
            f"{name} went from {to_text(quote.price)} to {to_text(first.price)}, which looks like"
            f" a {new}-for-{old} split. Its alerts wait until you record the split, or accept"
            " the price as real, on the symbol's page."
        )
        await tell_admins(self.turn, f"split {name} {first.at}", Notice(f"Did {name} split?", text))

    def _remember(self, symbols: Iterable[Symbol]) -> None:
        for symbol in symbols:
            self._cache[symbol.id] = symbol
            if len(self._cache) > _CACHED_MAX:
                del self._cache[next(iter(self._cache))]


def _has_begun(split: Split, symbol: Symbol, at: int) -> bool:
    hours = symbol.profile.hours
    return hours.day_at(at) >= split.day or at >= hours.session_of(split.day).start
