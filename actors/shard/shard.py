"""The shard's loop: outcomes and requests in; products, history and changes out.

Each kind of subject has a handler, and the loop knows nothing else about the kinds.
"""

import asyncio
from collections.abc import Sequence
from typing import Any, Protocol

from actors.core import messages as m
from actors.core.context import Context
from actors.core.owner import Owner
from actors.core.roster import number_of
from actors.core.turn import Turn
from actors.shard.catalogs.handler import Catalogs
from actors.shard.catalogs.messages import CatalogMessage
from actors.shard.dispatcher import Dispatcher
from actors.shard.installs import Installs
from actors.shard.packing import Pack, Packing
from actors.shard.products.corrections import Erase, Forget
from actors.shard.products.handler import Products
from actors.shard.products.importing import Imported
from actors.shard.products.messages import ListingMessage
from actors.shard.symbols.handler import Symbols
from lowtide.ids import kind_of
from storage.ports import Commit, Position
from storage.tables.alerts import INTERESTS

_TRIM_EVERY_S = 5


class Handler(Protocol):
    """`Owner.chores` and `Owner.apply`, for the subjects of one kind."""

    async def chores(self, now: int) -> Sequence[m.ToShard]: ...

    async def apply(self, turn: Turn, messages: list[Any]) -> None: ...


class Shard(Owner[m.ToShard]):
    accepts = m.ShardMessage | Imported | Erase | Forget | ListingMessage | CatalogMessage
    reads_log = True
    reads_shops = True
    tick_s = 0.1

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._dispatcher = Dispatcher(name, context)
        catalogs = self._catalogs = Catalogs(name, context)
        self._products = Products(name, context, self._dispatcher)
        # By the kind's letter in an id, in the order in which a turn calls them.
        self._by_kind: dict[str, Handler] = {
            "s": Symbols(name, context),
            "c": catalogs,
            "i": catalogs,
            "x": Installs(),
            "p": self._products,
        }
        self._packing = Packing(name, context)
        self._handlers: list[Handler] = [*dict.fromkeys(self._by_kind.values()), self._packing]
        self._trimmed: Position | None = None
        self._trimmed_s = float("-inf")

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            dispatching = group.create_task(self._dispatcher.run())
            await super().run()
            dispatching.cancel()

    async def reload(self) -> None:
        await self._dispatcher.reload(self.epoch_record.epoch)

    async def chores(self, now: int) -> list[m.ToShard]:
        return [chore for handler in self._handlers for chore in await handler.chores(now)]

    def will_commit(self, commit: Commit) -> None:
        self._products.wakes.will_commit(commit)
        self._catalogs.wakes.will_commit(commit)

    async def update_replayed(self, turn: Turn, message: m.ToShard) -> m.ToShard | None:
        """A replayed `Watched` is out of date, so the matcher's current record is used."""
        if isinstance(message, m.Watched) and (known := await turn.get(INTERESTS, message.subject)):
            return m.Watched(message.subject, known.watch)
        return message

    async def apply(self, turn: Turn, messages: list[m.ToShard]) -> None:
        shares: dict[Handler, list[m.ToShard]] = {handler: [] for handler in self._handlers}
        for message in self._keep_own(turn, messages):
            own = self._by_kind.get(kind_of(message.subject), self._products)
            shares[self._packing if isinstance(message, Pack) else own].append(message)
        for handler, share in shares.items():
            if share:
                await handler.apply(turn, share)

    def _keep_own(self, turn: Turn, messages: list[m.ToShard]) -> list[m.ToShard]:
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
