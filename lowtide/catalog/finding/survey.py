"""Where one of a shop's pages leads: to products, to further pages, or to sitemaps."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from lowtide.observations import Cause, Failure
from lowtide.reading import Hints, PageKind, extract, extract_listing
from lowtide.reading.lists.links import LinkedPage
from lowtide.reading.parsing.limits import RefusedError, check_markup
from lowtide.reading.parsing.source import decode
from lowtide.sources.robots import Robots, robots_text
from lowtide.sources.sitemaps import read_sitemap

# A "list" is a platform's, and a "page" is any HTML page that may show products or lead to some.
Kind = Literal["robots", "sitemap", "list", "page", "product"]

_PAGE_LINKS_MAX = 1000
_PLATFORMS = ("shopify", "woocommerce")
_NO_GOODS = re.compile(
    r"/(?:(?:my-?)?account|log-?in|sign-?(?:in|up)|log-?out|register|customer|cart|basket|checkout"
    r"|wishlist|compare|search|blogs?|news|policies|privacy|terms|contact|about|help|faq|careers"
    r"|wp-admin|feed|cdn-cgi)(?:-us|-policy)?(?:[/.]|$)"
    r"|\.(?:jpe?g|png|gif|webp|svg|pdf|zip|css|js|mp4|atom|rss)$",
    re.IGNORECASE,
)
# Any other parameter sorts or filters, and there is no end to those combinations.
_NAMES_A_PAGE = re.compile(
    r"(?i)(?:route|path|controller|c|cat|cgid|cpath|id|(?:id_)?category(?:_?id)?|page)=[^&]*"
)


class Pointer(NamedTuple):
    kind: Kind
    url: str  # as the shop wrote it
    words: str = ""  # what the page says of a product
    is_next: bool = False  # the same list goes on there


class Survey(NamedTuple):
    pointers: list[Pointer]
    problem: str | None = None  # why it could not be read, or not to its end


def survey(
    kind: Kind, body: bytes, url: str, content_type: str | None, hints: Hints
) -> Survey | Failure:
    """A failure means that the page is a block."""
    if kind == "robots":
        sitemaps = Robots(robots_text(200, body) or "").sitemaps
        return Survey([Pointer("sitemap", link) for link in sitemaps])
    if kind == "sitemap":
        return _sitemap(body)
    listed = extract_listing(body, url, content_type=content_type, hints=hints)
    # Some shops answer any address with their home page.
    if kind == "list" and not all(offer.signal in _PLATFORMS for offer in listed.offers):
        return Survey([])
    pointers = [
        Pointer("product", offer.url, f"{offer.title or ''} {offer.sku or ''}".strip())
        for offer in listed.offers
    ]
    if listed.next_url and (listed.offers or kind == "page"):
        pointers.append(Pointer(kind, listed.next_url, is_next=True))
    if kind == "page":
        reading = extract(body, url, content_type=content_type, hints=hints)
        if reading.kind is PageKind.BLOCKED:
            return Failure(Cause.BLOCKED, reading.problem or "the shop blocks Lowtide")
        if reading.kind is PageKind.PRODUCT:
            pointers.append(Pointer("product", url, reading.title or url))
        with suppress(RefusedError):
            pointers += [Pointer("page", link) for link in _links(body, url, content_type, hints)]
    return Survey(pointers)


def may_show_goods(url: str) -> bool:
    parts = urlsplit(url)
    pairs = filter(None, parts.query.split("&"))
    return not _NO_GOODS.search(parts.path) and all(map(_NAMES_A_PAGE.fullmatch, pairs))


def _sitemap(body: bytes) -> Survey:
    pointers: list[Pointer] = []
    try:
        for entry in read_sitemap(body):
            pointers.append(Pointer("sitemap" if entry.is_sitemap else "product", entry.url))
    except ValueError as error:
        return Survey(pointers, str(error))
    return Survey(pointers)


def _links(body: bytes, url: str, content_type: str | None, hints: Hints) -> list[str]:
    html = decode(body, url, content_type, hints).html
    check_markup(html)
    page = LinkedPage(html, url, Hints())
    anchors = page.tree.css("a[href]:not([rel~=nofollow])")[:_PAGE_LINKS_MAX]
    links = (page.link(anchor.attrs.get("href")) for anchor in anchors)
    return list(dict.fromkeys(link.partition("#")[0] for link in links if link))
