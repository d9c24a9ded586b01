"""Finds waiting deliveries, from their index alone."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from lowtide.delivery.delivery_state import Queue, is_due
from lowtide.delivery.hours import CLOCK_SLACK, Preferences, digest_due
from storage.ports import Reader, Span, from_sortable, sortable
from storage.tables.deliveries import WAITING_DELIVERIES, delivery_key

_PAGE = 500
_FRESH, _LATER = f"{Queue.FRESH:d}", f"{Queue.LATER:d}"


class Due(NamedTuple):
    keys: list[str]
    more: bool  # others may be due behind these
    next_at: int | None = None  # when the first that is not yet due will be


async def waiting_channels(db: Reader, keys: Span | None) -> AsyncIterator[tuple[str, bool]]:
    """Each channel that has deliveries waiting, and whether any of those is fresh."""
    span = Span()
    while page := await db.entries(WAITING_DELIVERIES, span, keys=keys, limit=_PAGE):
        firsts = dict(entry.split("|")[:2] for entry in reversed(page))
        for channel, queue in firsts.items():
            yield channel, queue == _FRESH
        span = Span(Span.prefix(page[-1].partition("|")[0] + "|").stop)


async def due_now(db: Reader, channel: str, limit: int, now: int | None) -> Due:
    """With no time given, all that wait are due."""
    entries = await db.entries(WAITING_DELIVERIES, Span.under(channel), limit=limit)
    keys: list[str] = []
    for entry in entries:
        _, queue, at, notification = entry.split("|")
        if queue == _LATER and now is not None and not is_due(from_sortable(at), now):
            return Due(keys, False, from_sortable(at))
        keys.append(delivery_key(channel, notification))
    return Due(keys, len(entries) == limit)


async def due_in_digest(
    db: Reader, channel: str, limit: int, now: int, preferences: Preferences
) -> Due:
    """Those that are to be tried again come first, so that a digest keeps its members and id."""
    ahead = sortable(now + CLOCK_SLACK + 1)
    spans = [(Queue.LATER, Span.under(channel, _LATER))]
    for queue in (Queue.FRESH, Queue.BULK):
        start, stop = Span.prefix(f"{channel}|{queue:d}|")
        spans += [(queue, Span(start, start + ahead)), (queue, Span(start + ahead, stop))]
    keys: list[str] = []
    later: list[int] = []
    for queue, span in spans:
        for entry in await db.entries(WAITING_DELIVERIES, span, limit=limit):
            _, _, text, notification = entry.split("|")
            at = from_sortable(text)
            if queue is not Queue.LATER:
                at = digest_due(preferences, at, now)
            elif is_due(at, now):
                at = now
            if at > now:
                later.append(at)
                break
            keys.append(delivery_key(channel, notification))
        if queue is Queue.LATER and (keys or later):
            break
    return Due(keys[:limit], bool(keys), min(later, default=None))
