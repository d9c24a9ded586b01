"""Reads how polls stand, for status."""

from lowtide.sources.polls import PollState
from storage.ports import Reader, Span
from storage.queries import first_parts
from storage.tables.shops import POLLS

_SHOWN_MAX = 120


async def polls_at(db: Reader, shop: str) -> list[PollState]:
    """A shop's recurring polls, and then the others that had trouble."""
    span = Span.prefix(f"{shop}|")
    recurring = await db.scan(POLLS, span, index="recurring", limit=_SHOWN_MAX)
    troubled = await db.scan(POLLS, span, index="troubled", limit=_SHOWN_MAX)
    roots = {"", *(state.root for state in recurring)}
    return recurring + [s for s in troubled if not s.poll.interval and s.root in roots]


async def poll_notes(db: Reader) -> dict[str, list[str]]:
    """By shop, a line for each of the first few polls that had trouble."""
    notes: dict[str, list[str]] = {}
    async for shop in first_parts(db, POLLS, index="troubled"):
        lines = [
            f"{state.poll.kind} {state.poll.shown_url}: "
            + (last.problem or f"{last.skipped:,} left out, such as {last.reasons[0]}")
            for state in await polls_at(db, shop)
            if state.troubled and (last := state.last)
        ]
        if lines:
            notes[shop] = lines[:5]
    return notes
