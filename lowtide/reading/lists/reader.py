"""The way in: one page of a list becomes its offers."""

import logging
from dataclasses import replace

from msgspec import structs

from lowtide.reading.currencies import code_of, market_for
from lowtide.reading.hints import Hints
from lowtide.reading.kinds import PROBLEMS
from lowtide.reading.lists import declared
from lowtide.reading.lists.links import LinkedPage, is_on_site, is_own_page, last_segment, next_page
from lowtide.reading.lists.platforms import OFFERS_MAX, read_platform_list
from lowtide.reading.lists.tiles import tile_offers
from lowtide.reading.model import ListedOffer, ListPage, PageKind, Reading
from lowtide.reading.parsing.limits import RefusedError, check_markup
from lowtide.reading.parsing.menus import without_menus
from lowtide.reading.parsing.page import Page
from lowtide.reading.parsing.source import decode

logger = logging.getLogger(__name__)

_FEW_TILES = 4  # may be a strip of suggestions, beside a list that scripts draw
# Page numbers often stand in a `nav`, and may be as many as a menu's links.
_OF_THE_LIST = (b"<h1", b">2<", b"next", b"Next", b"agination", b"page=", b"/page/")


def extract_listing(
    body: bytes | str, url: str, *, content_type: str | None = None, hints: Hints | None = None
) -> ListPage:
    """Reads a category page, or a page of Shopify's or WooCommerce's list, served at `url`.

    On a product's page it finds the other products. Never raises: `problem` says why it found none.
    """
    try:
        source = decode(body, url, content_type, hints)
        if source.html[:1000].lstrip().startswith((b"{", b"[")):
            market = market_for(source.hints.locale, source.hints.currency)
            return read_platform_list(source.text, source.url, market)
        check_markup(markup := without_menus(source.html, _OF_THE_LIST))
        # The other hints describe a product's page, and leave out just what is wanted here.
        money = Hints(locale=source.hints.locale, currency=source.hints.currency)
        return _read_page(LinkedPage(markup, source.url, money))
    except RefusedError as refusal:
        return ListPage(problem=str(refusal))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a panic in a compiled library is not an Exception
        logger.warning("Could not read the list at %s", url, exc_info=True)
        return ListPage(problem="the page could not be processed")


def with_list(
    reading: Reading, body: bytes, url: str, content_type: str | None, hints: Hints | None
) -> Reading:
    """Adds the offers of a page that turned out not to be one product's."""
    if reading.kind not in (PageKind.LISTING, PageKind.OTHER, PageKind.SHELL):
        return reading
    listed = extract_listing(body, url, content_type=content_type, hints=hints)
    if not listed.offers:
        return reading
    problem = PROBLEMS[PageKind.LISTING]
    return structs.replace(reading, kind=PageKind.LISTING, problem=problem, listed=listed)


def _read_page(page: Page) -> ListPage:
    page.url = page.url or page.canonical or ""  # a saved page still names its home
    next_url = next_page(page)
    stated = _others(list(declared.json_ld_offers(page)), page)
    currency = (
        page.market.currency
        or next((offer.currency for offer in stated if offer.currency), None)
        or code_of(page.meta.get("og:price:currency"), page.market)
        or declared.shopify_currency(page)
    )
    page.market = replace(page.market, currency=currency)
    tiles = _others(list(tile_offers(page)), page)
    if len(tiles) + len(stated) <= _FEW_TILES:
        embedded = list(declared.shopify_offers(page)) or list(declared.embedded_offers(page))
        stated += _others(embedded, page)
    offers = _merged(tiles, stated)[:OFFERS_MAX]
    return ListPage(offers, next_url, None if offers else "the page lists no products with a price")


def _others(offers: list[ListedOffer], page: Page) -> list[ListedOffer]:
    return [o for o in offers if is_on_site(o.url, page) and not is_own_page(o.url, page)]


def _merged(tiles: list[ListedOffer], stated: list[ListedOffer]) -> tuple[ListedOffer, ...]:
    """What a visitor sees comes first, since metadata often keeps the price from before a sale."""
    by_segment = {last_segment(offer.url): offer for offer in stated}
    found: dict[str, ListedOffer] = {}
    for tile in tiles:
        if (twin := by_segment.get(last_segment(tile.url))) and twin.price == tile.price:
            stock = tile.availability or twin.availability
            tile = structs.replace(
                tile, availability=stock, currency=tile.currency or twin.currency
            )
        found.setdefault(tile.url, tile)
    shown = {last_segment(url) for url in found}
    for offer in stated:
        if last_segment(offer.url) not in shown:
            found.setdefault(offer.url, offer)
    return tuple(found.values())
