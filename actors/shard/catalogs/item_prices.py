"""The item's side: offers in; observations, mappings, item prices and changes out."""

from zoneinfo import ZoneInfo

from msgspec.structs import replace

from actors.core.messages import Changed, Check, Watched
from actors.core.turn import Turn
from actors.shard.products.messages import Enlist, Offered, Unlist
from lowtide.catalog.finding.scrutiny import judge_link
from lowtide.catalog.mapping import MAPPING_VERSION, UNSEEN, Mapping
from lowtide.catalog.model import Catalog, Item, Link, catalog_of
from lowtide.catalog.prices.item_prices import (
    DELISTING,
    ItemPrices,
    LinkPrice,
    compare,
    firing_level,
    is_delisted,
    priced,
    series,
)
from lowtide.catalog.prices.observed import NORMALISATION_VERSION, Observed
from lowtide.catalog.runs import Run, run_id
from lowtide.changes import Watch
from lowtide.ids import digest
from lowtide.products.offers import Listed, Offer
from lowtide.times import to_datetime
from storage.ports import Span
from storage.tables import catalogs as tables
from storage.tables.catalogs import CatalogState, PastMapping, PricesOfDay, misreadings_key
from storage.tables.products import current_products, ids_of_links


async def state_of(turn: Turn, catalog: str) -> CatalogState:
    state = await turn.get(tables.CATALOG_STATES, catalog) or CatalogState(catalog)
    turn.put(tables.CATALOG_STATES, state)
    return state


async def current_run(turn: Turn, state: CatalogState) -> Run | None:
    if not state.queue:
        return None
    if run := await turn.get(tables.RUNS, run_id(state.catalog, state.queue[0])):
        turn.put(tables.RUNS, run)
    return run


async def take_offers(turn: Turn, messages: list[Offered]) -> None:
    await turn.load(tables.ITEMS, (each.subject for each in messages))
    await turn.load(tables.ITEM_PRICES, (each.subject for each in messages))
    await turn.load(tables.OBSERVED, (_id(each.subject, each.offer, each.run) for each in messages))
    for message in messages:
        catalog = await turn.get(tables.CATALOGS, catalog_of(message.subject))
        item = await turn.get(tables.ITEMS, message.subject)
        link = item.link(message.url) if item else None
        if catalog is None or catalog.deleted or item is None or link is None:
            turn.send(Unlist(message.offer.product, message.subject, message.url))
        else:
            await _take(turn, catalog, item, link, message)


async def _take(turn: Turn, catalog: Catalog, item: Item, link: Link, message: Offered) -> None:
    state, offer = await state_of(turn, catalog.id), message.offer
    prices = await turn.get(tables.ITEM_PRICES, item.id) or ItemPrices(item.id)
    listing = prices.listings.setdefault(link.url, LinkPrice())
    run = await current_run(turn, state)
    if run is not None and run.stage not in ("asking", "fetching", "publishing"):
        run = None
    counted = run if run and run.number == message.run and run.stage != "publishing" else None
    number = counted.number if counted else None
    last = listing.offer
    if counted is None and last and (last.product, last.at) == (offer.product, offer.at):
        return  # a product repeats its last offer to a link that is new to it
    # A link that was just found shows the reading that it was found by, so that it can be reviewed.
    is_first = link.found and last is None and link.shop not in state.held(catalog)
    is_shown = counted is None and (is_first or _shown_between_runs(catalog, state, run, link.shop))

    id = _id(item.id, offer, number)
    duplicate = await turn.get(tables.OBSERVED, id) is not None
    if not duplicate:
        state.observations += 1
        state.settled = state.settled if run else state.observations
        read = offer.quality != "rejected"
        mapping = judge_link(item, link, offer.identity) if read else listing.mapping
        condition = link.condition or offer.identity.condition
        where = item.id, item.sku, link.shop, condition
        versions = catalog.edition, MAPPING_VERSION, NORMALISATION_VERSION
        kept = Observed(id, state.observations, number, *where, offer, mapping, *versions)
        turn.put(tables.OBSERVED, replace(kept, withheld=counted is None and not is_shown))

    if counted is not None and listing.run != number:
        for coverage in counted.coverages(link.shop, item):
            coverage.count(offer, duplicate=duplicate)
        listing.waiting, listing.run = offer, number
        turn.put(tables.ITEM_PRICES, prices)
    elif is_shown:
        show(listing, offer)
        await refresh(turn, catalog, item, prices, offers=[link.url])


def _shown_between_runs(catalog: Catalog, state: CatalogState, run: Run | None, shop: str) -> bool:
    if shop in state.held(catalog) or (run is not None and shop in run.shops):
        return False
    return catalog.continuous or shop in state.rolling


def _id(item: str, offer: Offer, run: int | None) -> str:
    occasion = f"r{run:08d}" if run else f"t{offer.at:012x}"
    return f"{catalog_of(item)}-{occasion}-{digest(offer.product)}"


def show(listing: LinkPrice, offer: Offer) -> None:
    """When a fetch gives no good price, the last good one stands and ages."""
    if listing.offer is None or offer.at >= listing.offer.at:
        listing.missed = offer.reason
        if offer.quality == "accepted":
            listing.offer, listing.delisted = offer, False
    note_delisting(listing, offer)


def note_delisting(listing: LinkPrice, offer: Offer) -> None:
    """This only takes a price out of the ranking, so it counts at a quarantined shop too."""
    if offer.cause in DELISTING and (listing.offer is None or offer.at >= listing.offer.at):
        listing.missed, listing.delisted = offer.reason, True


async def refresh(
    turn: Turn,
    catalog: Catalog,
    item: Item,
    prices: ItemPrices,
    *,
    offers: list[str] | None = None,
    announce: bool = False,
) -> None:
    """Judge the links with new `offers` (by default, all) and tell the matcher of what moved."""
    for url, listing in list(prices.listings.items()):
        link, offer = item.link(url), listing.offer
        if link is None:
            _remap(turn, item, url, listing, UNSEEN)
            del prices.listings[url]
            product = offer.product if offer else (await ids_of_links(turn.db, [url]))[0]
            turn.send(Unlist(product, item.id, url), bulk=True)
        elif offer is not None and (offers is None or url in offers):
            _remap(turn, item, url, listing, judge_link(item, link, offer.identity))
    item = priced(catalog, item, prices)
    if prices.watch is not None or any(each.level for each in prices.listings.values()):
        _send_levels(turn, catalog, item, prices)
    if prices.watch is not None:
        values = series(item, compare(catalog, item, prices, turn.now))
        if announce or values != prices.values:
            prices.change, prices.at, prices.values = prices.change + 1, turn.now, values
            turn.send(Changed(item.id, prices.latest_change(catalog.currency)))
    turn.put(tables.ITEM_PRICES, prices)
    day = to_datetime(turn.now).astimezone(ZoneInfo(catalog.time_zone)).date()
    turn.put(tables.PAST_ITEM_PRICES, PricesOfDay(day.isoformat(), prices))


def _send_levels(turn: Turn, catalog: Catalog, item: Item, prices: ItemPrices) -> None:
    """Tell products where the item's alerts would fire, so that those near it are hot."""
    watch = prices.watch if catalog.continuous else None
    for price in compare(catalog, item, prices, turn.now):
        listing = price.listing
        level = None if watch is None else firing_level(catalog, item, watch, price)
        if listing.offer is not None and level != listing.level:
            listing.level = level
            listed = as_listed(catalog, item, price.link, prices)
            turn.send(Enlist(listing.offer.product, listed, turn.now), bulk=True)


def _remap(turn: Turn, item: Item, url: str, listing: LinkPrice, mapping: Mapping) -> None:
    old = listing.mapping
    if (old.state, old.method) != (mapping.state, mapping.method):
        if old != UNSEEN:
            turn.put(tables.PAST_MAPPINGS, PastMapping(item.id, url, replace(listing), turn.now))
        listing.since = turn.now
    listing.mapping = mapping


async def watch(turn: Turn, message: Check | Watched) -> None:
    """Prices age out of the ranking, so they are ranked again before an alert is judged."""
    id = message.subject
    catalog = await turn.get(tables.CATALOGS, catalog_of(id))
    item = await turn.get(tables.ITEMS, id)
    if catalog is None or item is None or catalog.deleted:
        return
    prices = await turn.get(tables.ITEM_PRICES, id) or ItemPrices(id)
    announce = isinstance(message, Check) or prices.watch is None
    if isinstance(message, Check):
        prices.watch = prices.watch or Watch()
    else:
        prices.watch = message.watch if message.watch.watchers else None
    await refresh(turn, catalog, item, prices, offers=[], announce=announce)


async def revise(
    turn: Turn, catalog: Catalog, items: list[Item], *, bulk: bool, rebuild: bool = False
) -> None:
    """Bring stored prices into line with their items, and enlist the items' products."""
    await turn.load(tables.ITEM_PRICES, (item.id for item in items))
    if (await state_of(turn, catalog.id)).observations:
        await _recall(turn, items, rebuild=rebuild)
    wanted = []
    for item in items:
        prices = await turn.get(tables.ITEM_PRICES, item.id)
        if prices is not None:
            await refresh(turn, catalog, item, prices)
        if catalog.continuous or prices is not None or any(link.found for link in item.links):
            rank = turn.now + item.priority
            wanted += [(as_listed(catalog, item, link, prices), rank) for link in item.fetched]
    await enlist(turn, wanted, bulk=bulk)


async def _recall(turn: Turn, items: list[Item], *, rebuild: bool) -> None:
    """Give links their last good offers, whichever item those were observed for."""
    links: list[tuple[ItemPrices, Link]] = []
    for item in items:
        prices = await turn.get(tables.ITEM_PRICES, item.id) or ItemPrices(item.id)
        links += [(prices, x) for x in item.fetched if rebuild or x.url not in prices.listings]
    ids = await ids_of_links(turn.db, [link.url for _, link in links])
    products = await current_products(turn.db, ids)
    for (prices, link), id in zip(links, ids, strict=True):
        if id in products and (offer := await _last_good(turn, prices.item, products[id].id)):
            listing = prices.listings.setdefault(link.url, LinkPrice())
            # A later one was taken in this turn, and is not in the index yet.
            if listing.offer is None or offer.at >= listing.offer.at:
                listing.offer = offer
                listing.delisted |= is_delisted(products[id])
            turn.put(tables.ITEM_PRICES, prices)


async def _last_good(turn: Turn, item: str, product: str) -> Offer | None:
    catalog = catalog_of(item)
    span = Span.under(catalog, product)
    while found := await turn.db.scan(tables.OBSERVED_BY_OFFER, span, reverse=True, limit=1):
        (kept,) = found
        run = await turn.get(tables.RUNS, run_id(catalog, kept.run)) if kept.run else None
        if run is None or run.accepts(kept.shop):
            misread = await turn.get(tables.MISREADINGS, misreadings_key(catalog, product))
            return None if misread and misread.covers(kept.offer) else kept.offer
        span = span.before(tables.OBSERVED_BY_OFFER.entry(kept))
    return None


def as_listed(catalog: Catalog, item: Item, link: Link, prices: ItemPrices | None) -> Listed:
    listing = prices.listings.get(link.url) if prices else None
    level = listing.level if listing else None
    return Listed(item.id, link.url, catalog.continuous, level=level, owner=catalog.owner)


async def enlist(turn: Turn, ranked: list[tuple[Listed, int]], *, bulk: bool = True) -> None:
    products = await ids_of_links(turn.db, [listed.url for listed, _ in ranked])
    for product, (listed, rank) in zip(products, ranked, strict=True):
        turn.send(Enlist(product, listed, rank), bulk=bulk)
