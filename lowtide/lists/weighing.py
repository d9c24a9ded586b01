"""What one reading of a list's page is worth, and which of its tiles are worth passing on."""

from collections import Counter
from collections.abc import Sequence

from lowtide.money import VALUE_MAX, to_cents
from lowtide.products import Product, leads
from lowtide.products.product import Row, Sighting
from lowtide.reading import ListedOffer
from lowtide.scheduling.lanes import Lane, survey_interval
from lowtide.scheduling.list_counts import page_key
from lowtide.scheduling.pacing import SchedulePlan, joint_firing_rate
from lowtide.settings import Shop
from lowtide.sources.polls import Worth
from lowtide.times import SECOND

Seen = tuple[Product, Sighting]

_REFRESH_MAX = 30 * SECOND


def sightings(offers: Sequence[tuple[Product, ListedOffer]], at: int) -> list[Seen]:
    """Leaves out a tile in another currency, and a product whose tiles disagree."""
    known = Counter(product.currency for product, _ in offers if product.currency)
    usual = next(iter(known)) if len(known) == 1 else None
    found: dict[str, Seen | None] = {}
    for product, offer in offers:
        currency = product.currency or offer.currency or usual
        if not (currency and leads.takes_tiles(product) and offer.currency in (None, currency)):
            continue
        cents = to_cents(offer.price, currency)
        if 0 < cents <= VALUE_MAX:
            title = offer.title[:300] if offer.title and not product.details.title else None
            row = Row(cents, offer.availability)
            seen = product, Sighting(row, currency, at, offer.is_from, title)
            first = found.setdefault(product.id, seen)
            if first is not None and first[1].row != row:
                found[product.id] = None
    return [each for each in found.values() if each]


def strays(seen: Sequence[Seen]) -> list[Seen]:
    """Those that could order a fetch, of tiles that are not their products' usual ones."""
    return [each for each in seen if leads.stray_matters(*each)]


def weigh(
    seen: Sequence[Seen], page: str, plan: SchedulePlan, shop: Shop
) -> tuple[list[Seen], Worth]:
    """A product counts towards one page only, however many show it."""
    among = sum(bool(product.watchers) for product, _ in seen)
    own: list[Seen] = []
    others: list[Seen] = []
    for each in seen:
        (own if _belongs(*each, page, among) else others).append(each)

    agreeing = [product for product, tile in own if leads.may_cover(product, tile)]
    levels = [(product.schedule.tier, product.schedule.firing_rate) for product in agreeing]
    tier = Lane.HOT if any(tier is Lane.HOT for tier, _ in levels) else Lane.TRACKED
    level = joint_firing_rate(level for _, level in levels)
    pace = plan.list_interval(levels, tier, level, shop)

    refresh = min(shop.hot_interval // 4, shop.tracked_interval // 4, _REFRESH_MAX)
    lasts = 2 * refresh + (2 * pace if pace else shop.min_interval)
    worth, told = Worth(held=len(own)), strays(others)
    if pace:
        worth.pace, worth.key = pace, page_key(tier, level)
        worth.checks = len(agreeing) * plan.proof.stands_in
    elif len(own) > 1:
        worth.idle = len(agreeing)
        worth.pace = survey_interval(shop, watched=len(agreeing) > 1)
        worth.key = page_key(Lane.UNTRACKED, 0)
    for product, tile in own:
        tile.page, tile.among, tile.until, tile.paced = page, among, tile.at + lasts, bool(pace)
        believed = plan.proof.believed and leads.may_speak_for(product, tile)
        awaited = leads.awaits_list(product)
        worth.checks += believed and awaited
        worth.awaited += awaited and not plan.proof.believed
        worth.idle += bool(product.watchers) and product.confirmed is None
        if awaited or _is_news(product, tile, plan, refresh, pace or 0, shop):
            told.append((product, tile))
    return told, worth


def _belongs(product: Product, seen: Sighting, page: str, among: int) -> bool:
    tile = product.leads.tile
    if tile is None or tile.page == page or tile.until < seen.at:
        return True
    return leads.agrees(product, seen.row) and (tile.right is False or among > 2 * tile.among)


def _is_news(
    product: Product, seen: Sighting, plan: SchedulePlan, refresh: int, pace: int, shop: Shop
) -> bool:
    """A page may be read every few seconds, and most of its tiles then need no write."""
    tile, confirmed = product.leads.tile, product.confirmed
    if tile is None or (tile.page, tile.row) != (seen.page, seen.row):
        return True
    if confirmed is not None and confirmed.at >= tile.at:
        return True
    if not product.watchers:
        return seen.at - tile.at >= shop.tracked_interval
    covers = seen.paced and plan.proof.stands_in and leads.may_cover(product, seen)
    return (
        covers != tile.covers
        or seen.at - tile.at >= refresh
        or tile.until < seen.at + pace + refresh
    )
