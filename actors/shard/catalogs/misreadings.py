"""Takes a product's misread prices out of an item's prices, changes and index."""

from msgspec.structs import replace

from actors.core.turn import Turn
from actors.shard.catalogs import item_prices
from actors.shard.catalogs.changes import add_to_index
from actors.shard.catalogs.messages import Retract
from actors.shard.products.messages import Misread, Offered
from lowtide.catalog.changes.index import groups_of, log_ratio
from lowtide.catalog.changes.links import MOVES, LinkChange, corrected
from lowtide.catalog.model import catalog_of
from lowtide.catalog.prices.misreadings import Misreadings
from lowtide.catalog.runs import run_id
from lowtide.ids import copy_id
from storage.tables.catalogs import CATALOGS, ITEM_PRICES, ITEMS, MISREADINGS, misreadings_key
from storage.tables.changes import (
    BASELINES,
    CHANGES_BY_ITEM,
    LINK_CHANGES,
    RUN_SUMMARIES,
    changes_between,
)

_CHANGES_PER_TURN = 200


async def corrections_among(turn: Turn, offers: list[Offered]) -> list[Misread]:
    """The first offer from an owner's own copy of a product disowns the shared one's prices."""
    await turn.load(ITEM_PRICES, (each.subject for each in offers))
    found = []
    for each in offers:
        prices, offer = await turn.get(ITEM_PRICES, each.subject), each.offer
        listing = prices.listings.get(each.url) if prices else None
        last = (listing.offer or listing.waiting) if listing else None
        if last is None or last.product == offer.product or offer.quality != "accepted":
            continue
        catalog = await turn.get(CATALOGS, catalog_of(each.subject))
        if catalog and offer.product == copy_id(catalog.owner, last.product):
            found.append(Misread(each.subject, each.url, last.product, 0, turn.now + 1, offer))
    return found


async def correct(turn: Turn, message: Misread) -> None:
    """The true price is shown at once, even where prices otherwise wait for a run."""
    id, url, offer = message.subject, message.url, message.offer
    period = message.since, message.until
    catalog, item = await turn.get(CATALOGS, catalog_of(id)), await turn.get(ITEMS, id)
    if catalog is None or catalog.deleted or item is None:
        return
    known = await turn.get(MISREADINGS, misreadings_key(catalog.id, message.product))
    known = (known or Misreadings(catalog.id, message.product)).including(*period)
    turn.put(MISREADINGS, known)

    prices = await turn.get(ITEM_PRICES, id)
    if prices and (listing := prices.listings.get(url)):
        if known.covers(listing.waiting):
            listing.waiting = offer
        if known.covers(listing.offer):
            listing.offer = None
            item_prices.show(listing, offer)
        await item_prices.refresh(turn, catalog, item, prices, offers=[url])
    baselines = await turn.get(BASELINES, id)
    if baselines and url in baselines.links:
        baselines.links[url] = corrected(baselines.links[url], offer)
        turn.put(BASELINES, baselines)
    is_own = item.own_link is not None and item.own_link.url == url
    await retract(turn, Retract(id, url, *period, is_own))


async def retract(turn: Turn, asked: Retract) -> None:
    span = changes_between(asked.subject, asked.since, asked.until).after(asked.cursor)
    page = await turn.db.scan(CHANGES_BY_ITEM, span, limit=_CHANGES_PER_TURN)
    keys = [LINK_CHANGES.key(change) for change in page if _rests_on(change, asked)]
    await turn.load(LINK_CHANGES, keys)
    for key in keys:
        if change := await turn.get(LINK_CHANGES, key):  # unless this turn has taken it already
            await _take_back(turn, change)
    if len(page) == _CHANGES_PER_TURN:
        turn.send(replace(asked, cursor=CHANGES_BY_ITEM.entry(page[-1])))


def _rests_on(change: LinkChange, asked: Retract) -> bool:
    if asked.is_own:
        return change.kind == "undercut"
    return change.url == asked.url and change.source != "feed"


async def _take_back(turn: Turn, change: LinkChange) -> None:
    summary = await turn.get(RUN_SUMMARIES, run_id(catalog_of(change.item), change.run))
    old, new = change.old_cents, change.new_cents
    if summary is None:
        return  # the catalog is being deleted
    if not (old and new):  # it did sell out, or appear; only its price was wrong
        turn.put(LINK_CHANGES, replace(change, old_cents=None, new_cents=None))
        return
    turn.delete(LINK_CHANGES, LINK_CHANGES.key(change))
    summary.tally(change.rule).count(change.kind, -1)
    turn.put(RUN_SUMMARIES, summary)
    if change.rule is None and change.kind in MOVES:
        groups = groups_of(change.shop, change.brand, change.category)
        back = dict.fromkeys(groups, -log_ratio(old, new))
        await add_to_index(turn, summary, dict.fromkeys(groups, 0), back)
