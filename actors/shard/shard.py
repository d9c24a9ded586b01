"""The shard's loop: outcomes and requests in; products, history and changes out."""

import asyncio
from functools import partial
from typing import Any, get_args

from actors.core import messages as m
from actors.core.context import Context
from actors.core.owner import Owner
from actors.core.roster import number_of
from actors.core.turn import Turn
from actors.shard.catalogs.handler import Desks
from actors.shard.catalogs.messages import CatalogMessage
from actors.shard.dispatcher import Dispatcher
from actors.shard.memory import Memory
from actors.shard.plans import SchedulePlanCache
from actors.shard.products import corrections, handler
from actors.shard.products.batch import ProductBatch
from actors.shard.products.handler import Wake
from actors.shard.products.importing import Imported
from actors.shard.symbols import silence
from actors.shard.symbols.batch import Cache
from actors.shard.symbols.handler import apply_to_symbols
from lowtide.crowd.trust import Trust
from lowtide.ids import kind_of
from lowtide.times import SECOND
from storage.ports import Position, Span
from storage.queries import keys_by_time
from storage.tables.alerts import INTERESTS
from storage.tables.products import PRODUCTS_BY_WAKE, TRUST

_WAKES_PER_TURN = 1000
_TRIM_EVERY_S = 5
_ON_SYMBOLS = frozenset(get_args(m.SymbolMessage))


Accepted = m.ShardMessage | Imported | corrections.Erase | CatalogMessage
Work = Accepted | Wake | silence.Silent


class Shard(Owner[Work]):
    accepts = Accepted
    reads_log = True
    reads_shops = True
    tick_s = 0.1

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._dispatcher = Dispatcher(name, context)
        self._memory = Memory(name, context, SchedulePlanCache(context))
        self._symbols: Cache = {}
        self._listener = silence.Listener(context) if number_of(name) == 0 else None
        self._desks = Desks(name, context)
        self._woken_at = 0
        self._trimmed: Position | None = None
        self._trimmed_s = float("-inf")

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            dispatching = group.create_task(self._dispatcher.run())
            await super().run()
            dispatching.cancel()

    async def reload(self) -> None:
        await self._dispatcher.reload(self.epoch_record.epoch)

    async def chores(self, now: int) -> list[Work]:
        return [*await self._desks.chores(now), *await self._timers(now)]

    async def _timers(self, now: int) -> list[Work]:
        if abs(now - self._woken_at) < SECOND:
            return []
        due, keys = Span.until(now), self.context.roster.keys(self.name)
        ids = await keys_by_time(
            self.context.db, PRODUCTS_BY_WAKE, due, keys=keys, limit=_WAKES_PER_TURN
        )
        if len(ids) < _WAKES_PER_TURN:
            self._woken_at = now
        silent = await self._listener.chores(now) if self._listener else []
        return [*silent, *(Wake(id) for id in ids)]

    async def update_replayed(self, turn: Turn, message: Work) -> Work | None:
        """An old summary of who watches would undo the later ones."""
        if isinstance(message, m.Watched) and (known := await turn.get(INTERESTS, message.subject)):
            return m.Watched(message.subject, known.watch)
        return message

    async def apply(self, turn: Turn, messages: list[Work]) -> None:
        messages = self._keep_own(turn, messages)
        on_symbols: list[Any] = [each for each in messages if type(each) in _ON_SYMBOLS]
        if on_symbols:
            await apply_to_symbols(turn, self.context.settings, self._symbols, on_symbols)
            messages = [each for each in messages if type(each) not in _ON_SYMBOLS]
        batch = ProductBatch(turn, self._memory, self._dispatcher.next_order)
        await batch.load(each.subject for each in messages if kind_of(each.subject) == "p")
        await turn.load(TRUST, (each.install for each in messages if isinstance(each, m.Reported)))
        for message in await self._desks.apply(turn, messages):
            if isinstance(message, m.Judged):
                await _judge_install(turn, message)
            elif isinstance(message, silence.Silent):
                await silence.report(turn, message)
            else:
                await handler.apply(batch, message)
        await batch.close()
        turn.then(partial(self._dispatcher.committed, batch.written.values()))

    def _keep_own(self, turn: Turn, messages: list[Work]) -> list[Work]:
        """Passes on what reached this partition under an earlier layout."""
        keys = self.context.roster.keys(self.name)
        if keys is None:
            return messages
        turn.outbox += [each for each in messages if not keys.start <= each.subject < keys.stop]
        return [each for each in messages if keys.start <= each.subject < keys.stop]

    async def after_turn(self) -> float:
        self._dispatcher.paused = self.log_behind
        position, now_s = self.epoch_record.position, self.context.clock.monotonic_s()
        if position and self._trimmed and position.log != self._trimmed.log:
            self._dispatcher.reissue_all()  # their outcomes may have gone with the old log
            self._trimmed_s = float("-inf")
        if position and position != self._trimmed and now_s - self._trimmed_s > _TRIM_EVERY_S:
            self._trimmed, self._trimmed_s = position, now_s
            await self.context.log.trim(number_of(self.name), position)
        return await super().after_turn()


async def _judge_install(turn: Turn, judged: m.Judged) -> None:
    trust = await turn.get(TRUST, judged.subject) or Trust(judged.subject)
    after = trust.after(judged.finding, judged.shop, turn.now)
    if after != trust:
        turn.put(TRUST, after)
