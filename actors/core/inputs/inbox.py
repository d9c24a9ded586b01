"""Where an owner's input comes from: its hand-offs and, for a shard, its partition of the log."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from actors.core.inputs.size import TurnSize
from actors.core.routing import UNDECODABLE, separate
from storage.ports import Log, Position, Reader, Span
from storage.tables.owners import BULK, CARRIED_OVER, DIVIDED, HAND_OFFS, REPLAYED, HandOff

_BATCHES_PER_TURN = 64
_MESSAGES_PER_TURN = 2000


@dataclass
class Intake:
    """One turn's input, and what its commit must record to have consumed it."""

    position: Position | None
    messages: list[Any] = field(default_factory=list)
    replayed: list[Any] = field(default_factory=list)  # may have been overtaken meanwhile
    hand_offs: list[str] = field(default_factory=list)
    pieces: list[HandOff] = field(default_factory=list)  # of a batch, to be stored in its place
    garbled: list[tuple[str, str]] = field(default_factory=list)  # input and reason
    more: bool = False  # some was left for the next turn
    log_behind: bool = False

    def set_aside(self, message: object, reason: str) -> None:
        self.garbled.append((msgspec.json.encode([message]).decode(), reason))


class _Batch(NamedTuple):
    body: str | bytes
    # Where its pieces would wait.
    sender: str
    sequence: str


class Inbox:
    def __init__(
        self,
        owner: str,
        messages: Any,
        db: Reader,
        log: Log,
        partition: int | None,
        size: TurnSize | None = None,
    ) -> None:
        self._db, self._log, self._partition = db, log, partition
        self._owner, self._size = owner, size or TurnSize()
        self._all = self._rest = Span.under(owner)
        self._bulk = self._all.start + BULK
        self.leaves_bulk = False
        self._decode = msgspec.json.Decoder(list[messages]).decode

    def start_over(self) -> None:
        """After a turn that may not have been committed, whose input must come first again."""
        self._rest = self._all

    async def take(self, position: Position | None) -> Intake:
        intake = Intake(position)
        await self._take_hand_offs(intake)
        if self._partition is not None and not intake.log_behind:
            entries = await self._log.read(self._partition, position, _BATCHES_PER_TURN)
            batches = [_Batch(each.body, DIVIDED, each.position.offset) for each in entries]
            taken, divided = self._open(batches, intake)
            if divided:
                self.start_over()
            if taken:
                intake.position = entries[taken - 1].position
            intake.log_behind = divided or taken < len(entries) or taken == _BATCHES_PER_TURN
            intake.more |= intake.log_behind
        return intake

    async def _take_hand_offs(self, intake: Intake) -> None:
        span, self._rest = self._rest, self._all
        wanted = span.before(self._bulk) if self.leaves_bulk else span
        found = await self._db.scan(HAND_OFFS, wanted, limit=_BATCHES_PER_TURN)
        batches = [_Batch(each.messages, each.sender, each.sequence) for each in found]
        taken, divided = self._open(batches, intake)
        intake.hand_offs = [HAND_OFFS.key(hand_off) for hand_off in found[:taken]]
        if divided or taken < len(found) or taken == _BATCHES_PER_TURN:
            last = found[taken - 1]
            if last.sender in (CARRIED_OVER, DIVIDED):  # older than the log, which must wait
                intake.more = intake.log_behind = True
                return
            # The next turn begins with the next sender, so that a flood from one starves nobody.
            self._rest = Span(Span.under(last.receiver, last.sender).stop, self._all.stop)
        intake.more = span != self._all or self._rest != self._all

    def _open(self, batches: Sequence[_Batch], intake: Intake) -> tuple[int, bool]:
        """How many were taken, and whether the last of those was divided rather than opened."""
        room = most = self._size.of(_MESSAGES_PER_TURN)
        for taken, batch in enumerate(batches):
            if room <= 0:
                return taken, False
            if most < _MESSAGES_PER_TURN and len(apart := separate(batch.body)) > most:
                for start in range(0, len(apart), most):
                    body = msgspec.json.encode(apart[start : start + most]).decode(errors="replace")
                    sequence = f"{batch.sequence}.{start:08d}"
                    intake.pieces.append(HandOff(self._owner, batch.sender, sequence, body))
                return taken + 1, True
            messages = self._messages(batch.body, intake)
            (intake.replayed if batch.sender == REPLAYED else intake.messages).extend(messages)
            room -= len(messages)
        return len(batches), False

    def _messages(self, batch: str | bytes, intake: Intake) -> list[Any]:
        try:
            return self._decode(batch)
        except UNDECODABLE as error:
            reason = str(error)
        if len(apart := separate(batch)) > 1:
            return [m for raw in apart for m in self._messages(b"[%b]" % bytes(raw), intake)]
        text = batch if isinstance(batch, str) else batch.decode(errors="replace")
        intake.garbled.append((text, reason))
        return []
