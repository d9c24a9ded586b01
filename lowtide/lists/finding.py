"""The lists that a product's page points to: its category, and its platform's list of products."""

import html
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

from lowtide.reading import Hints, ListedOffer
from lowtide.urls import host_of, normal_or_none

PLATFORM_LISTS = {
    b"Shopify.shop": "/products.json?limit=250",
    b"plugins/woocommerce/": "/wp-json/wc/store/v1/products?per_page=100",
}
# Only the bytes near a trail are parsed, which costs a small part of what the whole page would.
_WINDOW = 6000
_TRAILS_MAX = 20
_TRAIL = re.compile(rb"<(?:nav|ol|ul|div|p|span|section)\s[^<>]{0,300}?(?i:breadcrumb)")
_DECLARED = re.compile(rb'"@type"\s*:\s*"BreadcrumbList"')
_STEP = re.compile(r'"item"\s*:\s*(?:\{[^{}]{0,500}?"(?:@id|url)"\s*:\s*)?"([^"]{1,2000})"')
# What a list adds to a product's link: the way to it, or its first variant.
_WAY = re.compile(r"/collections/[^/?]+(?=/products/)|\?cgid=[^&]*$|&cgid=[^&]*")
_VARIANT = re.compile(r"\?variant=\d+$")


def lists_named(body: bytes, url: str, hints: Hints) -> tuple[str, ...]:
    """All are on the page's own host."""
    found = [urljoin(url, path) for marker, path in PLATFORM_LISTS.items() if marker in body]
    category = _category(_declared(body), url, hints) or _category(_shown(body), url, hints)
    return (*found, category) if category else tuple(found)


def links_of(offers: Iterable[ListedOffer], hints: Hints) -> list[tuple[str, ListedOffer]]:
    """Each link under which a tile's product may be known. A wrong guess will not agree."""
    found: list[tuple[str, ListedOffer]] = []
    guessed: dict[str, ListedOffer] = {}
    for offer in offers:
        if url := normal_or_none(offer.url, hints):
            found.append((url, offer))
            plain = without_way(url)
            guessed.setdefault(plain, offer)
            guessed.setdefault(without_variant(plain), offer)
    given = {url for url, _ in found}
    return found + [(url, offer) for url, offer in guessed.items() if url not in given]


def without_way(url: str) -> str:
    return _WAY.sub("", url)


def without_variant(url: str) -> str:
    return _VARIANT.sub("", url)


def _declared(body: bytes) -> list[str]:
    if not (match := _DECLARED.search(body)):
        return []
    text = body[match.end() : match.end() + _WINDOW].decode(errors="replace")
    steps = text.partition("]")[0]
    return [html.unescape(link.replace("\\/", "/")) for link in _STEP.findall(steps)]


def _shown(body: bytes) -> list[str]:
    at = 0
    for _ in range(_TRAILS_MAX):
        if not (match := _TRAIL.search(body, at)):
            break
        at, text = match.end(), body[match.start() : match.start() + _WINDOW]
        trail = LexborHTMLParser(text.decode(errors="replace")).css_first("body > *")
        if links := trail and [each.attributes["href"] or "" for each in trail.css("a[href]")]:
            return links
    return []


def _category(trail: list[str], url: str, hints: Hints) -> str | None:
    """The narrowest step that is neither the product nor the home page."""
    here = urlsplit(url)
    for link in reversed(trail):
        with suppress(ValueError):
            if step := normal_or_none(urljoin(url, link), hints):
                parts = urlsplit(step)
                is_home = parts.path == "/" and not parts.query
                is_own = parts.path == here.path and parts.query in ("", here.query)
                if host_of(step) == host_of(url) and not (is_home or is_own):
                    return step
    return None
