"""Sends the letters that are in hand. Each channel has its own queue, so none delays another.

A channel starts with one request at a time and earns more by answering.
"""

import asyncio
from collections import deque
from typing import Any

from actors.core.metrics import count_delay
from actors.core.owner import Owner
from actors.notifier.pending import PendingDelivery
from actors.notifier.results import Result
from actors.notifier.sending import attempt
from lowtide.delivery.channels import Apprise, Channel, Email
from lowtide.delivery.delivery_state import Fault, Queue, Refusal, is_due, retry_wait, sent
from lowtide.times import MINUTE

_SENDERS_MAX = 32  # for one channel
_FAILURES_BEFORE_PAUSE = 5
# All users' emails share one mail server, and Apprise takes threads that SQLite needs too.
_SHARED_SENDERS: dict[type, int] = {Email: 4, Apprise: 1}


class ChannelQueue:
    __slots__ = (
        "channel",
        "failures",
        "held",
        "more",
        "parcels",
        "paused_until",
        "senders",
        "sent_lately",
        "successes",
    )

    def __init__(self) -> None:
        self.channel: Channel | None = None  # as last read; None if it was deleted
        self.parcels: deque[list[PendingDelivery]] = deque()  # each is one message
        self.held: set[str] = set()  # keys, from loading until the result is committed
        self.senders = 0
        self.successes = 0  # in a row
        self.failures = 0  # in a row
        self.sent_lately = 0  # since it was last given letters
        self.paused_until = 0
        self.more = False  # it needs another look when a result is committed

    def free_at(self, now: int) -> int:
        return now if is_due(self.paused_until, now) else self.paused_until


class Senders:
    def __init__(self, owner: Owner[Any], group: asyncio.TaskGroup) -> None:
        self._context, self._wakeup, self._counts = owner.context, owner.wakeup, owner.counts
        self._group = group
        # Kept until they are committed, so that a failed commit repeats nothing.
        self.results: list[Result] = []
        self.put_back: list[PendingDelivery] = []
        self._turnstiles = {
            (kind, fresh): asyncio.Semaphore(count)
            for kind, count in _SHARED_SENDERS.items()
            for fresh in (True, False)
        }

    def give(self, outlet: ChannelQueue, channel: Channel, letters: list[PendingDelivery]) -> None:
        if channel.digest:
            outlet.parcels.append(letters)
        else:
            fresh = [[letter] for letter in letters if letter.delivery.queue is Queue.FRESH]
            if fresh:
                # Behind the fresh ones that are already waiting, and before all others.
                place = next(
                    (n for n, parcel in enumerate(outlet.parcels) if not _is_fresh(parcel)),
                    len(outlet.parcels),
                )
                outlet.parcels.rotate(-place)
                outlet.parcels.extendleft(reversed(fresh))
                outlet.parcels.rotate(place)
            outlet.parcels.extend([x] for x in letters if x.delivery.queue is not Queue.FRESH)
        self._hire(outlet, channel)

    def empty(self, outlet: ChannelQueue) -> None:
        """Give up the letters that are not on their way yet."""
        while outlet.parcels:
            self.put_back += outlet.parcels.pop()

    def finish(self, result: Result, *, hurry: bool) -> None:
        if hurry and not self.results:
            self._wakeup.set()
        self.results.append(result)

    def _hire(self, outlet: ChannelQueue, channel: Channel) -> None:
        if outlet.parcels and outlet.senders < min(1 + outlet.successes // 4, _SENDERS_MAX):
            outlet.senders += 1
            self._group.create_task(self._send_all(outlet, channel))

    async def _send_all(self, outlet: ChannelQueue, channel: Channel) -> None:
        kind = type(channel.target)
        while outlet.parcels:
            if kind not in _SHARED_SENDERS:
                await self._send(outlet, outlet.channel or channel)
                self._hire(outlet, channel)
                continue
            # Letters stay in the outlet while it waits, so that a stop can take them back.
            async with self._turnstiles[kind, _is_fresh(outlet.parcels[0])]:
                if outlet.parcels:
                    await self._send(outlet, outlet.channel or channel)
        outlet.senders -= 1

    async def _send(self, outlet: ChannelQueue, channel: Channel) -> None:
        letters = outlet.parcels.popleft()
        contents = [(letter.notification, letter.since) for letter in letters]
        digest = channel.digest or len(letters) > 1
        refusal = await attempt(self._context, channel, contents, digest=digest)
        now = self._context.clock.now()
        if refusal is not None:
            self._note_failure(outlet, refusal, now)
        else:
            outlet.successes, outlet.failures = outlet.successes + 1, 0
            outlet.sent_lately += 1
        for letter in letters:
            delivery = letter.delivery if refusal else sent(letter.delivery, now)
            self.finish(Result(delivery, channel, now, refusal), hurry=not outlet.parcels)
        seen_at = getattr(letters[0].notification.about, "seen_at", None)
        if refusal is None and seen_at and not channel.digest:
            count_delay(self._counts, max(now - seen_at, 0))

    def _note_failure(self, outlet: ChannelQueue, refusal: Refusal, now: int) -> None:
        outlet.successes = 0
        outlet.failures += refusal.fault is not Fault.MESSAGE
        # They may have waited long behind this one; they are checked again when reloaded.
        self.empty(outlet)
        pause = refusal.asked_wait(now)
        if outlet.failures >= _FAILURES_BEFORE_PAUSE:
            rounds = (outlet.failures - _FAILURES_BEFORE_PAUSE) // _SENDERS_MAX
            pause = max(pause, min(retry_wait(rounds), MINUTE))
        if pause:
            outlet.paused_until = max(now + pause, outlet.free_at(now))


def _is_fresh(parcel: list[PendingDelivery]) -> bool:
    return parcel[0].delivery.queue is Queue.FRESH
