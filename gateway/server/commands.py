"""Hands a gateway's commands to their owners. Commands that arrive together share one commit."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress

from actors.core.context import Clock, Peers
from actors.core.messages import Message, hand_offs
from actors.core.roster import Roster
from gateway.server.batching import Batcher
from storage.ports import Commit, Database, Unavailable, sortable
from storage.tables.owners import HAND_OFFS

_APPLY_WAIT_S = 5.0


class CommandSender:
    def __init__(self, db: Database, peers: Peers, roster: Roster, clock: Clock) -> None:
        self._db, self._peers, self._roster, self._clock = db, peers, roster, clock
        self._name = secrets.token_hex(4)
        self._sequence = 0
        self._posting = Batcher(self._post)

    async def submit(self, messages: Sequence[Message]) -> bool:
        """On return the commands are stored and will be applied. True if they already are."""
        return await asyncio.shield(await self._posting.join(messages))

    async def _post(self, messages: list[Message]) -> asyncio.Task[bool]:
        self._sequence = max(self._sequence + 1, self._clock.now())
        sequence = f"{sortable(self._sequence)}.{self._name}"
        posted = list(hand_offs(messages, self._roster, "gateway", sequence))
        commit = Commit()
        for hand_off in posted:
            commit.put(HAND_OFFS, hand_off)
        await self._db.commit(commit)
        for receiver in {hand_off.receiver for hand_off in posted}:
            self._peers.wake(receiver, spacing_s=0)
        # The next batch need not wait for this one to be applied.
        return asyncio.create_task(self._applied([HAND_OFFS.key(each) for each in posted]))

    async def _applied(self, keys: list[str]) -> bool:
        with suppress(TimeoutError, Unavailable):
            async with asyncio.timeout(_APPLY_WAIT_S):
                pause_s = 0.002
                while await self._db.get(HAND_OFFS, keys):
                    await asyncio.sleep(pause_s)
                    pause_s = min(pause_s * 1.3, 0.1)
                return True
        return False
