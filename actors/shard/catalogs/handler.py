"""What a shard calls: it sorts out the messages about catalogs, and tends each catalog's desk."""

from collections.abc import Sequence
from typing import TypeVar

from actors.core.context import Context
from actors.core.messages import Check, Message, Watched
from actors.core.turn import Turn
from actors.shard.catalogs import item_prices, running
from actors.shard.catalogs.messages import Offered, Revised, StartRun, Tend
from lowtide.catalog.model import Catalog
from lowtide.catalog.runs import next_deadline
from lowtide.ids import kind_of
from lowtide.times import HOUR, SECOND
from storage.ports import Span
from storage.tables.catalogs import (
    CATALOG_STATES,
    CATALOG_STATES_BY_WAKE,
    CATALOGS,
    ITEMS,
    CatalogState,
    catalog_spans,
    plan_run,
)

M = TypeVar("M", bound=Message)

_OWN = frozenset((Offered, Revised, StartRun, Tend))
_CATALOGS_PER_TURN = 4
_PURGED_PER_STEP = 1000
_IMPORT_PAUSE = 2 * SECOND  # an import revises again and again, and one sweep at its end will do


class Desks:
    def __init__(self, shard: str, context: Context) -> None:
        self._context, self._keys = context, context.roster.keys(shard)
        self._looked_at, self._spacing = 0, SECOND

    async def chores(self, now: int) -> list[Tend]:
        if abs(now - self._looked_at) < self._spacing:
            return []
        due = Span.until(now + SECOND)
        found = await self._context.db.scan(
            CATALOG_STATES_BY_WAKE, due, keys=self._keys, limit=_CATALOGS_PER_TURN
        )
        self._looked_at, self._spacing = now, 0 if found else SECOND
        return [Tend(state.catalog) for state in found if (state.wake_at or 0) <= now]

    async def apply(self, turn: Turn, messages: Sequence[M]) -> list[M]:
        """Returns the messages that are not about catalogs."""
        others = []
        offers: list[Offered] = []
        due: dict[str, None] = {}
        for message in messages:
            on_item = isinstance(message, Check | Watched) and kind_of(message.subject) == "i"
            if type(message) not in _OWN and not on_item:
                others.append(message)
                continue
            match message:
                case Offered():
                    offers.append(message)
                case Check() | Watched():
                    await item_prices.watch(turn, message)
                case Revised() | StartRun() | Tend():
                    if await _take(turn, message):
                        due[message.subject] = None
        if offers:
            await item_prices.take_offers(turn, offers)
        for id in due:
            await self._tend(turn, id)
        return others

    async def _tend(self, turn: Turn, id: str) -> None:
        catalog, state = await turn.get(CATALOGS, id), await item_prices.state_of(turn, id)
        assert catalog is not None
        if catalog.deleted:
            await _purge(turn, state)
            return
        if state.sweep is not None:
            items, state.sweep = await running.walk(turn, catalog, state.sweep)
            await item_prices.revise(turn, catalog, items, bulk=True, rebuild=state.rebuilding)
            state.rebuilding &= state.sweep is not None
        times = (
            None if state.sweep is None else turn.now + running.STEP,
            await self._schedule(turn, catalog, state),
            await running.advance(turn, self._context, catalog, state),
        )
        state.wake_at = min((time for time in times if time is not None), default=None)

    async def _schedule(self, turn: Turn, catalog: Catalog, state: CatalogState) -> int | None:
        """Queues the scheduled run once its start has come. Returns when to look again."""
        schedule, now, promised = catalog.schedule, turn.now, state.next_deadline
        if schedule is None:
            state.next_deadline = None
            return None
        deadline = next_deadline(schedule, catalog.time_zone, max(now, state.last_deadline))
        if promised is not None and state.last_deadline < promised <= now:
            deadline = promised  # it was missed, and its people are told so
        state.next_deadline, earliest = deadline, deadline - schedule.window
        settings = self._context.settings
        plan = await plan_run(turn.db, settings, catalog, schedule.shops, earliest, deadline)
        if plan.start > now:
            return min(plan.start, now + HOUR)  # a shop's limit may change meanwhile
        state.last_deadline = deadline
        await running.queue(turn, catalog, state, plan.start, deadline, schedule.shops)
        return now + running.STEP


async def _take(turn: Turn, message: Revised | StartRun | Tend) -> bool:
    """Whether the desk is to be tended in this turn."""
    catalog = await turn.get(CATALOGS, message.subject)
    if catalog is None:
        return False
    state = await item_prices.state_of(turn, catalog.id)
    if catalog.deleted:
        return True
    if isinstance(message, StartRun):
        await running.queue(turn, catalog, state, message.asked_at, message.deadline, message.scope)
    elif isinstance(message, Revised) and message.items:
        items = await turn.db.get(ITEMS, message.items)
        await item_prices.revise(turn, catalog, list(items.values()), bulk=False)
    elif isinstance(message, Revised):
        state.sweep = ""
        state.rebuilding |= message.rebuild
        if catalog.items > 1000 and not state.queue:
            state.wake_at = turn.now + _IMPORT_PAUSE
            return False
    return True


async def _purge(turn: Turn, state: CatalogState) -> None:
    """Its products let go of it when they are next observed."""
    room = _PURGED_PER_STEP
    for table, span in catalog_spans(state.catalog).items():
        for key in await turn.db.entries(table, span, limit=room) if room else ():
            turn.delete(table, key)
            room -= 1
    state.wake_at = turn.now
    if room == _PURGED_PER_STEP:
        turn.delete(CATALOG_STATES, state.catalog)
        turn.delete(CATALOGS, state.catalog)
