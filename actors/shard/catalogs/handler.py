"""The shard's handler for catalogs and their items."""

from actors.core.context import Context
from actors.core.messages import Check, ToShard, Watched
from actors.core.turn import Turn
from actors.shard.catalogs import item_prices, misreadings, running
from actors.shard.catalogs.messages import CancelRun, Retract, Revised, StartRun, Tend
from actors.shard.products.messages import Misread, Offered, Unlist
from lowtide.catalog.deadlines import earliest_start, next_deadline
from lowtide.catalog.model import Catalog
from lowtide.times import HOUR, SECOND
from storage.queries import DueKeys
from storage.tables import catalogs as tables
from storage.tables.catalogs import CatalogState, catalog_spans, plan_run
from storage.tables.products import ids_of_links

_CATALOGS_PER_TURN = 4
_PURGED_PER_STEP = 1000
_IMPORT_PAUSE = 2 * SECOND  # an import revises again and again, and one sweep at its end will do


class Catalogs:
    def __init__(self, shard: str, context: Context) -> None:
        self._context = context
        self.wakes = DueKeys(tables.CATALOG_STATES_BY_WAKE, context.roster.keys(shard))
        self._looked_at, self._spacing = 0, SECOND

    async def chores(self, now: int) -> list[Tend]:
        if abs(now - self._looked_at) < self._spacing:
            return []
        db = self._context.db
        keys = await self.wakes.read(db, now + SECOND, _CATALOGS_PER_TURN)
        states = await db.get(tables.CATALOG_STATES, keys) if keys else {}
        found = [states[key] for key in keys if key in states]
        self._looked_at, self._spacing = now, 0 if found else SECOND
        return [Tend(state.catalog) for state in found if (state.wake_at or 0) <= now]

    async def apply(self, turn: Turn, messages: list[ToShard]) -> None:
        offers: list[Offered] = []
        corrections: list[Misread] = []
        due: dict[str, None] = {}
        for message in messages:
            match message:
                case Offered():
                    offers.append(message)
                case Misread():
                    corrections.append(message)
                case Retract():
                    await misreadings.retract(turn, message)
                case Check() | Watched():
                    await item_prices.watch(turn, message)
                case Revised() | StartRun() | CancelRun() | Tend():
                    if await _take(turn, message):
                        due[message.subject] = None
        if offers:
            corrections += await misreadings.corrections_among(turn, offers)
            await item_prices.take_offers(turn, offers)
        for correction in corrections:  # after the offers, since they may hold a misread price
            await misreadings.correct(turn, correction)
        for id in due:
            await self._tend(turn, id)

    async def _tend(self, turn: Turn, id: str) -> None:
        catalog, state = await turn.get(tables.CATALOGS, id), await item_prices.state_of(turn, id)
        assert catalog is not None
        if catalog.deleted:
            state.wake_at = turn.now
            if not await _purge_items(turn, catalog):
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
            deadline = promised  # it was missed, and its members are told so
        state.next_deadline, earliest = (
            deadline,
            earliest_start(schedule, catalog.time_zone, deadline),
        )
        settings = self._context.settings
        plan = await plan_run(turn.db, settings, catalog, schedule.shops, earliest, deadline)
        if plan.start > now:
            return min(plan.start, now + HOUR)  # a shop's limit may change meanwhile
        state.last_deadline = deadline
        start = StartRun(catalog.id, plan.start, deadline, schedule.shops)
        await running.queue(turn, catalog, state, start)
        return now + running.STEP


async def _take(turn: Turn, message: Revised | StartRun | CancelRun | Tend) -> bool:
    """Whether the catalog is to be tended in this turn."""
    catalog = await turn.get(tables.CATALOGS, message.subject)
    if catalog is None:
        return False
    state = await item_prices.state_of(turn, catalog.id)
    if catalog.deleted:
        return True
    if isinstance(message, StartRun):
        await running.queue(turn, catalog, state, message)
    elif isinstance(message, CancelRun):
        await running.cancel(turn, catalog, state, message)
    elif isinstance(message, Revised) and message.items:
        items = await turn.db.get(tables.ITEMS, message.items)
        await item_prices.revise(turn, catalog, list(items.values()), bulk=False)
    elif isinstance(message, Revised):
        state.sweep = ""
        state.rebuilding |= message.rebuild
        if catalog.items > 1000 and not state.queue:
            state.wake_at = turn.now + _IMPORT_PAUSE
            return False
    return True


async def _purge_items(turn: Turn, catalog: Catalog) -> bool:
    """Deletes a page of items, and has their products forget them. True if more may be left."""
    items, cursor = await running.walk(turn, catalog, None)
    links = [(item.id, link.url) for item in items for link in item.fetched]
    products = await ids_of_links(turn.db, [url for _, url in links])
    listed = {(product, *link) for product, link in zip(products, links, strict=True)}
    # An owner's corrected copy of a product is known only by its offers.
    for prices in (await turn.db.get(tables.ITEM_PRICES, [item.id for item in items])).values():
        listed |= {(x.offer.product, prices.item, u) for u, x in prices.listings.items() if x.offer}
    for product, id, url in sorted(listed):
        turn.send(Unlist(product, id, url), bulk=True)
    for item in items:
        turn.delete(tables.ITEMS, item.id)
    return cursor is not None


async def _purge(turn: Turn, state: CatalogState) -> None:
    """Deletes a page of its other records."""
    room = _PURGED_PER_STEP
    for table, span in catalog_spans(state.catalog).items():
        for key in await turn.db.entries(table, span, limit=room) if room else ():
            turn.delete(table, key)
            room -= 1
    if room == _PURGED_PER_STEP:
        turn.delete(tables.CATALOG_STATES, state.catalog)
        turn.delete(tables.CATALOGS, state.catalog)
