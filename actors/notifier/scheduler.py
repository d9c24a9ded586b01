"""Decides which channels to look at, and which of their deliveries to load.

A channel is given only as many deliveries as it can send in a moment, so that a deletion still
cancels what is unsent. Channels with something fresh have their own agenda and reserved send
slots, so a drop that reaches very many users holds up nobody else.
"""

import asyncio
from collections import defaultdict
from typing import Any

from actors.core.owner import Owner
from actors.core.waiting import Agenda
from actors.notifier.channel_queues import ChannelQueue, Senders
from actors.notifier.pending import PendingDelivery, prepare
from actors.notifier.results import Result
from actors.notifier.sending import digest_size
from lowtide.delivery.channel_health import ChannelHealth, current, unusable
from lowtide.delivery.channels import Channel, Ntfy, Target
from lowtide.delivery.delivery_state import Delivery, Queue, cancelled, failed
from lowtide.delivery.hours import Preferences, quiet_until
from lowtide.scheduling.allowance import Allowance
from lowtide.times import SECOND
from storage.tables.accounts import CHANNELS, PREFERENCES
from storage.tables.deliveries import (
    CHANNEL_HEALTH,
    DELIVERIES,
    Due,
    DueQuery,
    due_deliveries,
    successor,
    waiting_channels,
)

_BUSY_MAX = 4000  # send slots: channels that have deliveries loaded
_BUSY_MAX_UNLESS_FRESH = 2000
_CHANNELS_PER_ROUND = 500
_LOADED_IN_ALL = 2000  # deliveries, shared among the busy channels
_LOADED_MIN, _LOADED_MAX = 4, 1024  # for one channel, whatever its share
# ntfy allows 60 requests at once and then one in 5 s, and never says how long to wait.
_NTFY_BURST, _NTFY_EVERY = 50, 5 * SECOND
_FOLDED_MIN = 4  # this many notifications for one topic go as one message
_SERVERS_MAX = 10_000


class DeliveryScheduler:
    def __init__(self, owner: Owner[Any], group: asyncio.TaskGroup) -> None:
        self._db, self._clock = owner.context.db, owner.context.clock
        self._settings = owner.context.settings.channels
        self._keys = owner.context.roster.keys(owner.name)
        self._senders = Senders(owner, group)
        self.results = self._senders.results
        self._fresh: Agenda[str] = Agenda()
        self._other: Agenda[str] = Agenda()
        self._queues: dict[str, ChannelQueue] = {}
        self._busy: set[str] = set()
        self._allowances: dict[str, Allowance] = {}  # by ntfy server
        self._notifiers = owner.context.settings.actors.notifiers

    @property
    def idle(self) -> bool:
        return not self._busy

    def next_look(self) -> float:
        """Infinite while every send slot is busy."""
        fresh = self._fresh.first() if len(self._busy) < _BUSY_MAX else float("inf")
        room = len(self._busy) < _BUSY_MAX_UNLESS_FRESH
        return min(fresh, self._other.first()) if room else fresh

    def look_at(self, channel: str, now: int, *, fresh: bool) -> None:
        # In the order of asking, so that channels take turns.
        (self._fresh if fresh else self._other).add(channel, now)

    async def reload(self) -> None:
        now = self._clock.now()
        async for channel, fresh in waiting_channels(self._db, self._keys):
            self.look_at(channel, now, fresh=fresh)
        for channel in self._queues:
            self.look_at(channel, now, fresh=False)

    def end_pause(self, channel: str) -> None:
        if queue := self._queues.get(channel):
            queue.failures = queue.paused_until = 0

    def committed(self, count: int, now: int) -> None:
        self._take_back()
        for result in self.results[:count]:
            delivery = result.delivery
            queue = self._queues[delivery.channel]
            queue.more |= result.refusal is not None
            if queue.more:
                self.look_at(delivery.channel, now, fresh=delivery.queue is Queue.FRESH)
            self._release(delivery)
        del self.results[:count]

    def unload(self) -> None:
        """Forget the deliveries that are not being sent yet; they stay in the database."""
        for queue in self._queues.values():
            self._senders.empty(queue)
        self._take_back()

    async def dispatch(self, now: int) -> None:
        ids = self._fresh.take(now, min(_BUSY_MAX - len(self._busy), _CHANNELS_PER_ROUND))
        room = _BUSY_MAX_UNLESS_FRESH - len(self._busy) - len(ids)
        ids = list(dict.fromkeys(ids + self._other.take(now, min(room, _CHANNELS_PER_ROUND))))
        if not ids:
            return
        channels = await self._db.get(CHANNELS, ids)
        healths = await self._db.get(CHANNEL_HEALTH, ids)
        preferences = await self._db.get(PREFERENCES, {c.user for c in channels.values()})
        share = _LOADED_IN_ALL // len(self._busy.union(ids))
        queries: list[DueQuery] = []
        unusable_because: dict[str, str] = {}  # why these channels' deliveries fail untried
        for id in ids:
            queue = self._queues.setdefault(id, ChannelQueue())
            channel, last = channels.get(id), queue.channel
            if channel and last and channel.revival != last.revival:
                queue.failures = queue.paused_until = 0
            queue.channel = channel
            if (
                channel
                and channel.off
                and (channel.digest or not await successor(self._db, channel))
            ):
                self._senders.empty(queue)  # what waited goes out when it is on again
                continue
            if channel and (
                reason := await self._why_unusable(channel, queue, healths.get(id), now)
            ):
                unusable_because[id] = reason
            if channel is None or id in unusable_because:
                queries.append(self._all_waiting(id, queue, share))
            elif query := self._wanted(channel, queue, preferences.get(channel.user), share, now):
                queries.append(query)
        if keys := await self._due(queries, now):
            await self._load(keys, unusable_because, now)
        for id in ids:
            self._forget_if_idle(id)
        self._take_back()

    async def _why_unusable(
        self, channel: Channel, queue: ChannelQueue, health: ChannelHealth | None, now: int
    ) -> str | None:
        if reason := unusable(channel, health):
            queue.failures = queue.paused_until = 0
            return reason
        # A paused channel is rarely tried, so its backlog goes to the fallback without a try.
        if (
            now < queue.paused_until
            and (health := current(channel, health))
            and health.failing_for >= self._settings.fallback_after
            and await successor(self._db, channel)
        ):
            return health.problem
        return None

    def _all_waiting(self, channel: str, queue: ChannelQueue, share: int) -> DueQuery:
        """Due or not, since they will not be sent."""
        self._senders.empty(queue)
        return DueQuery(channel, len(queue.held) + max(share, _LOADED_MIN), everything=True)

    def _wanted(
        self,
        channel: Channel,
        queue: ChannelQueue,
        preferences: Preferences | None,
        share: int,
        now: int,
    ) -> DueQuery | None:
        start = queue.free_at(now)
        queue.quiet = None if channel.ignore_quiet_hours else preferences
        if queue.quiet:
            start = quiet_until(queue.quiet, start)
        if start > now:
            self._other.add(channel.id, start)
            return None
        if (channel.digest or isinstance(channel.target, Ntfy)) and queue.held:
            queue.more = True
            return None
        if channel.digest:
            chosen = preferences or Preferences(channel.user)
            return DueQuery(channel.id, digest_size(channel.target), digest=chosen)
        if isinstance(channel.target, Ntfy):
            return DueQuery(channel.id, digest_size(channel.target))
        wanted = max(min(4 * queue.sent_lately, share, _LOADED_MAX), _LOADED_MIN)
        queue.sent_lately = 0
        return DueQuery(channel.id, max(len(queue.held) + max(wanted - len(queue.messages), 0), 1))

    async def _due(self, queries: list[DueQuery], now: int) -> list[str]:
        keys = []
        for query, due in zip(queries, await due_deliveries(self._db, queries, now), strict=True):
            queue = self._queues[query.channel]
            if queue.channel and not query.everything:
                due = self._rationed(queue.channel, due, now)
            queue.more = due.more
            if due.next_at is not None:
                self._other.add(query.channel, due.next_at)
            elif not due.keys:
                queue.failures = 0  # nothing waits, so there is nothing to pause
            keys += [key for key in due.keys if key not in queue.held]
        return keys

    def _rationed(self, channel: Channel, due: Due, now: int) -> Due:
        folds = isinstance(channel.target, Ntfy) and not channel.digest
        if folds and 1 < len(due.keys) < _FOLDED_MIN:
            due = Due(due.keys[:1], True)
        if due.keys and not self._has_turn(channel.target, now):
            return Due([], False, now + _NTFY_EVERY)
        return due

    def _has_turn(self, target: Target, now: int) -> bool:
        """An ntfy server counts all of this server's requests together, whatever their topic."""
        if not isinstance(target, Ntfy):
            return True
        if len(self._allowances) > _SERVERS_MAX:
            self._allowances.clear()
        allowance = self._allowances.setdefault(target.server.lower(), Allowance())
        per_second = SECOND / _NTFY_EVERY / self._notifiers
        return allowance.take(now, per_second, max(_NTFY_BURST // self._notifiers, 1))

    async def _load(self, keys: list[str], unusable_because: dict[str, str], now: int) -> None:
        found = await self._db.get(DELIVERIES, keys)
        ready, orphans = await prepare(self._db, [found[key] for key in keys if key in found], now)
        by_channel: dict[str, list[PendingDelivery]] = defaultdict(list)
        for delivery in orphans:
            self._end(cancelled(delivery, now, "the alert was deleted"))
        for each in ready:
            delivery = each.delivery
            if self._queues[delivery.channel].channel is None:
                self._end(cancelled(delivery, now, "the channel was deleted"))
            elif delivery.channel in unusable_because:
                self._end(failed(delivery, now, unusable_because[delivery.channel]))
            else:
                self._hold(delivery)
                by_channel[delivery.channel].append(each)
        for id, pending in by_channel.items():
            queue = self._queues[id]
            assert queue.channel
            self._senders.give(queue, queue.channel, pending)

    def _end(self, delivery: Delivery) -> None:
        queue = self._hold(delivery)
        queue.sent_lately += 1
        self._senders.finish(Result(delivery, queue.channel, delivery.at), commit_now=True)

    def _hold(self, delivery: Delivery) -> ChannelQueue:
        queue = self._queues[delivery.channel]
        queue.held.add(DELIVERIES.key(delivery))
        self._busy.add(delivery.channel)
        return queue

    def _take_back(self) -> None:
        while self._senders.put_back:
            delivery = self._senders.put_back.pop().delivery
            self._queues[delivery.channel].more = True
            self.look_at(delivery.channel, self._clock.now(), fresh=False)
            self._release(delivery)

    def _release(self, delivery: Delivery) -> None:
        queue = self._queues[delivery.channel]
        queue.held.discard(DELIVERIES.key(delivery))
        if not queue.held:
            self._busy.discard(delivery.channel)
            if not queue.more:
                self._forget_if_idle(delivery.channel)

    def _forget_if_idle(self, channel: str) -> None:
        """Only a channel that is busy, failing or paused is remembered."""
        queue, now = self._queues.get(channel), self._clock.now()
        if queue is None or queue.held:
            return
        if queue.channel is None or not (queue.failures or queue.free_at(now) > now):
            del self._queues[channel]
