"""The loop that every writing actor runs.

An owner starts by taking a new epoch. Then each turn reads some input, works out its effects, and
commits them together with the consumption of that input and a swap of the owner's epoch record.
So input is applied exactly once, and an old actor that lives on beside its replacement can write
nothing: its next swap fails, it finds a newer epoch, and it exits.
"""

import asyncio
import logging
from abc import abstractmethod
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from actors.core.actor import Actor, Health
from actors.core.chores import FailedChores
from actors.core.context import WAKE_SPACING_S, Context
from actors.core.inputs.inbox import Inbox, Intake
from actors.core.inputs.set_aside import replay
from actors.core.inputs.size import BYTES_MAX, MONGODB_BYTES_MAX, TooLarge, TurnSize
from actors.core.messages import hand_offs
from actors.core.roster import number_of, process_of, role_of
from actors.core.turn import Turn
from actors.core.waiting import Wakeup
from actors.rewinding.sweep import Sweep
from storage.ports import Commit, Conflict, Unavailable, sortable
from storage.queries import find
from storage.tables.owners import BULK, HAND_OFFS, OWNERS, SET_ASIDE, OwnerEpoch, SetAside

logger = logging.getLogger(__name__)

M = TypeVar("M")

_IDLE_TICK_S = 2.0
_RESPONSIVE_FOR_S = 4 * WAKE_SPACING_S
_TURN_SPACING_S = 0.005
_RETRY_S = 0.5
_RELOAD_WHILE_SWEEPING_S = 10


class Fenced(Exception):
    """Another actor has taken this one's place."""


class Owner(Actor, Generic[M]):
    accepts: ClassVar[Any]  # the union of message types that may be handed to it
    reads_log: ClassVar[bool] = False
    reads_shops: ClassVar[bool] = False  # it uses `context.shops`
    inherits_records: ClassVar[bool] = False  # in an earlier release, another owner wrote them
    tick_s: ClassVar[float] = 0.05  # between turns while work keeps coming

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self.epoch_record = OwnerEpoch(name, epoch=0, version=0)
        self.wakeup = Wakeup()
        self.log_behind = False
        partition = number_of(name) if self.reads_log else None
        self.turn_size = TurnSize(MONGODB_BYTES_MAX if context.settings.database else BYTES_MAX)
        self.inbox = Inbox(name, self.accepts, context.db, context.log, partition, self.turn_size)
        self._responsive_until_s = 0.0
        self._failed_chores = FailedChores()
        self._sweep = Sweep(name, context)
        self._reloaded_s = 0.0
        self._chores_wait = False
        self._replays = number_of(name) == 0  # once at its start, for its whole role

    async def reload(self) -> None:
        """Rebuild what is held in memory: at the start, and after a failed or doubtful commit."""

    async def chores(self, now: int) -> list[M]:
        """Work that nobody handed over, such as timers. It is applied before the input."""
        return []

    async def update_replayed(self, turn: Turn, message: M) -> M | None:
        """What to apply for a message that was set aside, given all that has come since."""
        return message

    @abstractmethod
    async def apply(self, turn: Turn, messages: list[M]) -> None:
        """Stage the effects. It may be run again, so memory changes only through `turn.then`."""

    def will_commit(self, commit: Commit) -> None:
        """Sees every commit first, so also one that it will never know to have happened."""

    async def after_turn(self) -> float:
        """Returns the longest that the loop may now sleep, in seconds."""
        return _IDLE_TICK_S

    def settled(self) -> bool:
        """Whether stopping now would repeat nothing."""
        return True

    async def health(self) -> Health:
        return replace(await super().health(), failing_chores=self._failed_chores.reasons)

    async def wake(self) -> None:
        self._stay_responsive()
        self.wakeup.set()

    async def stop(self) -> None:
        await super().stop()
        self.wakeup.set()

    async def run(self) -> None:
        loaded = False
        while not (self.stopping and self.settled()):
            try:
                if not loaded:
                    await self._resume()
                    loaded = True
                more = await self._turn()
                sleep_s = await self.after_turn()
            except Conflict:
                loaded = False
                await asyncio.sleep(_TURN_SPACING_S)
            except Unavailable as error:
                loaded = False
                if self.problem != str(error):
                    logger.warning("%s is waiting for storage: %s", self.name, error)
                self.beat(str(error))
                await asyncio.sleep(_RETRY_S)
            else:
                self.beat(self._sweep.problem)
                await self._rest(0 if more else max(sleep_s, self._chores_wait * self.tick_s))

    async def drain(self) -> bool:
        """Instead of `run`, for a tool that has the stores to itself. True if there was work."""
        if not self.epoch_record.epoch:
            await self._resume()
        first = last = self.epoch_record.version
        while await self._turn() or self.epoch_record.version != last:
            last = self.epoch_record.version
        return self.epoch_record.version != first

    async def _resume(self) -> None:
        await self._hold_epoch()
        self.inbox.start_over()
        await self.reload()
        if self._replays:
            await replay(self.context.db, self.context.roster, role_of(self.name))
            self._replays = False

    async def _hold_epoch(self) -> None:
        stored = await find(self.context.db, OWNERS, self.name)
        if self.epoch_record.epoch:
            if stored is None or stored.epoch != self.epoch_record.epoch:
                raise Fenced(self.name)
            # A doubtful commit may still be on its way. It must not land after the reload.
            taken = replace(stored, version=stored.version + 1)
        elif stored is None:
            latest = None if self.inherits_records else 0
            taken = OwnerEpoch(self.name, epoch=1, version=1, latest=latest)
        else:
            taken = replace(stored, epoch=stored.epoch + 1, version=stored.version + 1)
        version = stored.version if stored else None
        await self.context.db.commit(Commit().swap(OWNERS, self.name, version, taken))
        if not self.epoch_record.epoch:
            self._sweep.take_over(taken.latest)
        self.epoch_record = taken

    async def _turn(self) -> bool:
        if self.reads_shops:
            await self.context.shops.refresh(self.context.clock.monotonic_s())
        sweeping = await self._rewind()
        intake = await self.inbox.take(self.epoch_record.position)
        now = self.context.clock.now()
        due = await self.chores(now)
        chores = self._failed_chores.ready(due, self.context.clock.monotonic_s())
        self._chores_wait = len(chores) < len(due) and not (chores or intake.messages)
        if intake.replayed:
            intake.messages[:0] = await self._updated(intake, now)
        self.log_behind = intake.log_behind
        oldest = min((m.happened_at or now for m in intake.messages), default=now)
        self.lag_s = max(now - oldest, 0) / 1000
        if chores or intake.hand_offs or intake.position != self.epoch_record.position:
            try:
                await self._commit(await self._stage(chores, intake, now), intake)
            except Unavailable:
                self.turn_size.failed(len(intake.messages))
                raise
            except TooLarge as error:
                self.turn_size.shrink(error.fullness)
                await self._resume()
                return True
            self.turn_size.committed()
            self._stay_responsive()
        return intake.more or sweeping

    async def _rewind(self) -> bool:
        """Corrects a page of stored times if the clock has gone back. True if more remain."""
        sweep, clock = self._sweep, self.context.clock
        now = clock.now()
        if sweep.notice(now):
            logger.warning("%s: %s", self.name, sweep.problem)
        if not sweep.under_way:
            return False
        turn = Turn(self.context.db, now)
        over = await sweep.stage_page(turn)
        if over or turn.commit or turn.outbox:
            await self._commit(turn, Intake(self.epoch_record.position), rewound=over)
        else:
            turn.take_effect()
        if over or clock.monotonic_s() > self._reloaded_s + _RELOAD_WHILE_SWEEPING_S:
            self._reloaded_s = clock.monotonic_s()
            await self.reload()  # memory still holds the old times
        return not over

    async def _updated(self, intake: Intake, now: int) -> list[M]:
        turn, kept = Turn(self.context.db, now), []
        for message in intake.replayed:
            try:
                if (updated := await self.update_replayed(turn, message)) is not None:
                    kept.append(updated)
            except Unavailable:
                raise
            except Exception as error:
                intake.set_aside(message, repr(error))
        return kept

    async def _stage(self, chores: list[M], intake: Intake, now: int) -> Turn:
        """Leaves out what fails: a chore until its retry, and input until it is replayed."""
        work = chores + intake.messages
        faults: dict[int, str] = {}
        try:
            turn = await self._try(work, now)
        except (Unavailable, TooLarge):
            raise
        except Exception:
            logger.exception("%s is looking for the input at fault", self.name)
            faults = await self._find_faults(work, now)
            turn = await self._try([m for n, m in enumerate(work) if n not in faults], now)
        for n, reason in sorted(faults.items()):
            if n < len(chores):
                self._failed_chores.failed(work[n], reason, self.context.clock.monotonic_s())
            else:
                intake.set_aside(work[n], reason)
        self._failed_chores.done([chore for n, chore in enumerate(chores) if n not in faults])
        return turn

    async def _find_faults(self, work: list[M], now: int) -> dict[int, str]:
        """The reasons, by position: of those that fail alone, and then of those that clash."""
        faults = {n: why for n, m in enumerate(work) if (why := await self._fault([m], now))}
        rest = [n for n in range(len(work)) if n not in faults]
        while rest and (reason := await self._fault([work[n] for n in rest], now)):
            good, bad = 0, len(rest)  # the lengths of a prefix that passes, and of one that fails
            while bad - good > 1:
                middle = (good + bad) // 2
                if why := await self._fault([work[n] for n in rest[:middle]], now):
                    bad, reason = middle, why
                else:
                    good = middle
            faults[rest.pop(good)] = reason
        return faults

    async def _fault(self, work: list[M], now: int) -> str | None:
        try:
            await self._try(work, now)
        except (Unavailable, TooLarge):
            raise
        except Exception as error:
            return repr(error)
        return None

    async def _try(self, messages: list[M], now: int) -> Turn:
        turn = Turn(self.context.db, now, self.turn_size.share)
        await self.apply(turn, messages)
        # A record that could not be stored must fail here, where its cause can still be found.
        writes, swaps = turn.commit.writes.values(), [swap.record for swap in turn.commit.swaps]
        encoded = msgspec.msgpack.encode([*writes, swaps, turn.outbox, turn.bulk_outbox])
        self.turn_size.check(sum(map(len, writes)) + len(swaps), len(encoded))
        return turn

    async def _commit(self, turn: Turn, intake: Intake, *, rewound: bool = False) -> None:
        commit, version = turn.commit, self.epoch_record.version + 1
        for key in intake.hand_offs:
            commit.delete(HAND_OFFS, key)
        for n, (text, reason) in enumerate(intake.garbled):
            logger.error("%s set aside a record: %s", self.name, reason)
            id = f"{sortable(turn.now)}-{self.name}-{version}-{n:06d}"
            commit.put(SET_ASIDE, SetAside(id, self.name, turn.now, reason, text))
        outboxes = {self.name: turn.outbox, BULK + self.name: turn.bulk_outbox}
        posted = [
            hand_off
            for sender, outbox in outboxes.items()
            for hand_off in hand_offs(outbox, self.context.roster, sender, sortable(version))
        ]
        for hand_off in (*posted, *intake.pieces):
            commit.put(HAND_OFFS, hand_off)

        latest = turn.now if rewound else self.epoch_record.latest
        latest = None if latest is None else max(latest, turn.now)
        epoch_record = OwnerEpoch(
            self.name, self.epoch_record.epoch, version, intake.position, latest
        )
        self.will_commit(commit)
        await self.context.db.commit(
            commit.swap(OWNERS, self.name, self.epoch_record.version, epoch_record)
        )
        self.epoch_record = epoch_record

        self.counts.update(turn.counts)
        turn.take_effect()
        for hand_off in posted:
            if hand_off.receiver != self.name:
                self.context.peers.wake(process_of(hand_off.receiver))

    def _stay_responsive(self) -> None:
        self._responsive_until_s = self.context.clock.monotonic_s() + _RESPONSIVE_FOR_S

    async def _rest(self, longest_s: float) -> None:
        if longest_s <= 0:
            await asyncio.sleep(0)
            return
        monotonic_s = self.context.clock.monotonic_s
        earliest_s = monotonic_s() + _TURN_SPACING_S
        responsive = self.stopping or earliest_s < self._responsive_until_s
        tick_s = self.tick_s if responsive else _IDLE_TICK_S
        await self.wakeup.wait(_TURN_SPACING_S + min(longest_s, tick_s))
        if (early_s := earliest_s - monotonic_s()) > 0:
            await asyncio.sleep(early_s)
            self.wakeup.clear()  # the coming turn sees all that was announced meanwhile
