"""The links of a list: to its products, and to its next page."""

import re
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from selectolax.lexbor import LexborNode

from lowtide.reading.parsing.page import Page

_PAGE_PARAMETERS = r"page|p|pg|paged|pagenumber|pageno|page_?num|currentpage|seite|pagina|strona"
_NUMBERED = re.compile(
    rf"[?&](?:{_PAGE_PARAMETERS})=(\d{{1,5}})(?=&|$)|/(?:page|pn|seite|pagina)[/-](\d{{1,5}})\b",
    re.IGNORECASE,
)
_NAMED_NEXT = ", ".join(
    f"{holder}[{attribute}*=next i]{link}"
    for holder, attribute, link in [
        ("a", "class", ""),
        ("a", "aria-label", ""),
        ("a", "title", ""),
        ("li", "class", " > a"),
    ]
)
_ORIGIN = re.compile(r"https?://[\w.:-]+(?=[/?#]|$)")
_PLAIN_LINK = re.compile(r"(?:https?://[\w.:-]{1,260})?(?!.*/[./])/[!-~]{0,1700}")
_ABOUT_PAGES = re.compile(r"pag|seite|start=|offset=", re.IGNORECASE)


class LinkedPage(Page):
    """A list has hundreds of links, and nearly all are plain enough to resolve by joining."""

    def link(self, href: object) -> str | None:
        if isinstance(href, str) and _PLAIN_LINK.fullmatch(href):
            if href[0] != "/":
                return href
            if origin := _ORIGIN.match(self.url):
                return origin[0] + href
        return super().link(href)

    def leads_away(self, href: str | None) -> bool:
        if href and _PLAIN_LINK.fullmatch(href) and last_segment(href) not in self._segments:
            return True
        return super().leads_away(href)

    @cached_property
    def _segments(self) -> set[str]:
        return {"", *(last_segment(url) for url in (self.url, self.canonical) if url)}


def next_page(page: Page) -> str | None:
    """Call it before the page's menus are detached, since page numbers often stand in one."""
    for node in page.tree.css("link[rel~=next], a[rel~=next]")[:5]:
        if url := _onward(node, page):
            return url
    wanted, base = _number(page.url) + 1, _unnumbered(page.url)
    for node in page.tree.css(f'a[href*="={wanted}"], a[href*="/{wanted}"], a[href*="-{wanted}"]'):
        if _number(node.attrs.get("href") or "", absent=0) == wanted:
            url = _onward(node, page)
            if url and _unnumbered(url) == base:
                return url
    # Carousels and "next product" links are named the same, but leave the path or lead nowhere.
    for node in page.tree.css(_NAMED_NEXT)[:20]:
        url = _onward(node, page)
        is_page = url and (_unnumbered(url) == base or _ABOUT_PAGES.search(url))
        if url and is_page and _number(url, absent=wanted) >= wanted:
            return url
    return None


def page_after(url: str) -> str:
    """For a platform's list, which counts its pages from 1 in `page`."""
    parts = urlsplit(url)
    pairs = [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] != "page"]
    query = urlencode([*pairs, ("page", _number(url) + 1)], safe=",")
    return parts._replace(query=query).geturl()


def is_on_site(url: str, page: Page) -> bool:
    return _site(url) == _site(page.url)


def is_own_page(url: str, page: Page) -> bool:
    """Some shops tell their pages apart by the query alone."""
    if page.leads_away(url) or not page.is_here(url):
        return False
    query = urlsplit(url).query
    return not query or not urlsplit(page.url).query or query == urlsplit(page.url).query


def last_segment(url: str) -> str:
    """What stays the same when a shop links to one product from under several categories."""
    return unquote(url.partition("?")[0].partition("#")[0].rstrip("/").rpartition("/")[2]).lower()


def _onward(node: LexborNode, page: Page) -> str | None:
    url = (page.link(node.attrs.get("href")) or "").partition("#")[0]
    return url if url and url != page.url.partition("#")[0] and is_on_site(url, page) else None


def _number(url: str, absent: int = 1) -> int:
    found = _NUMBERED.search(url.partition("#")[0])
    return int(found[1] or found[2]) if found else absent


def _unnumbered(url: str) -> str:
    return _NUMBERED.sub("", urlsplit(url).path).rstrip("/")


def _site(url: str) -> str:
    return url.partition("//")[2].partition("/")[0].partition("?")[0].lower().removeprefix("www.")
