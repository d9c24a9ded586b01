"""The shard's handler for symbols."""

from msgspec.structs import replace

from actors.core import messages as m
from actors.core.context import Context
from actors.core.roster import number_of
from actors.core.turn import Turn
from actors.shard.symbols import silence
from actors.shard.symbols.batch import Cache, SymbolBatch
from lowtide.quotes.symbol import Bar, Tick
from storage.tables.alerts import INTERESTS


class Symbols:
    def __init__(self, shard: str, context: Context) -> None:
        self._settings = context.settings
        self._cache: Cache = {}
        self._silence = silence.SilenceCheck(context) if number_of(shard) == 0 else None

    async def chores(self, now: int) -> list[silence.Silent]:
        return await self._silence.chores(now) if self._silence else []

    async def apply(self, turn: Turn, messages: list[m.ToShard]) -> None:
        batch = SymbolBatch(turn, self._settings, self._cache)
        await batch.load({message.subject: None for message in messages})
        for message in messages:
            id = message.subject
            if id not in batch.quotes and isinstance(message, m.Ticked | m.Listed | m.Backfill):
                batch.add(id, message.name)
            if type(message) is m.Ticked:  # nearly all of them, and `match` is slow
                await batch.take(id, Tick(message.at, message.price))
            elif isinstance(message, silence.Silent):
                await silence.report(turn, message)
            elif id in batch.quotes:
                await _apply(batch, id, message)
        batch.close()


async def _apply(batch: SymbolBatch, id: str, message: m.ToShard) -> None:
    match message:
        case m.Listed():
            if message.profile.hours != batch.symbols[id].profile.hours:
                batch.quotes[id].until = 0  # the next tick works out its session again
            batch.revise(id, profile=message.profile)
        case m.Backfill():
            await _backfill(batch, id, message.bars)
        case m.Derive():
            await _derive(batch, id)
        case m.RecordSplit():
            await _record_split(batch, message)
        case m.CancelSplits():
            splits = batch.symbols[id].splits
            batch.revise(id, splits=tuple(each for each in splits if each.through is not None))
        case m.Release():
            await _release(batch, message)


async def _derive(batch: SymbolBatch, id: str) -> None:
    """It reads the matcher's own record, so that an overtaken message can do no harm."""
    interest, quote = await batch.turn.get(INTERESTS, id), batch.quotes[id]
    wanted, known = set(interest.watch.series if interest else ()), batch.symbols[id].past.series
    if wanted != set(known):
        await batch.rebuild(id, wanted)
        if wanted.difference(known) and quote.is_fresh(batch.turn.now):
            quote.number += 1
            batch.announce(id)


async def _backfill(batch: SymbolBatch, id: str, bars: list[Bar]) -> None:
    """It emits no change, so it fires nothing; and it never replaces the price of a real tick."""
    quote, symbol, now = batch.quotes[id], batch.symbols[id], batch.turn.now
    hours, formed = symbol.profile.hours, quote.bar
    today = hours.day_at(now)
    by_day = {b.day: b for b in bars if b.day < today or hours.session_of(b.day).start <= now}
    if formed is not None:
        given = by_day.setdefault(formed.day, formed)
        if quote.heard_at and now < quote.until:  # the ticks are newer than any file
            high, low = max(given.high, formed.high), min(given.low, formed.low)
            by_day[formed.day] = Bar(formed.day, given.open, high, low, formed.close)
    if not by_day:
        return
    quote.bar = replace(by_day.pop(max(by_day)))  # a copy, since ticks will change it
    for bar in by_day.values():
        batch.store_bar(id, bar)
    _, quote.start, quote.until = hours.session_of(quote.bar.day)
    if not quote.heard_at:
        quote.price = quote.bar.close
        quote.at = quote.until - 1 if quote.until <= now else quote.start
    await batch.rebuild(id, symbol.past.series)


async def _record_split(batch: SymbolBatch, message: m.RecordSplit) -> None:
    id, split = message.subject, message.split
    symbol, quote = batch.symbols[id], batch.quotes[id]
    if any(each.day == split.day and each.through is not None for each in symbol.splits):
        return
    if split.day > symbol.profile.hours.day_at(batch.turn.now):
        batch.revise(id, splits=(*(each for each in symbol.splits if each.day != split.day), split))
    else:
        await batch.split(id, split, everything=message.from_now or quote.suspected is not None)


async def _release(batch: SymbolBatch, message: m.Release) -> None:
    quote = batch.quotes[message.subject]
    if quote.suspected and quote.doubted[0].at == message.held_at:
        doubted, quote.doubted, quote.suspected = quote.doubted, (), None
        for tick in doubted:
            await batch.accept(quote.id, tick)
