"""Notices an actor whose loop waits for something that never comes."""

import asyncio

from actors.core.actor import STALL_S, Actor
from actors.runtime.tasks import first_to_end

# Seconds for which a stall fails the health check before it ends the actor. They are counted
# rather than timed, so that a process that was merely suspended gets its chance to go on.
_STALLED_LOOKS_MAX = 5


class Stalled(Exception):
    pass


async def run_watched(actor: Actor) -> None:
    """Like `actor.run`, but raises Stalled rather than hang."""
    await first_to_end(actor.run(), _watch(actor))


async def _watch(actor: Actor) -> None:
    stalled_looks = 0
    while stalled_looks <= _STALLED_LOOKS_MAX:
        quiet_s = (await actor.health()).quiet_s
        stalled_looks = stalled_looks + 1 if quiet_s >= STALL_S else 0
        await asyncio.sleep(max(STALL_S - quiet_s, 1))
    raise Stalled(f"its loop has not come round for {quiet_s:.0f} s")
