"""Recognises the pages that are not about one product, and says what they are."""

import re

from lowtide.reading.declared.gather import Declared
from lowtide.reading.model import PageKind
from lowtide.reading.parsing.page import Page, path_of
from lowtide.reading.visible.view import View
from lowtide.reading.words import PAGE, fold, likeness, words_of

PROBLEMS = {
    PageKind.BLOCKED: "the shop answered with a block page or a robot check",
    PageKind.CONSENT: "the shop asks for consent before it shows the page",
    PageKind.SHELL: "the page is an empty shell that scripts fill in",
    PageKind.NOT_FOUND: "the shop says that the page does not exist",
    PageKind.LISTING: "the page lists several products",
    PageKind.OTHER: "the page does not look like a product's",
}

_SHORT_PAGE = 2_500  # characters of text; a wall has little else on it
_CHALLENGE = re.compile(
    rb"captcha-delivery\.com|px-captcha|_Incapsula_Resource\?[CS]WUD|cf-browser-verification|_cf_chl_opt"
    rb"|validateCaptcha|sec-if-cpt|awsWafCookie|/splashui/challenge"
)
_LISTING_ADDRESS = re.compile(
    r"/(?:search|s|suche|recherche|catalogsearch/result|sch/i\.html|collections/[^/]+)$"
    r"|/product-category/"
)


def obstacle(page: Page, declared: Declared, view: View) -> PageKind | None:
    """The kind of a page on which no amount is to be believed."""
    headline = fold(f"{page.title[:200]}\n{view.title or ''}")
    if any(offer.amounts for claim in declared.claims for offer in claim.offers):
        return PageKind.LISTING if _declares_a_result(page, declared, view, headline) else None
    may_list = not declared.is_product and len(view.text.whole) > 200
    if may_list and _LISTING_ADDRESS.search(path_of(page.url)):
        return PageKind.LISTING
    # A product's name can hold any of the words below: "404 Jeans", "Forbidden Planet".
    signs = view.signs_near(None)
    if view.shows_a_price() and (signs.buttons or signs.in_stock or signs.sold_out):
        return None
    if may_list and PAGE["listing"].search(headline):
        return PageKind.LISTING
    if PAGE["not_found"].search(headline) or re.search(r"(?m)^\W*404\b", headline):
        return PageKind.NOT_FOUND
    if len(view.text.whole) > 4 * _SHORT_PAGE:
        return None
    words = fold(" ".join(view.text.whole.split()))
    if len(words) >= _SHORT_PAGE or declared.is_product:
        return None
    blocked = PAGE["blocked"].search(f"{headline} {words}") or _CHALLENGE.search(
        page.html, 0, 200_000
    )
    return PageKind.BLOCKED if blocked else None


def _declares_a_result(page: Page, declared: Declared, view: View, headline: str) -> bool:
    """A search or category page may declare one of its results as if it were its own product."""
    if PAGE["results"].search(headline):
        return True
    if not (view.title and _LISTING_ADDRESS.search(path_of(page.url))):
        return False
    return all(likeness(name, words_of(view.title)) < 0.8 for name in declared.own_names)


def kind_without_price(page: Page, declared: Declared, view: View) -> PageKind:
    words = fold(" ".join(view.text.whole[:30_000].split()))
    others = {m.amount for m in view.mentions if m.label in ("related", "current")}
    signs = view.signs_near(None)
    has_offers = any(claim.offers for claim in declared.claims)
    if declared.is_listing and not has_offers:
        return PageKind.LISTING
    if len(words) < 200 and page.scripts and not view.mentions and not signs.sold_out:
        return PageKind.CONSENT if PAGE["consent"].search(words) else PageKind.SHELL
    says_sold_out = any(0 < i - title < 6 for i in signs.sold_out for title in view.titles)
    if has_offers or (signs.sold_out and view.titles and (says_sold_out or len(others) < 3)):
        return PageKind.PRODUCT
    tiles = sum(mention.label == "related" for mention in view.mentions)
    if not declared.is_product and (tiles > 5 or _LISTING_ADDRESS.search(path_of(page.url))):
        return PageKind.LISTING
    if _is_unfilled(page, view):
        return PageKind.SHELL
    if declared.is_product or _has_own_id(page):
        return PageKind.PRODUCT
    if len(words) < _SHORT_PAGE and PAGE["consent"].search(words) and not view.mentions:
        return PageKind.CONSENT
    start = view.titles[0] if view.titles else 0
    if PAGE["not_found"].search(fold(" ".join(view.text.pieces[start : start + 6])[:400])):
        return PageKind.NOT_FOUND
    if len(others) > 2 or PAGE["listing"].search(words):
        return PageKind.LISTING
    return PageKind.PRODUCT if signs.buttons and view.titles else PageKind.OTHER


def _is_unfilled(page: Page, view: View) -> bool:
    """A frame that was served with its header and footer, and an empty place for the rest."""
    if not page.scripts or any(not mention.element.region for mention in view.mentions):
        return False
    mounts = page.tree.css(
        "#root, #app, #__next, #__nuxt, app-root, [data-reactroot], main, .price"
    )
    return any(len(mount.text(strip=True)) < 15 for mount in mounts[:5])


def _has_own_id(page: Page) -> bool:
    pattern, selector = page.hints.id_pattern, page.hints.title_selector
    return bool(
        pattern and selector and re.search(pattern, page.url) and page.tree.css_first(selector)
    )
