"""Written by the notifier that owns the user's slot."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from lowtide.delivery import Delivery, Progress
from lowtide.delivery.channel_health import ChannelHealth, unusable
from lowtide.delivery.channels import Channel, fallbacks
from lowtide.delivery.delivery_state import Queue, is_due
from lowtide.delivery.hours import CLOCK_SLACK, Preferences, digest_due
from storage.ports import Reader, Span, Table, from_sortable, sortable
from storage.tables.accounts import channels_of

_PAGE = 500
_FRESH, _LATER = f"{Queue.FRESH:d}", f"{Queue.LATER:d}"


def _waiting(delivery: Delivery) -> str | None:
    if delivery.progress is not Progress.WAITING:
        return None
    return f"{delivery.channel}|{delivery.queue:d}|{sortable(delivery.at)}|{delivery.notification}"


def delivery_key(channel: str, notification: str) -> str:
    return f"{channel}|{notification}"


DELIVERIES = Table("deliveries", Delivery, lambda d: delivery_key(d.channel, d.notification))
WAITING_DELIVERIES = DELIVERIES.index("waiting", _waiting)
ENDED_DELIVERIES = DELIVERIES.time_index(
    "ended", lambda d: None if d.progress is Progress.WAITING else d.at
)
CHANNEL_HEALTH = Table("troubles", ChannelHealth, lambda t: t.channel)


async def successor(db: Reader, channel: Channel) -> Channel | None:
    """The first of a channel's fallbacks that can be sent to."""
    if channel.fallback is None:
        return None
    chain = list(fallbacks(channel, {c.id: c for c in await channels_of(db, channel.user)}))
    health = await db.get(CHANNEL_HEALTH, [each.id for each in chain])
    return next((each for each in chain if not unusable(each, health.get(each.id))), None)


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
        span = Span(Span.under(page[-1].partition("|")[0]).stop)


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
        start, stop = Span.under(channel, f"{queue:d}")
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
