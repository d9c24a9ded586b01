"""Stores what came of attempts, with all that follows: retries, fallbacks and dead channels.

After a doubtful commit the same results are stored again, so each step is harmless to repeat.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from actors.core.notices import tell, tell_admins
from actors.core.turn import Turn
from lowtide.alerts.notification import Notice
from lowtide.delivery.channel_health import ChannelHealth, after_refusal, current
from lowtide.delivery.channels import Channel, describe, kind_of
from lowtide.delivery.delivery_state import (
    Delivery,
    Fault,
    Progress,
    Queue,
    Refusal,
    failed,
    refused,
    tried_for,
)
from lowtide.settings.channels import Channels
from lowtide.times import DAY
from storage.tables.deliveries import CHANNEL_HEALTH, DELIVERIES, delivery_key, successor


class Result(NamedTuple):
    delivery: Delivery  # as it was before the attempt, if that was refused
    channel: Channel | None  # None only if the delivery was cancelled
    at: int
    refusal: Refusal | None = None


class ResultRecorder:
    def __init__(self, turn: Turn, settings: Channels) -> None:
        self._turn, self._settings = turn, settings
        self._successors: dict[str, Channel | None] = {}
        self._healths: dict[str, ChannelHealth] = {}
        self.passed: list[Delivery] = []  # the new deliveries to fallbacks

    async def record(self, results: Sequence[Result]) -> None:
        turn = self._turn
        self._healths = await turn.db.get(CHANNEL_HEALTH, {r.delivery.channel for r in results})
        for delivery, channel, at, refusal in results:
            if channel and refusal:
                delivery = await self._refused(delivery, channel, at, refusal)
            if delivery.progress is Progress.SENT:
                if delivery.channel in self._healths and channel:
                    self._recovered(channel)
            elif delivery.progress is Progress.FAILED and channel:
                delivery = await self._pass_on(delivery, channel)
            turn.put(DELIVERIES, delivery)
            turn.counts["deliveries", delivery.progress] += 1

    async def record_test(self, channel: Channel, refusal: Refusal | None) -> None:
        """Its owner sees the result, so a success also brings back a disabled channel."""
        turn, limit = self._turn, self._settings.give_up_after
        if refusal is None:
            turn.delete(CHANNEL_HEALTH, channel.id)
        else:
            old = await turn.get(CHANNEL_HEALTH, channel.id)
            turn.put(CHANNEL_HEALTH, after_refusal(channel, old, refusal, turn.now, limit))

    def _recovered(self, channel: Channel) -> None:
        # Its owner has been told that a dead one is disabled, so a late success does not undo it.
        health = current(channel, self._healths[channel.id])
        if health is None or not health.dead:
            del self._healths[channel.id]
            self._turn.delete(CHANNEL_HEALTH, channel.id)

    async def _refused(
        self, delivery: Delivery, channel: Channel, at: int, refusal: Refusal
    ) -> Delivery:
        settings, old = self._settings, self._healths.get(channel.id)
        health = after_refusal(channel, old, refusal, at, settings.give_up_after)
        is_lasting = health.failing_for >= settings.fallback_after
        if health.dead or (not health.told and (is_lasting or refusal.fault is Fault.MESSAGE)):
            health = replace(health, told=True)
            await self._tell_owner(channel, health, refusal)
        self._healths[channel.id] = health
        self._turn.put(CHANNEL_HEALTH, health)
        delivery = refused(delivery, at, refusal, settings.give_up_after)
        failing_for = max(tried_for(delivery), health.failing_for)
        overdue = failing_for >= settings.fallback_after and await self._successor(channel)
        if overdue or health.dead:
            return failed(delivery, at, refusal.problem)
        return delivery

    async def _successor(self, channel: Channel) -> Channel | None:
        if channel.id not in self._successors:
            self._successors[channel.id] = await successor(self._turn.db, channel)
        return self._successors[channel.id]

    async def _pass_on(self, delivery: Delivery, channel: Channel) -> Delivery:
        turn, id = self._turn, delivery.notification
        if (next := await self._successor(channel)) is None:
            return delivery
        if await turn.get(DELIVERIES, delivery_key(next.id, id)) is None:
            queue = Queue.FRESH if delivery.queue is Queue.FRESH else Queue.BULK
            self.passed.append(Delivery(id, next.id, turn.now, turn.now, queue))
            turn.put(DELIVERIES, self.passed[-1])
        return replace(delivery, passed_to=next.id)

    async def _tell_owner(self, channel: Channel, health: ChannelHealth, refusal: Refusal) -> None:
        turn, kind = self._turn, kind_of(channel.target)
        name = f"Your {kind} channel ({channel.label or describe(channel.target)})"
        if health.dead:
            title, event = f"{name} was disabled", f"dead {channel.id} {channel.revival}"
            advice = "When it is mended, turn it on again under Settings, Notifications."
        else:
            # At most once a day, since a channel may refuse every other message.
            title, event = f"{name} is failing", f"failing {channel.id} {turn.now // DAY}"
            advice = "There you can see what did not arrive, and send it again."
        text = (
            f"{title} because {health.problem}. Your inbox still gets every notification. {advice}"
        )
        await tell(turn, channel.user, event, Notice(title, text), channel.id)
        if refusal.fault is Fault.OURS:
            text = f"This server cannot send by {kind}: {health.problem}. It keeps trying."
            notice = Notice(f"Sending by {kind} fails", text)
            await tell_admins(turn, f"cannot send {kind} {turn.now // DAY}", notice)
