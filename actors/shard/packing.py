"""Packs the segments that earlier formats stored one to a record.

The migration lists them in an index, and so does a restore. Each leaves it in the commit that packs
it, so the work needs no other record of how far it has got.
"""

from itertools import groupby

from actors.core.context import Context
from actors.core.messages import ToShard
from actors.core.turn import Turn
from actors.shard.archive import repack
from lowtide.times import SECOND
from storage import blocks
from storage.ports import Span
from storage.tables.history import BLOCKS, LOOSE_BLOCKS

_LOOK_EVERY = 5 * SECOND
_LARGE_BLOCKS_PER_TURN = 3


class Pack(ToShard, frozen=True):
    """A chore: loose blocks begin at this key, and may go on through later subjects."""

    start: str


class Packing:
    def __init__(self, shard: str, context: Context) -> None:
        self._db, self._keys = context.db, context.roster.keys(shard) or Span()
        self._found_none_at = 0

    async def chores(self, now: int) -> list[Pack]:
        if abs(now - self._found_none_at) < _LOOK_EVERY:
            return []
        loose = await self._db.scan(LOOSE_BLOCKS, self._keys, limit=1)
        if not loose:
            self._found_none_at = now
        return [Pack(block.subject, BLOCKS.key(block)) for block in loose]

    async def apply(self, turn: Turn, messages: list[Pack]) -> None:
        limit = _LARGE_BLOCKS_PER_TURN * blocks.LARGE
        for message in messages:
            page = await turn.scan(BLOCKS, Span(message.start, self._keys.stop), limit=limit)
            groups = groupby(page, lambda block: (block.subject, block.loose))
            runs = [list(run) for (_, loose), run in groups if loose]
            if len(page) == limit and len(runs) > 1:
                runs.pop()  # it may go on past the page, and would end in a needlessly small block
            for run in runs:
                repack(turn, run)
