"""Moves history out of the future, since no observation can be put before the open segment."""

from actors.core.turn import Turn
from actors.shard.archive import revise
from lowtide import history
from lowtide.history import Segment
from storage.tables.history import blocks_from, last_segments


async def rewind_history(turn: Turn, shown: Segment, end: int) -> Segment:
    """Returns the open segment, which now ends about `end`. No price leaves the history."""
    stored = await last_segments(turn, shown.subject, 1, until=turn.now)
    async for block in blocks_from(turn, shown.subject, turn.now):
        stored += block.segments(turn.now)
    *closed, shown = history.rewind([*stored, shown], turn.now, end)
    await revise(turn, old=stored, new=closed)
    return shown
