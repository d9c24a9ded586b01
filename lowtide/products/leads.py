"""What a lead does to a product: a second-hand sign of its price, from any source.

A lead can move history, stand in for a check and ask for a fetch. It never confirms a price, so it
never fires an alert and never makes a price fresh for one. `reports` weighs the crowd's leads, and
this module those from the shop itself: a sibling variant's row, a list's tile, a sitemap's date.
"""

from typing import NamedTuple

from msgspec.structs import replace

from lowtide.changes import STOCK
from lowtide.history import Source
from lowtide.ids import slot_of
from lowtide.products import listings, price, schedule
from lowtide.products.events import Events, ListsNamed, TileJudged
from lowtide.products.product import Alarms, Conditions, Product, Row, Sighting, Tile
from lowtide.reading.model import Availability
from lowtide.scheduling.lanes import TIERS, Lane
from lowtide.scheduling.list_counts import Proof
from lowtide.settings import Shop
from lowtide.verification.quarantine import is_big

_FREE_FALSE_ALARMS = 2
_AUDIT_ONE_IN = 50


class Lead(NamedTuple):
    source: Source
    cents: int | None
    availability: Availability | None
    at: int
    believed: bool  # enough for history
    stands_in: bool  # it agrees, and its source is proven


def follow(product: Product, lead: Lead, shop: Shop) -> Events:
    events = []
    if lead.believed:
        events = price.show(product, lead.cents, lead.availability, lead.at, shop, lead.source)
    if lead.stands_in:
        schedule.stand_in(product, lead.at, shop)
    return events


def on_row(product: Product, row: Row, at: int, conditions: Conditions) -> Events:
    leads, confirmed, shown = product.leads, product.confirmed, product.shown
    if not product.fetched or product.hold or (shown and at <= shown.last_seen):
        return []
    is_news, leads.row = row != leads.row, row
    agrees = confirmed is not None and row == Row(confirmed.cents, confirmed.availability)
    leads.row_differs = not agrees and (is_news or leads.row_differs)
    watched = bool(product.watchers or product.price.announce)
    if agrees:
        believed = product.failure is None
    elif watched:
        believed = False
        # A list that stays wrong is checked once, not at every sight of it.
        if is_news:
            _check(product, row, conditions)
    else:
        believed = not (is_news and shown and is_big(shown.value, row.cents))
    stands_in = believed and (leads.rows_proven or not watched)
    lead = Lead("sibling", row.cents, row.availability, at, believed, stands_in)
    return follow(product, lead, conditions.shop)


def on_tile(product: Product, seen: Sighting, proof: Proof, conditions: Conditions) -> Events:
    leads, old, confirmed = product.leads, product.leads.tile, product.confirmed
    is_stale = seen.at <= max(confirmed.at if confirmed else 0, old.at if old else 0)
    is_foreign = product.currency not in (None, seen.currency)
    if not takes_tiles(product) or product.hold or is_stale or is_foreign:
        return []
    if not seen.page:
        if stray_matters(product, seen) and _alarm(product, seen.row, conditions):
            leads.stray = seen.row
        return []
    place = {"at": seen.at, "page": seen.page, "among": seen.among, "until": seen.until}
    tile = leads.tile = replace(old or Tile(seen.row), row=seen.row, **place)
    events = _compare(product, tile, old, conditions.shop)
    if product.watchers or product.price.announce:
        return events + _for_watched(product, tile, seen, proof, conditions)
    return events + _for_unwatched(product, tile, seen, proof, conditions)


def on_date(product: Product, modified_at: int, conditions: Conditions) -> bool:
    """A sitemap's date for its page. False if that is no news."""
    leads, confirmed = product.leads, product.confirmed
    if not product.watchers:
        return schedule.modified(product, modified_at, conditions.now)
    if confirmed is None or modified_at <= confirmed.at or product.schedule.lane not in TIERS:
        return False
    if leads.date_alarms.open or not _may_alarm(product, leads.date_alarms, conditions):
        return False
    leads.date_alarms = replace(leads.date_alarms, open=True)
    schedule.want_in_turn(product, conditions.now)
    return True


def on_lists(product: Product, urls: tuple[str, ...] | None) -> Events:
    """The lists that its page points to, if the fetch looked. Before its outcome is applied."""
    if urls is None or product.leads.lists_named:
        return []
    product.leads.lists_named = True
    return [ListsNamed(urls, awaits_list(product))] if urls else []


def seeks_lists(product: Product) -> bool:
    return not product.leads.lists_named and product.schedule.lane is not Lane.UNTRACKED


def takes_tiles(product: Product) -> bool:
    """A list shows the usual price, and not one that somebody has chosen on the page."""
    return product.fetched and product.verification.choice is None


def agrees(product: Product, row: Row) -> bool:
    """Most tiles say nothing of stock."""
    confirmed = product.confirmed
    if confirmed is None:
        return False
    sold_out = confirmed.availability == "out_of_stock"
    if row.availability is not None and sold_out != (row.availability == "out_of_stock"):
        return False
    return row.cents == confirmed.cents or (sold_out and row.availability is not None)


def may_cover(product: Product, seen: Sighting) -> bool:
    """Whether its tile would show whatever its alerts wait for."""
    tile, watch = product.leads.tile, product.watch
    stock_matters = product.buyable is None or STOCK in watch.falls or STOCK in watch.rises
    return (
        bool(product.watchers)
        and not watch.intervals  # somebody has asked for checks of the page itself
        and product.failure is None
        and agrees(product, seen.row)
        and not (tile and tile.missed)
        and not (stock_matters and seen.row.availability is None)
    )


def may_speak_for(product: Product, seen: Sighting) -> bool:
    """Whether its tile could be taken as its price, at a shop whose lists are believed."""
    tile, shown = product.leads.tile, product.shown
    if product.failure is not None or (tile and tile.missed):
        return False
    if shown and shown.availability == "out_of_stock" and seen.row.availability is None:
        return False
    if agrees(product, seen.row):
        return True
    is_wrong = tile is not None and tile.right is False
    return not (seen.is_from or is_wrong or (shown and is_big(shown.value, seen.row.cents)))


def awaits_list(product: Product) -> bool:
    waited_for = any(each.run and each.by_list for each in product.listings.links)
    return waited_for and not (product.watchers or product.price.announce)


def stray_matters(product: Product, seen: Sighting) -> bool:
    tile = product.leads.tile
    is_known = seen.row in (product.leads.stray, tile and tile.row)
    return bool(product.watchers and product.confirmed) and not (
        is_known or agrees(product, seen.row)
    )


def settle(
    product: Product, cents: int | None, availability: Availability | None, at: int, shop: Shop
) -> Events:
    """Judge the leads by the product's own page, before its price is confirmed."""
    leads, tile, before = product.leads, product.leads.tile, product.confirmed
    _settle_row(product, cents, availability)
    moved = before is None or (before.cents, before.availability) != (cents, availability)
    leads.tile_alarms = _settled(leads.tile_alarms, moved=moved)
    leads.date_alarms = _settled(leads.date_alarms, moved=moved)
    if moved:
        leads.stray = None
    if tile is None or not tile.differs or at < tile.at:
        return []
    tile.differs = False
    if at - tile.at > shop.hot_interval:
        return []  # the price may have moved again since
    was_right = tile.right
    tile.right = tile.row.cents == cents or availability == "out_of_stock" == tile.row.availability
    foretold = tile.right and moved
    tile.missed = not foretold and (tile.missed or bool(was_right))
    return [TileJudged(missed=False)] if foretold else []


def _compare(product: Product, tile: Tile, old: Tile | None, shop: Shop) -> Events:
    """With the confirmed price. A tile that stays behind after the page has moved is a miss."""
    confirmed = product.confirmed
    if confirmed is None:
        return []
    if agrees(product, tile.row):
        tile.right, tile.differs = True, False
    elif old is None or old.row != tile.row:
        was_just_read = tile.at - confirmed.at <= shop.min_interval and not product.watchers
        tile.differs = not was_just_read
        tile.right = False if was_just_read else tile.right
    elif not tile.differs:
        missed, tile.right = bool(tile.right), False
        tile.missed |= missed
        return [TileJudged(missed=True)] if missed else []
    return []


def _for_watched(
    product: Product, tile: Tile, seen: Sighting, proof: Proof, conditions: Conditions
) -> Events:
    confirmed, shown, shop = product.confirmed, product.shown, conditions.shop
    is_check = confirmed is not None and proof.stands_in and may_cover(product, seen)
    covers = is_check and seen.paced and schedule.may_stand_in(product, seen.at, shop)
    events = schedule.wake(product, seen.at) if tile.covers and not covers else []
    tile.covers = covers
    if tile.differs:
        _alarm(product, seen.row, conditions)
    if confirmed is None or not is_check or (shown and shown.value != confirmed.cents):
        return events
    lead = Lead("list", confirmed.cents, confirmed.availability, seen.at, True, covers)
    return events + follow(product, lead, shop)


def _for_unwatched(
    product: Product, tile: Tile, seen: Sighting, proof: Proof, conditions: Conditions
) -> Events:
    confirmed, shop, row = product.confirmed, conditions.shop, seen.row
    believed = proof.believed and may_speak_for(product, seen)
    is_audit = tile.differs and (slot_of(product.id) + seen.at) % _AUDIT_ONE_IN == 0
    tile.covers = believed and not is_audit
    if not tile.covers:
        is_idle = product.schedule.lane is Lane.UNTRACKED and proof.believed and tile.differs
        if is_idle and _may_alarm(product, product.leads.tile_alarms, conditions):
            product.leads.tile_alarms = replace(product.leads.tile_alarms, open=True)
            schedule.want_when_idle(product, conditions.now, shop)
        return []
    if confirmed is not None and agrees(product, row):
        row = Row(confirmed.cents, confirmed.availability)
    product.price.currency = seen.currency
    # A catalog needs to have read the page once, to know what it sells.
    stands_in = confirmed is not None or not product.listings.links
    events = follow(
        product, Lead("list", row.cents, row.availability, seen.at, True, stands_in), shop
    )
    return events + listings.tiled(product, replace(seen, row=row), shop)


def _alarm(product: Product, row: Row, conditions: Conditions) -> bool:
    leads = product.leads
    if allowed := _may_alarm(product, leads.tile_alarms, conditions):
        leads.tile_alarms = replace(leads.tile_alarms, open=True)
        _check(product, row, conditions)
    return allowed


def _may_alarm(product: Product, alarms: Alarms, conditions: Conditions) -> bool:
    """Each false alarm lengthens the wait, until it is as long as the promised interval."""
    confirmed, shop = product.confirmed, conditions.shop
    if product.failure is not None:
        return False  # it is being retried, with its own back-off
    if confirmed is None or alarms.false < _FREE_FALSE_ALARMS:
        return True
    wait = min(schedule.retry_wait(shop) << 2 * min(alarms.false, 20), shop.tracked_interval)
    return conditions.now - confirmed.at >= wait


def _settled(alarms: Alarms, *, moved: bool) -> Alarms:
    return Alarms(0 if moved else alarms.false + 1) if alarms.open else alarms


def _settle_row(product: Product, cents: int | None, availability: Availability | None) -> None:
    """A list that only ever repeats the known price may be stale, so that proves nothing."""
    leads = product.leads
    if leads.row is not None:
        right = leads.row == Row(cents, availability)
        foretold = leads.row_differs and product.confirmed is not None
        leads.rows_proven, leads.row_differs = right and (foretold or leads.rows_proven), False


def _check(product: Product, row: Row, conditions: Conditions) -> None:
    if product.would_move_an_alert(row.cents, row.availability):
        schedule.want_priority(product, conditions)
    elif product.schedule.lane in TIERS:
        schedule.want_in_turn(product, conditions.now)
