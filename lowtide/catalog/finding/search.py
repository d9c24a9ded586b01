"""A search of one shop for one catalog, and the queue of addresses that a round works through."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal
from urllib.parse import unquote, urlsplit

from msgspec import Struct, field

from lowtide.catalog.finding.survey import Kind, Pointer, may_show_goods
from lowtide.ids import digest
from lowtide.lists.finding import PLATFORM_LISTS, without_variant, without_way
from lowtide.reading import Hints
from lowtide.rewinding import is_ahead
from lowtide.settings import Settings, Shop
from lowtide.urls import normal_or_none

PAGES_MAX = 2000  # lists, sitemaps and other pages in one round
PRODUCTS_MAX = 200_000

_DEPTH_MAX = 4  # links from the first page, where a list's next page is no deeper
_PAGES_FIRST = 50  # read before any product, so that a small shop is ranked whole
_LIKELY = 0.5
_MARKET = re.compile(r"/[a-z]{2}(?:[-_][a-z]{2})?(?=/|$)", re.IGNORECASE)
_AS_WRITTEN = Hints()  # a shop's own hints describe its products' links, and may drop `page`

# Places in the queue, lowest first. Products take a range, by how likely they are.
_EARLY_PAGES, _LIKELY_PRODUCTS, _LATE_PAGES, _OTHER_PRODUCTS = 0, 100, 300, 400
_PAGE_ORDER: list[Kind] = ["list", "robots", "sitemap", "page"]


class Progress(Struct, omit_defaults=True):
    """Of one round."""

    pages: int = 0
    pages_read: int = 0
    products: int = 0
    products_read: int = 0  # with those that gave no product
    unreadable: int = 0
    left_out: int = 0  # addresses past a round's limits
    linked: int = 0
    in_review: int = 0
    listed: bool = False  # a platform's list gave products, so no category need be read
    trouble: str | None = None  # the first page or product that could not be read, and why

    def note(self, url: str, problem: str) -> None:
        self.trouble = self.trouble or f"{url[:200]}: {problem[:300]}"


class Search(Struct, omit_defaults=True):
    catalog: str
    shop: str  # its name when the search was first started
    url: str  # where each round starts
    user: str  # who started it; it goes on only while they may
    due_at: int
    state: Literal["waiting", "searching", "done"] = "waiting"
    gateway: str = ""  # the one that is working on its round
    started_at: int | None = None
    finished_at: int | None = None
    progress: Progress = field(default_factory=Progress)
    problem: str | None = None  # why the last round ended early, or found no product
    version: int = 0

    @property
    def id(self) -> str:
        return f"{self.catalog}-{digest(self.shop)}"

    def is_from_the_future(self, now: int) -> bool:
        """A clock that ran ahead has put it off. Only a finished round is rightly due later."""
        return is_ahead(self.finished_at if self.state == "done" else self.due_at, now)


class Address(Struct, frozen=True, omit_defaults=True):
    """One that a round has met. It is kept when done, so that it is queued only once."""

    search: str
    url: str
    kind: Kind
    place: int | None  # in the queue; None when done
    depth: int = 0
    tries: int = 0
    is_guess: bool = False  # nothing says that there is such a page, or that it is a product

    @property
    def key(self) -> str:
        return f"{self.search}|{digest(self.url, 12)}"


def first_addresses(search: Search, shop: Shop) -> list[Address]:
    parts = urlsplit(search.url)
    origin = f"{parts.scheme}://{parts.netloc}"
    is_sitemap = parts.path.endswith((".xml", ".xml.gz", ".txt"))
    named = [Pointer("sitemap" if is_sitemap else "page", search.url)]
    named += [Pointer("sitemap", url) for url in shop.sitemaps]
    named += [Pointer("page", url) for url in shop.list_pages]
    guessed = [Pointer("list", origin + _market(search.url) + p) for p in PLATFORM_LISTS.values()]
    if not shop.sitemaps:
        guessed.append(Pointer("robots", f"{origin}/robots.txt"))
        guessed.append(Pointer("sitemap", f"{origin}/sitemap.xml"))
    found = {
        each.url: Address(search.id, each.url, each.kind, _page_place(each.kind), is_guess=is_guess)
        for is_guess, pointers in ((True, guessed), (False, named))
        for each in pointers
    }
    return list(found.values())


def addresses_from(
    search: Search,
    source: Address,
    pointers: Iterable[Pointer],
    shop: Shop,
    settings: Settings,
    likelihood: Callable[[str], float],
) -> Iterator[Address]:
    """Those that may be fetched. A shop's page cannot lead a search to another shop or market."""
    market, is_late = _market(search.url), search.progress.pages >= _PAGES_FIRST
    for kind, link, words, is_next in pointers:
        url = normal_or_none(link, shop.hints if kind == "product" else _AS_WRITTEN)
        if url is None or settings.shop_for(url).name != shop.name:
            continue
        if kind == "product" or "?" not in url:
            url = without_way(url)
        is_elsewhere = market and _market(url) not in ("", market)
        if kind != "sitemap" and (is_elsewhere or settings.refusal(shop, url)):
            continue
        depth = source.depth + (not is_next)
        if kind == "product":
            place = _product_place(likelihood(f"{words} {_words_of(url)}"))
            yield Address(search.id, url, kind, place, depth, is_guess=not words)
            if (whole := without_variant(url)) != url:  # which would only repeat one variant
                yield Address(search.id, whole, kind, None)
        elif depth <= _DEPTH_MAX and (
            kind != "page" or is_next or (may_show_goods(url) and not search.progress.listed)
        ):
            place = _page_place(kind, depth, is_late=is_late)
            yield Address(search.id, url, kind, place, depth)


def admit(progress: Progress, new: Address, known: Address | None) -> bool:
    """Whether to store the address, which is then counted."""
    if known is None and new.place is None:
        return True
    if new.place is None or (known is not None and new.kind != "product"):
        return False
    if known is not None and known.kind == "product":
        return known.place is not None and new.place < known.place and not known.tries
    if known is not None and (known.is_guess or new.is_guess):
        return False
    is_product = new.kind == "product"
    if progress.products >= PRODUCTS_MAX if is_product else progress.pages >= PAGES_MAX:
        progress.left_out += 1
        return False
    progress.products += is_product
    progress.pages += not is_product
    if known is not None and known.place is not None:  # what seemed a page needs no survey
        progress.pages -= 1
    return True


def as_page(progress: Progress, address: Address) -> Address | None:
    """For a sitemap's link that led to no product, since a sitemap may name only categories."""
    if progress.listed or not may_show_goods(address.url):
        return None
    depth = _DEPTH_MAX - 1
    place = _page_place("page", depth, is_late=True)
    page = Address(address.search, address.url, "page", place, depth, is_guess=True)
    return page if admit(progress, page, None) else None


def fruitless(progress: Progress) -> str | None:
    """Why a whole round read no product, if so."""
    if progress.products_read > progress.unreadable:
        return None
    cause = progress.trouble or "it has no list, category page or sitemap that Lowtide can read"
    return f"no product was read at this shop: {cause}"


def _page_place(kind: Kind, depth: int = 0, *, is_late: bool = False) -> int:
    return (_LATE_PAGES if is_late else _EARLY_PAGES) + 10 * _PAGE_ORDER.index(kind) + depth


def _product_place(likelihood: float) -> int:
    first = _LIKELY_PRODUCTS if likelihood >= _LIKELY else _OTHER_PRODUCTS
    return first + round(100 * (1 - likelihood))


def _words_of(url: str) -> str:
    return unquote(" ".join(urlsplit(url).path.rstrip("/").split("/")[-2:]))


def _market(url: str) -> str:
    found = _MARKET.match(urlsplit(url).path)
    return found[0] if found else ""
