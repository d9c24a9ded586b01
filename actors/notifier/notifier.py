"""The notifier's loop: notifications in, and the state of each delivery out."""

import asyncio
import secrets
from collections.abc import Iterable
from functools import partial

from actors.core.context import Context
from actors.core.messages import Deliver, NotifierMessage, ToNotifier
from actors.core.owner import Owner
from actors.core.turn import Turn
from actors.notifier.protocol import Reconsider, Tested
from actors.notifier.results import Result, ResultRecorder
from actors.notifier.scheduler import DeliveryScheduler
from actors.notifier.sending import attempt
from lowtide.alerts.notification import Notice, Notification
from lowtide.delivery import Delivery, Queue
from lowtide.delivery.channel_health import OFF
from lowtide.delivery.channels import Channel, first_in_line
from lowtide.delivery.delivery_state import Refusal, failed
from lowtide.times import DAY, MINUTE, SECOND
from storage.ports import Span
from storage.queries import keys_by_time
from storage.tables.accounts import channels_by_user
from storage.tables.alerts import PARKED
from storage.tables.deliveries import CHANNEL_HEALTH, DELIVERIES, ENDED_DELIVERIES

KEEP_ENDED_FOR = 30 * DAY

_YIELD_FOR = 12 * SECOND
_YIELD_AGAIN_AFTER = MINUTE
_PRUNE_EVERY = 10 * MINUTE
_PRUNES_PER_TURN = 1000
_RESULTS_PER_TURN = 5000
_CLOCK_STEP = SECOND
_TEST = Notice("A test from Lowtide", "This channel works. Your notifications will arrive here.")


class Record(ToNotifier, frozen=True):
    """A chore: store what came of the oldest attempts."""

    count: int


class Prune(ToNotifier, frozen=True):
    """A chore: forget deliveries that ended long ago."""

    keys: list[str]


Work = NotifierMessage | Reconsider | Tested | Record | Prune


class Notifier(Owner[Work]):
    accepts = NotifierMessage | Reconsider | Tested

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._senders = asyncio.TaskGroup()
        self._scheduler = DeliveryScheduler(self, self._senders)
        self._pruned_at = 0
        self._yields_until = 0
        self._latest = 0  # the clock's highest reading, to notice when it steps back

    async def run(self) -> None:
        async with self._senders:
            await super().run()

    def settled(self) -> bool:
        return self._scheduler.idle

    async def reload(self) -> None:
        await self._scheduler.reload()

    async def chores(self, now: int) -> list[Work]:
        chores: list[Work] = []
        if self._scheduler.results:
            chores.append(Record(self.name, min(len(self._scheduler.results), _RESULTS_PER_TURN)))
        if abs(now - self._pruned_at) > _PRUNE_EVERY:
            ended, keys = Span.until(now - KEEP_ENDED_FOR - 1), self.context.roster.keys(self.name)
            old = await keys_by_time(
                self.context.db, ENDED_DELIVERIES, ended, keys=keys, limit=_PRUNES_PER_TURN
            )
            if old:
                chores.append(Prune(self.name, old))
            else:
                self._pruned_at = now
        return chores

    async def apply(self, turn: Turn, messages: list[Work]) -> None:
        users = dict.fromkeys(
            m.subject for m in messages if isinstance(m, Deliver | Reconsider | Tested)
        )
        own = await channels_by_user(turn.db, users)
        looks: dict[tuple[str, bool], None] = {}  # a channel, and whether it has something fresh
        recorder = ResultRecorder(turn, self.context.settings.channels)
        unsent: list[Result] = []
        for message in messages:
            match message:
                case Deliver():
                    queue = Queue.BULK if message.bulk else Queue.FRESH
                    for channel in _addressed(message, own[message.subject]):
                        made = Delivery(message.notification, channel.id, turn.now, turn.now, queue)
                        turn.put(DELIVERIES, made)
                        looks[channel.id, not message.bulk] = None
                        if channel.off:
                            unsent.append(Result(failed(made, turn.now, OFF), channel, turn.now))
                case Tested():
                    for channel in own[message.subject]:
                        if channel.id == message.channel:
                            await recorder.record_test(channel, message.refusal)
                            turn.then(partial(self._scheduler.end_pause, channel.id))
                            looks[channel.id, True] = None
                case Reconsider():
                    looks |= {(channel.id, True): None for channel in own[message.subject]}
                    if message.deleted:
                        turn.delete(CHANNEL_HEALTH, message.deleted)
                        looks[message.deleted, False] = None
                case Record():
                    await recorder.record(self._scheduler.results[: message.count])
                    turn.then(partial(self._scheduler.committed, message.count, turn.now))
                case Prune():
                    for key in message.keys:
                        turn.delete(DELIVERIES, key)
        if unsent:
            await recorder.record(unsent)
        looks |= {(d.channel, d.queue is Queue.FRESH): None for d in recorder.passed}
        turn.then(partial(self._look_at, looks, turn.now))
        if any(isinstance(message, Deliver) and message.bulk for message in messages):
            turn.then(partial(self._bulk_came, turn.now))

    def _bulk_came(self, now: int) -> None:
        if abs(now - self._yields_until) > _YIELD_AGAIN_AFTER:
            self._yields_until = now + _YIELD_FOR

    async def _yields(self, now: int) -> bool:
        """Bulk deliveries wait while a matcher fires a large drop, so inboxes fill sooner."""
        if not 0 < self._yields_until - now <= _YIELD_FOR:
            return False
        return bool(await self.context.db.entries(PARKED, Span(), limit=1))

    def _look_at(self, looks: Iterable[tuple[str, bool]], now: int) -> None:
        for channel, fresh in looks:
            self._scheduler.look_at(channel, now, fresh=fresh)

    async def after_turn(self) -> float:
        if self.stopping:
            self._scheduler.unload()
            return self.tick_s
        now = self.context.clock.now()
        if now < self._latest - _CLOCK_STEP:
            await self._scheduler.reload()  # the times on its agendas now lie too far ahead
            self._latest = now = self.context.clock.now()
        self._latest = max(self._latest, now)
        self.inbox.leaves_bulk = await self._yields(now)
        await self._scheduler.dispatch(now)
        wait_s = (self._scheduler.next_look() - now) / SECOND
        idle = self._scheduler.idle and not self.inbox.leaves_bulk
        return wait_s if idle or wait_s <= 0 else min(wait_s, self.tick_s)

    async def send_test(self, channel: Channel) -> Refusal | None:
        """One attempt, at once. The caller hands the result back as `Tested`."""
        id, now = f"{channel.id}-test-{secrets.token_hex(4)}", self.context.clock.now()
        test = Notification(id, channel.user, now, _TEST)
        return await attempt(self.context, channel, [(test, None)], digest=False)


def _addressed(message: Deliver, own: list[Channel]) -> list[Channel]:
    if message.about:
        return [channel for channel in own if channel.id != message.about]
    if named := [channel for channel in own if channel.id in message.channels]:
        return named
    # An alert whose channels have all been deleted must not fall silent.
    first = set(first_in_line(own))
    return [channel for channel in own if channel.id in first]
