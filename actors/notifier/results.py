"""Stores what came of attempts, with all that follows: retries, fallbacks and dead channels.

After a doubtful commit the same results are stored again, so each step is harmless to repeat.
"""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from actors.core.notices import tell
from actors.core.turn import Turn
from lowtide.alerts.notification import Notice
from lowtide.delivery.channel_health import ChannelHealth, after_refusal, current
from lowtide.delivery.channels import Channel, describe, kind_of
from lowtide.delivery.delivery_state import (
    Delivery,
    Progress,
    Queue,
    Refusal,
    failed,
    refused,
    tried_for,
)
from lowtide.settings.channels import Channels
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
        if health and health is not old:
            self._healths[channel.id] = health
            self._turn.put(CHANNEL_HEALTH, health)
            if health.dead:
                await self._tell_owner(channel, health)
        delivery = refused(delivery, at, refusal, settings.give_up_after)
        failing_for = max(tried_for(delivery), health.failing_for if health else 0)
        overdue = failing_for >= settings.fallback_after and await self._successor(channel)
        if overdue or (health and health.dead):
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

    async def _tell_owner(self, channel: Channel, health: ChannelHealth) -> None:
        name = f"{kind_of(channel.target)} channel ({channel.label or describe(channel.target)})"
        notice = Notice(
            f"Your {name} was disabled",
            f"Your {name} was disabled because {health.problem}. Your inbox still gets every"
            " notification. When it is mended, turn it on again under Settings, Notifications.",
        )
        await tell(self._turn, channel.user, f"dead {channel.id} {channel.revival}", notice)
