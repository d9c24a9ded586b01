"""Takes a run through its stages, a bounded step at a time.

waiting ──► asking ──► fetching ──► publishing ──► over
               └──────────┴──────► cancelling ───┘

Asking walks the catalog, most important first, and enlists each product for the run. Offers wait
unranked until each shop has its verdict; publishing then shows those of accepted shops, and
compares every item with the last run.
Cancelling walks the catalog again, to take back the fetches and drop the offers that wait.
"""

from math import ceil

from msgspec.structs import replace

from actors.core.context import Context
from actors.core.turn import Turn
from actors.shard.catalogs import changes, item_prices
from actors.shard.catalogs.change_reports import tell_of_rules
from actors.shard.catalogs.messages import CancelRun, StartRun
from actors.shard.catalogs.reports import report
from actors.shard.products.messages import Withdraw
from lowtide.catalog import runs
from lowtide.catalog.model import Catalog, Item, items_prefix
from lowtide.catalog.runs import Coverage, Run
from lowtide.times import HOUR, SECOND
from storage.ports import Span, entry_of
from storage.tables import catalogs as tables
from storage.tables.catalogs import CatalogState, plan_run
from storage.tables.products import ids_of_links

STEP = 250  # between the steps of a walk
QUEUE_MAX = 10

_LISTINGS_PER_STEP = runs.LISTINGS_PER_SECOND * STEP // SECOND
_AGE_RANKS = 1000


async def walk(
    turn: Turn, catalog: Catalog, cursor: str | None, *, by_priority: bool = False
) -> tuple[list[Item], str | None]:
    """The next step's items, and the cursor to go on from unless they are the last."""
    order = tables.ITEMS_BY_PRIORITY if by_priority else tables.ITEMS
    span = Span.under(catalog.id) if by_priority else Span.prefix(items_prefix(catalog.id))
    limit = ceil(catalog.items_holding(_LISTINGS_PER_STEP) * turn.share)
    items = await turn.db.scan(order, span.after(cursor or None), limit=limit)
    return items, entry_of(order, items[-1]) if len(items) == limit else None


async def queue(turn: Turn, catalog: Catalog, state: CatalogState, start: StartRun) -> None:
    state.runs += 1
    run = Run(catalog.id, state.runs, start.asked_at, start.deadline, start.scope)
    turn.put(tables.RUNS, run)
    if len(state.queue) < QUEUE_MAX:
        state.queue.append(run.number)
    else:
        await _end(turn, catalog, run, f"{QUEUE_MAX} other runs were waiting")


async def cancel(turn: Turn, catalog: Catalog, state: CatalogState, asked: CancelRun) -> None:
    """It is too late once the run's prices are being shown."""
    run = await turn.get(tables.RUNS, runs.run_id(catalog.id, asked.number))
    if run is None or run.stage not in ("waiting", "asking", "fetching"):
        return
    run.cancelled_by = asked.by
    if run.stage == "waiting":
        state.queue.remove(run.number)
        await _end(turn, catalog, run, f"{run.cancelled_by} cancelled it")
    else:
        run.stage, run.cursor, run.finished_at = "cancelling", None, turn.now
        turn.put(tables.RUNS, run)


async def advance(
    turn: Turn, context: Context, catalog: Catalog, state: CatalogState
) -> int | None:
    """Returns when it should be called again."""
    for number in state.queue[1:]:
        late = await turn.get(tables.RUNS, runs.run_id(catalog.id, number))
        if late is not None and late.deadline <= turn.now:
            state.queue.remove(number)
            await _end(turn, catalog, late, "an earlier run was still under way at its deadline")
    run = await item_prices.current_run(turn, state)
    if run is None:
        return None
    if run.stage == "waiting":
        await _start(turn, context, catalog, run)
    if run.stage == "asking":
        await _ask(turn, catalog, run)
    elif run.stage == "publishing":
        await _publish(turn, catalog, run)
    elif run.stage == "cancelling":
        await _withdraw(turn, catalog, run)
    if run.stage == "fetching":
        cutoff = runs.cutoff(catalog.fetched.total(), run.started_at or 0, run.deadline)
        if turn.now < cutoff and any(shop.unanswered > 0 for shop in run.shops.values()):
            return min(cutoff, turn.now + SECOND)
        _decide(turn, catalog, state, run)
    if run.stage == "over":
        state.queue.pop(0)
        state.settled = state.observations
    return turn.now + STEP


async def _start(turn: Turn, context: Context, catalog: Catalog, run: Run) -> None:
    plan = await plan_run(turn.db, context.settings, catalog, run.scope, turn.now, run.deadline)
    if run.deadline <= turn.now:
        await _end(turn, catalog, run, "Lowtide was not running, or was busy, until its deadline")
    elif not plan.shops:
        await _end(turn, catalog, run, "the catalog has no links in its scope")
    else:
        run.stage, run.started_at, run.edition = "asking", turn.now, catalog.edition
        run.shops = {
            s.shop: Coverage(capacity=None if s.fits else s.capacity, by_lists=s.by_lists)
            for s in plan.shops
        }


async def _ask(turn: Turn, catalog: Catalog, run: Run) -> None:
    items, run.cursor = await walk(turn, catalog, run.cursor, by_priority=True)
    await turn.load(tables.ITEM_PRICES, (item.id for item in items))
    start, ranked = run.started_at or 0, []
    for item in items:
        prices = await turn.get(tables.ITEM_PRICES, item.id)
        for link in item.fetched:
            if link.shop not in run.shops or link.decision == "rejected":
                continue
            for coverage in run.coverages(link.shop, item):
                coverage.expected += 1
            # Within a priority the oldest price goes first, so that short runs roll through all.
            listing = prices.listings.get(link.url) if prices else None
            hours = (start - (listing.offer.at if listing and listing.offer else 0)) // HOUR
            rank = start + item.priority * _AGE_RANKS - min(max(hours, 0), _AGE_RANKS - 1)
            listed = item_prices.as_listed(catalog, item, link, prices)
            # An alert on the item needs its products' own pages.
            by_list = run.shops[link.shop].by_lists and not (prices and prices.watch)
            ranked.append((replace(listed, run=run.number, since=start, by_list=by_list), rank))
    await item_prices.enlist(turn, ranked)
    if run.cursor is None:
        run.stage = "fetching"


async def _withdraw(turn: Turn, catalog: Catalog, run: Run) -> None:
    items, run.cursor = await walk(turn, catalog, run.cursor)
    await turn.load(tables.ITEM_PRICES, (item.id for item in items))
    links = [(item.id, x.url) for item in items for x in item.fetched if x.shop in run.shops]
    products = await ids_of_links(turn.db, [url for _, url in links])
    for product, (id, url) in zip(products, links, strict=True):
        turn.send(Withdraw(product, id, url, run.number), bulk=True)
    for item in items:
        prices = await turn.get(tables.ITEM_PRICES, item.id)
        if prices and any(listing.waiting for listing in prices.listings.values()):
            for listing in prices.listings.values():
                listing.waiting = None
            turn.put(tables.ITEM_PRICES, prices)
    if run.cursor is None:
        await _end(turn, catalog, run, f"{run.cancelled_by} cancelled it")


def _decide(turn: Turn, catalog: Catalog, state: CatalogState, run: Run) -> None:
    run.stage, run.finished_at = "publishing", turn.now
    run.shops = {name: shop for name, shop in run.shops.items() if shop.expected}
    for name, shop in run.shops.items():
        runs.decide(shop, catalog.thresholds)
        state.quarantined.pop(name, None)
        state.rolling.discard(name)
        if shop.reason:
            state.quarantined[name] = shop.reason
        elif shop.capacity is not None:
            state.rolling.add(name)


async def _publish(turn: Turn, catalog: Catalog, run: Run) -> None:
    """It ends in a step of its own, so that its messages can read every change from the store."""
    items, _ = await walk(turn, catalog, run.cursor)
    if not items:
        summary = await changes.summary_of(turn, run)
        summary.done, run.cursor = True, None
        await _end(turn, catalog, run, _failure(catalog, run))
        await tell_of_rules(turn, catalog, summary)
        return
    run.cursor = items[-1].id
    await turn.load(tables.ITEM_PRICES, (item.id for item in items))
    for item in items:
        prices = await turn.get(tables.ITEM_PRICES, item.id)
        if prices is None or not any(listing.waiting for listing in prices.listings.values()):
            continue
        for url, listing in prices.listings.items():
            offer, listing.waiting, link = listing.waiting, None, item.link(url)
            if not (offer and link and listing.run == run.number):
                continue
            if run.accepts(link.shop):
                item_prices.show(listing, offer)
            else:
                item_prices.note_delisting(listing, offer)
        await item_prices.refresh(turn, catalog, item, prices)
    await changes.compare(turn, catalog, run, items)


def _failure(catalog: Catalog, run: Run) -> str | None:
    """Own prices alone make no matrix."""
    rivals = [shop for shop in run.shops if not catalog.is_own(shop)]
    if not any(map(run.accepts, run.shops)):
        return "every shop was quarantined"
    return "every rival was quarantined" if rivals and not any(map(run.accepts, rivals)) else None


async def _end(turn: Turn, catalog: Catalog, run: Run, problem: str | None) -> None:
    run.stage, run.problem = "over", problem
    run.accepted_at = None if problem else turn.now
    turn.put(tables.RUNS, run)
    await report(turn, catalog, run)
