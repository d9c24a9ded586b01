"""The real shard and matcher, run one turn at a time on stores that no server is using."""

from collections.abc import Iterable
from typing import Any, cast

from actors.core.context import Clock, Context, Peers
from actors.core.messages import Message, hand_offs
from actors.core.owner import Owner
from actors.core.web import Web
from actors.matcher.matcher import Matcher
from actors.shard.shard import Shard
from lowtide.settings import Settings
from storage.ports import Commit, Database, Log, sortable
from storage.tables.owners import HAND_OFFS


class SetClock(Clock):
    def __init__(self, time: int) -> None:
        self.time = time

    def now(self) -> int:
        return self.time


class _Nobody(Peers):
    async def call(self, name: str, method: str, *args: object, timeout_s: float = 5) -> Any:
        """No call is needed: the rig runs every owner that has work."""

    def wake(self, name: str, *, spacing_s: float = 0) -> None:
        pass


async def post(context: Context, commands: Iterable[Message], number: int) -> None:
    """Stores commands as a gateway does, and wakes their receivers. `number` orders the posts."""
    posted = list(hand_offs(commands, context.roster, "gateway", sortable(number)))
    commit = Commit()
    for hand_off in posted:
        commit.put(HAND_OFFS, hand_off)
    await context.db.commit(commit)
    for hand_off in posted:
        context.peers.wake(hand_off.receiver, spacing_s=0)


class Rig:
    def __init__(self, db: Database, log: Log, now: int, settings: Settings | None = None) -> None:
        self.db, self.clock = db, SetClock(now)
        no_web = cast(Web, None)
        context = Context(settings or Settings(), db, log, _Nobody(self.clock), no_web, self.clock)
        self._context, self._sent = context, 0
        self.owners: list[Owner[Any]] = [
            Shard(name, context) for name in context.roster.names("shard")
        ]
        self.owners += [Matcher(name, context) for name in context.roster.names("matcher")]

    async def post(self, messages: Iterable[Message]) -> None:
        self._sent += 1
        await post(self._context, messages, self._sent)

    async def apply(self, messages: Iterable[Message] = ()) -> None:
        """Returns once they, the timers that are due, and all that follows have been applied."""
        await self.post(messages)
        while any([await owner.drain() for owner in self.owners]):
            pass
