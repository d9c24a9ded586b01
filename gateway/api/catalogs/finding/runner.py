"""Keeps the searches that are due going, in turns, for as long as the gateway serves."""

import asyncio
import logging
from contextlib import suppress

from msgspec.structs import replace

from actors.core.context import Unreachable
from gateway.api.catalogs.finding.rounds import Round
from gateway.server.service import Service
from lowtide.catalog.finding.search import Search
from lowtide.rewinding import is_ahead
from lowtide.times import MINUTE
from storage.ports import Commit, Conflict, Database, Span, Unavailable
from storage.queries import pages
from storage.tables.searches import SEARCHES, SEARCHES_BY_DUE

logger = logging.getLogger(__name__)

_AT_ONCE = 16
_LOOKED_AT = 200
_LOOK_S = 0.5
_RETRY_S = 2
_FAULT_REST_S = 60
_TURN_S = 120  # then it makes room for others, and sees the items that were added meanwhile
_ABANDONED_AFTER = 5 * MINUTE  # a turn, and the longest step


async def run_searches(service: Service, gateway: str) -> None:
    """`gateway` is a name that outlives a restart, so that its searches then go on at once."""
    turns: dict[str, asyncio.Task[None]] = {}
    last_look: int | None = None  # none at first, since the clock may have gone back while off
    async with asyncio.TaskGroup() as group:
        while True:
            # Before the read, so that no turn starts from what an earlier one has since changed.
            turns = {id: task for id, task in turns.items() if not task.done()}
            now, due = service.clock.now(), []
            with suppress(Unavailable, Conflict):
                if last_look is None or is_ahead(last_look, now):
                    await rewind_searches(service.db, now)
                last_look = now
                due = await service.db.scan(SEARCHES_BY_DUE, Span.until(now), limit=_LOOKED_AT)
            for search in due:
                is_free = search.gateway in ("", gateway) or search.due_at + _ABANDONED_AFTER < now
                if is_free and search.id not in turns and len(turns) < _AT_ONCE:
                    search.gateway, search.due_at = gateway, now
                    turns[search.id] = group.create_task(_turn(service, search))
            await asyncio.sleep(_LOOK_S)


async def rewind_searches(db: Database, now: int) -> None:
    """Makes those due at once that a wrong clock has put off. Raises Conflict."""
    async for page in pages(db, SEARCHES, Span()):
        for old in (each for each in page if each.is_from_the_future(now)):
            new = replace(old, due_at=now, version=old.version + 1)
            await db.commit(Commit().swap(SEARCHES, old.id, old.version, new))


async def _turn(service: Service, search: Search) -> None:
    round, clock = Round(service, search), service.clock
    until_s = clock.monotonic_s() + _TURN_S
    try:
        await round.save()
        await round.step()
        while search.state != "done" and clock.monotonic_s() < until_s:
            await round.step()
    except Conflict:
        pass
    except (Unavailable, Unreachable, TimeoutError):
        await asyncio.sleep(_RETRY_S)
    except Exception:
        logger.exception("The search of %s has failed, and will be tried again", search.shop)
        await asyncio.sleep(_FAULT_REST_S)
