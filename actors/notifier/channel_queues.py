"""Sends the loaded deliveries. Each channel has its own queue, so none delays another.

A channel starts with one request at a time and is allowed more as they succeed.
"""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from actors.core.metrics import count_delay
from actors.core.owner import Owner
from actors.notifier.pending import PendingDelivery
from actors.notifier.results import Result
from actors.notifier.sending import attempt
from lowtide.delivery.channels import Apprise, Channel, Email, Ntfy
from lowtide.delivery.delivery_state import Fault, Queue, Refusal, is_due, retry_wait, sent
from lowtide.delivery.hours import Preferences, quiet_until
from lowtide.times import MINUTE

_SENDERS_MAX = 32  # for one channel
_FAILURES_BEFORE_PAUSE = 5
# All users' emails share one mail server, and Apprise takes threads that SQLite needs too.
_SHARED_SENDERS: dict[type, int] = {Email: 4, Apprise: 1}


@dataclass(slots=True)
class ChannelQueue:
    channel: Channel | None = None  # as last read; None if it was deleted
    messages: deque[list[PendingDelivery]] = field(default_factory=deque)  # several in a digest
    held: set[str] = field(default_factory=set)  # deliveries' keys, until their results commit
    quiet: Preferences | None = None  # if it keeps quiet hours
    senders: int = 0
    successes: int = 0  # in a row
    failures: int = 0  # in a row
    sent_lately: int = 0  # since it was last given deliveries
    paused_until: int = 0
    more: bool = False  # more may be due, so check again after the next commit

    def was_quiet_at(self, time: int) -> bool:
        """A wait that the user asked for is no delay."""
        return self.quiet is not None and quiet_until(self.quiet, time) > time

    def free_at(self, now: int) -> int:
        return now if is_due(self.paused_until, now) else self.paused_until


class Senders:
    def __init__(self, owner: Owner[Any], group: asyncio.TaskGroup) -> None:
        self._context, self._wakeup, self._counts = owner.context, owner.wakeup, owner.counts
        self._group = group
        # Kept until they are committed, so that a failed commit repeats nothing.
        self.results: list[Result] = []
        self.put_back: list[PendingDelivery] = []
        self._shared_slots = {
            (kind, fresh): asyncio.Semaphore(count)
            for kind, count in _SHARED_SENDERS.items()
            for fresh in (True, False)
        }

    def give(self, queue: ChannelQueue, channel: Channel, pending: list[PendingDelivery]) -> None:
        if channel.digest or isinstance(channel.target, Ntfy):
            queue.messages.append(pending)
        else:
            fresh = [[each] for each in pending if each.delivery.queue is Queue.FRESH]
            if fresh:
                # Behind the fresh ones that are already waiting, and before all others.
                place = next(
                    (n for n, message in enumerate(queue.messages) if not _is_fresh(message)),
                    len(queue.messages),
                )
                queue.messages.rotate(-place)
                queue.messages.extendleft(reversed(fresh))
                queue.messages.rotate(place)
            queue.messages.extend([x] for x in pending if x.delivery.queue is not Queue.FRESH)
        self._add_sender(queue, channel)

    def empty(self, queue: ChannelQueue) -> None:
        """Put back the deliveries that are not being sent yet."""
        while queue.messages:
            self.put_back += queue.messages.pop()

    def finish(self, result: Result, *, commit_now: bool) -> None:
        if commit_now and not self.results:
            self._wakeup.set()
        self.results.append(result)

    def _add_sender(self, queue: ChannelQueue, channel: Channel) -> None:
        if queue.messages and queue.senders < min(1 + queue.successes // 4, _SENDERS_MAX):
            queue.senders += 1
            self._group.create_task(self._send_all(queue, channel))

    async def _send_all(self, queue: ChannelQueue, channel: Channel) -> None:
        kind = type(channel.target)
        while queue.messages:
            if kind not in _SHARED_SENDERS:
                await self._send(queue, queue.channel or channel)
                self._add_sender(queue, channel)
                continue
            # Messages stay queued during this wait, so that a stop can take them back.
            async with self._shared_slots[kind, _is_fresh(queue.messages[0])]:
                if queue.messages:
                    await self._send(queue, queue.channel or channel)
        queue.senders -= 1

    async def _send(self, queue: ChannelQueue, channel: Channel) -> None:
        pending = queue.messages.popleft()
        contents = [(each.notification, each.since) for each in pending]
        digest = channel.digest or len(pending) > 1
        refusal = await attempt(self._context, channel, contents, digest=digest)
        now = self._context.clock.now()
        if refusal is not None:
            self._note_failure(queue, refusal, now)
        else:
            queue.successes, queue.failures = queue.successes + 1, 0
            queue.sent_lately += 1
        for each in pending:
            delivery = each.delivery if refusal else sent(each.delivery, now)
            self.finish(Result(delivery, channel, now, refusal), commit_now=not queue.messages)
        seen_at = getattr(pending[0].notification.about, "seen_at", None)
        if refusal is None and seen_at and not (channel.digest or queue.was_quiet_at(seen_at)):
            count_delay(self._counts, max(now - seen_at, 0))

    def _note_failure(self, queue: ChannelQueue, refusal: Refusal, now: int) -> None:
        queue.successes = 0
        queue.failures += refusal.fault is not Fault.MESSAGE
        # They may have waited long behind this one; they are checked again when reloaded.
        self.empty(queue)
        pause = refusal.asked_wait(now)
        if queue.failures >= _FAILURES_BEFORE_PAUSE:
            rounds = (queue.failures - _FAILURES_BEFORE_PAUSE) // _SENDERS_MAX
            pause = max(pause, min(retry_wait(rounds), MINUTE))
        if pause:
            queue.paused_until = max(now + pause, queue.free_at(now))


def _is_fresh(message: list[PendingDelivery]) -> bool:
    return message[0].delivery.queue is Queue.FRESH
