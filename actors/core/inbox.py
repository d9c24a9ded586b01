"""Where an owner's input comes from: its hand-offs and, for a shard, its partition of the log."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from actors.core.routing import UNDECODABLE, separate
from storage.ports import Log, Position, Reader, Span
from storage.tables.owners import BULK, CARRIED_OVER, HAND_OFFS, REPLAYED

_BATCHES_PER_TURN = 64
_MESSAGES_PER_TURN = 2000


@dataclass
class Intake:
    """One turn's input, and what its commit must record to have consumed it."""

    position: Position | None
    messages: list[Any] = field(default_factory=list)
    replayed: list[Any] = field(default_factory=list)  # may have been overtaken meanwhile
    hand_offs: list[str] = field(default_factory=list)
    garbled: list[tuple[str, str]] = field(default_factory=list)  # input and reason
    more: bool = False  # some was left for the next turn
    log_behind: bool = False

    def set_aside(self, message: object, reason: str) -> None:
        self.garbled.append((msgspec.json.encode([message]).decode(), reason))


class Inbox:
    def __init__(self, owner: str, messages: Any, db: Reader, log: Log, partition: int | None):
        self._db, self._log, self._partition = db, log, partition
        self._all = self._rest = Span.under(owner)
        self._bulk = self._all.start + BULK
        self.leaves_bulk = False
        self._decode = msgspec.json.Decoder(list[messages]).decode

    async def take(self, position: Position | None) -> Intake:
        intake = Intake(position)
        await self._take_hand_offs(intake)
        if self._partition is not None and not intake.log_behind:
            entries = await self._log.read(self._partition, position, _BATCHES_PER_TURN)
            taken = self._open([(entry.body, intake.messages) for entry in entries], intake)
            if taken:
                intake.position = entries[taken - 1].position
            intake.log_behind = taken < len(entries) or taken == _BATCHES_PER_TURN
            intake.more |= intake.log_behind
        return intake

    async def _take_hand_offs(self, intake: Intake) -> None:
        span, self._rest = self._rest, self._all
        wanted = span.before(self._bulk) if self.leaves_bulk else span
        found = await self._db.scan(HAND_OFFS, wanted, limit=_BATCHES_PER_TURN)
        batches = [
            (each.messages, intake.replayed if each.sender == REPLAYED else intake.messages)
            for each in found
        ]
        taken = self._open(batches, intake)
        intake.hand_offs = [HAND_OFFS.key(hand_off) for hand_off in found[:taken]]
        if taken < len(found) or taken == _BATCHES_PER_TURN:
            last = found[taken - 1]
            if last.sender == CARRIED_OVER:  # older than all other input, which must wait for it
                intake.more = intake.log_behind = True
                return
            # The next turn begins with the next sender, so that a flood from one starves nobody.
            self._rest = Span(Span.under(last.receiver, last.sender).stop, self._all.stop)
        intake.more = span != self._all or self._rest != self._all

    def _open(self, batches: Sequence[tuple[str | bytes, list[Any]]], intake: Intake) -> int:
        """Each batch comes with the list that takes its messages. Returns how many were taken."""
        room = _MESSAGES_PER_TURN
        for taken, (batch, into) in enumerate(batches):
            if room <= 0:
                return taken
            messages = self._messages(batch, intake)
            into += messages
            room -= len(messages)
        return len(batches)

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
