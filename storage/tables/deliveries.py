"""Written by the notifier that owns the user's slot."""

from collections.abc import AsyncIterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lowtide.delivery import Delivery, Progress
from lowtide.delivery.channel_health import ChannelHealth, unusable
from lowtide.delivery.channels import Channel, fallbacks
from lowtide.delivery.delivery_state import Queue, is_due
from lowtide.delivery.hours import CLOCK_SLACK, Preferences, digest_due
from storage.ports import Range, Reader, Span, Table, from_sortable, sortable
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
    line = list(fallbacks(channel, {c.id: c for c in await channels_of(db, channel.user)}))
    health = await db.get(CHANNEL_HEALTH, [each.id for each in line])
    return next((each for each in line if not unusable(each, health.get(each.id))), None)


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


class DueQuery(NamedTuple):
    channel: str
    limit: int
    everything: bool = False  # due or not
    digest: Preferences | None = None  # its owner's, if the channel sends digests


async def due_deliveries(db: Reader, queries: Sequence[DueQuery], now: int) -> list[Due]:
    """What is due at each channel, in one read."""
    ranges = [[Range(span, query.limit) for span in _spans(query, now)] for query in queries]
    found = iter(await db.entries_each(WAITING_DELIVERIES, [*chain.from_iterable(ranges)]))
    answers = []
    for query, own in zip(queries, ranges, strict=True):
        pages = list(islice(found, len(own)))
        answers.append(
            _due_in_digest(query, query.digest, pages, now)
            if query.digest
            else _due_now(query, pages[0], now)
        )
    return answers


def _spans(query: DueQuery, now: int) -> list[Span]:
    if query.digest is None:
        return [Span.under(query.channel)]
    ahead = sortable(now + CLOCK_SLACK + 1)
    spans = [Span.under(query.channel, _LATER)]
    for queue in (Queue.FRESH, Queue.BULK):
        start, stop = Span.under(query.channel, f"{queue:d}")
        spans += [Span(start, start + ahead), Span(start + ahead, stop)]
    return spans


def _due_now(query: DueQuery, entries: list[str], now: int) -> Due:
    keys: list[str] = []
    for entry in entries:
        _, queue, at, notification = entry.split("|")
        if queue == _LATER and not query.everything and not is_due(from_sortable(at), now):
            return Due(keys, False, from_sortable(at))
        keys.append(delivery_key(query.channel, notification))
    return Due(keys, len(entries) == query.limit)


def _due_in_digest(query: DueQuery, chosen: Preferences, pages: list[list[str]], now: int) -> Due:
    """Those that are to be tried again come first, so that a digest keeps its members and id."""
    keys: list[str] = []
    later: list[int] = []
    retries, *others = pages
    for page in [retries] if retries else others:
        for entry in page:
            _, queue, text, notification = entry.split("|")
            at = from_sortable(text)
            if queue != _LATER:
                at = digest_due(chosen, at, now)
            elif is_due(at, now):
                at = now
            if at > now:
                later.append(at)
                break
            keys.append(delivery_key(query.channel, notification))
    return Due(keys[: query.limit], bool(keys), min(later, default=None))
