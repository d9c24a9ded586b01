"""Moves history out of the future, since no observation can be put before the open segment."""

from actors.core.turn import Turn
from actors.shard.archive import neighbour, rebuild_day, staged_span
from lowtide import history
from lowtide.history import Segment
from lowtide.times import DAY
from storage.ports import Span
from storage.tables.history import SEGMENTS, segment_key


async def rewind_history(turn: Turn, shown: Segment, end: int) -> Segment:
    """Returns the open segment, which now ends about `end`. No price leaves the history."""
    whole, now = Span.under(shown.subject), segment_key(shown.subject, turn.now)
    earlier = await neighbour(turn, whole.before(now), last=True)
    stored = [earlier] if earlier else []
    stored += await staged_span(turn, SEGMENTS, Span(now, whole.stop))
    *closed, shown = history.rewind([*stored, shown], turn.now, end)
    for segment in stored:
        turn.delete(SEGMENTS, SEGMENTS.key(segment))
    for segment in closed:
        turn.put(SEGMENTS, segment)
    for day in sorted({segment.first_seen // DAY for segment in stored + closed}):
        await rebuild_day(turn, shown.subject, day * DAY)
    return shown
