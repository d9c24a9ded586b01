"""Decides which channels to look at, and which of their deliveries to take in hand.

A channel is given only as many letters as it can send in a moment, so that a deletion still
cancels what is unsent. Channels with something fresh have their own agenda and their own room,
so a drop that reaches very many users holds up nobody else.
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
from lowtide.delivery.channels import Channel
from lowtide.delivery.delivery_state import Delivery, Queue, cancelled, failed
from lowtide.delivery.hours import Preferences, quiet_until
from storage.tables.accounts import CHANNELS, PREFERENCES
from storage.tables.deliveries import (
    CHANNEL_HEALTH,
    DELIVERIES,
    due_in_digest,
    due_now,
    successor,
    waiting_channels,
)

_BUSY_MAX = 4000  # channels with letters in hand
_BUSY_MAX_UNLESS_FRESH = 2000
_CHANNELS_PER_ROUND = 500
_LETTERS_SHARED = 2000  # among the busy channels, each of which may still have the least
_LETTERS_LEAST, _LETTERS_MOST = 4, 1024


class DeliveryScheduler:
    def __init__(self, owner: Owner[Any], group: asyncio.TaskGroup) -> None:
        self._db, self._clock = owner.context.db, owner.context.clock
        self._settings = owner.context.settings.channels
        self._keys = owner.context.roster.keys(owner.name)
        self._senders = Senders(owner, group)
        self.results = self._senders.results
        self._fresh: Agenda[str] = Agenda()
        self._other: Agenda[str] = Agenda()
        self._outlets: dict[str, ChannelQueue] = {}
        self._busy: set[str] = set()

    @property
    def idle(self) -> bool:
        return not self._busy

    def next_look(self) -> float:
        """Infinite while all its hands are full."""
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
        for channel in self._outlets:
            self.look_at(channel, now, fresh=False)

    def committed(self, count: int, now: int) -> None:
        self._take_back()
        for result in self.results[:count]:
            delivery = result.delivery
            outlet = self._outlets[delivery.channel]
            outlet.more |= result.refusal is not None
            if outlet.more:
                self.look_at(delivery.channel, now, fresh=delivery.queue is Queue.FRESH)
            self._release(delivery)
        del self.results[:count]

    def put_down(self) -> None:
        """Give up the letters that are not on their way yet."""
        for outlet in self._outlets.values():
            self._senders.empty(outlet)
        self._take_back()

    async def dispatch(self, now: int) -> None:
        ids = self._fresh.take(now, min(_BUSY_MAX - len(self._busy), _CHANNELS_PER_ROUND))
        room = _BUSY_MAX_UNLESS_FRESH - len(self._busy) - len(ids)
        ids = list(dict.fromkeys(ids + self._other.take(now, min(room, _CHANNELS_PER_ROUND))))
        if not ids:
            return
        channels = await self._db.get(CHANNELS, ids)
        troubles = await self._db.get(CHANNEL_HEALTH, ids)
        preferences = await self._db.get(PREFERENCES, {c.user for c in channels.values()})
        share = _LETTERS_SHARED // len(self._busy.union(ids))
        keys: list[str] = []
        barred: dict[str, str] = {}  # why these channels' deliveries fail untried
        for id in ids:
            outlet = self._outlets.setdefault(id, ChannelQueue())
            channel, last = channels.get(id), outlet.channel
            if channel and last and channel.revival != last.revival:
                outlet.failures = outlet.paused_until = 0
            outlet.channel = channel
            if channel and (bar := await self._bar(channel, outlet, troubles.get(id), now)):
                barred[id] = bar
            if channel is None or id in barred:
                keys += await self._all(id, outlet, share)
            else:
                keys += await self._due(channel, outlet, preferences.get(channel.user), share, now)
        if keys:
            await self._take_in_hand(keys, barred, now)
        for id in ids:
            self._tidy(id)
        self._take_back()

    async def _bar(
        self, channel: Channel, outlet: ChannelQueue, trouble: ChannelHealth | None, now: int
    ) -> str | None:
        if reason := unusable(channel, trouble):
            outlet.failures = outlet.paused_until = 0
            return reason
        # A backlog does not queue up behind a paused channel's rare attempts to fall back.
        if (
            now < outlet.paused_until
            and (trouble := current(channel, trouble))
            and trouble.failing_for >= self._settings.fallback_after
            and await successor(self._db, channel)
        ):
            return trouble.problem
        return None

    async def _all(self, channel: str, outlet: ChannelQueue, share: int) -> list[str]:
        """Due or not, since they will not be sent."""
        self._senders.empty(outlet)
        limit = len(outlet.held) + max(share, _LETTERS_LEAST)
        due = await due_now(self._db, channel, limit, None)
        outlet.more = due.more
        return [key for key in due.keys if key not in outlet.held]

    async def _due(
        self,
        channel: Channel,
        outlet: ChannelQueue,
        chosen: Preferences | None,
        share: int,
        now: int,
    ) -> list[str]:
        start = outlet.free_at(now)
        if chosen and not channel.ignore_quiet_hours:
            start = quiet_until(chosen, start)
        if start > now:
            self._other.add(channel.id, start)
            return []
        if channel.digest and outlet.held:
            outlet.more = True
            return []
        if channel.digest:
            chosen, size = chosen or Preferences(channel.user), digest_size(channel.target)
            due = await due_in_digest(self._db, channel.id, size, now, chosen)
        else:
            wanted = max(min(4 * outlet.sent_lately, share, _LETTERS_MOST), _LETTERS_LEAST)
            outlet.sent_lately = 0
            limit = max(len(outlet.held) + max(wanted - len(outlet.parcels), 0), 1)
            due = await due_now(self._db, channel.id, limit, now)
        outlet.more = due.more
        if due.next_at is not None:
            self._other.add(channel.id, due.next_at)
        elif not due.keys:
            outlet.failures = 0  # nothing waits, so there is nothing to pause
        return [key for key in due.keys if key not in outlet.held]

    async def _take_in_hand(self, keys: list[str], barred: dict[str, str], now: int) -> None:
        found = await self._db.get(DELIVERIES, keys)
        post = await prepare(self._db, [found[key] for key in keys if key in found], now)
        by_channel: dict[str, list[PendingDelivery]] = defaultdict(list)
        for delivery in post.void:
            self._end(cancelled(delivery, now, "the alert was deleted"))
        for letter in post.letters:
            delivery = letter.delivery
            if self._outlets[delivery.channel].channel is None:
                self._end(cancelled(delivery, now, "the channel was deleted"))
            elif delivery.channel in barred:
                self._end(failed(delivery, now, barred[delivery.channel]))
            else:
                self._hold(delivery)
                by_channel[delivery.channel].append(letter)
        for id, letters in by_channel.items():
            outlet = self._outlets[id]
            assert outlet.channel
            self._senders.give(outlet, outlet.channel, letters)

    def _end(self, delivery: Delivery) -> None:
        outlet = self._hold(delivery)
        outlet.sent_lately += 1
        self._senders.finish(Result(delivery, outlet.channel, delivery.at), hurry=True)

    def _hold(self, delivery: Delivery) -> ChannelQueue:
        outlet = self._outlets[delivery.channel]
        outlet.held.add(DELIVERIES.key(delivery))
        self._busy.add(delivery.channel)
        return outlet

    def _take_back(self) -> None:
        while self._senders.put_back:
            delivery = self._senders.put_back.pop().delivery
            self._outlets[delivery.channel].more = True
            self.look_at(delivery.channel, self._clock.now(), fresh=False)
            self._release(delivery)

    def _release(self, delivery: Delivery) -> None:
        outlet = self._outlets[delivery.channel]
        outlet.held.discard(DELIVERIES.key(delivery))
        if not outlet.held:
            self._busy.discard(delivery.channel)
            if not outlet.more:
                self._tidy(delivery.channel)

    def _tidy(self, channel: str) -> None:
        """Only a channel that is busy, failing or paused is remembered."""
        outlet, now = self._outlets.get(channel), self._clock.now()
        if outlet is None or outlet.held:
            return
        if outlet.channel is None or not (outlet.failures or outlet.free_at(now) > now):
            del self._outlets[channel]
