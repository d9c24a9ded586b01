"""A parsed page, with the few things that every signal needs to know about it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from functools import cached_property
from urllib.parse import urljoin, urlsplit

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from lowtide.reading.currencies import market_for, region_of
from lowtide.reading.hints import Hints
from lowtide.reading.model import Landmark
from lowtide.reading.parsing.assembly import place_streamed
from lowtide.reading.words import words_of

UNSEEN_TAGS = ("script", "style", "svg", "noscript", "textarea", "select")

_WANTED_TAGS = ", ".join([*UNSEEN_TAGS, "meta, h1, input, nav, footer, template"])
_WANTED = f":not(div, a, span, li):is({_WANTED_TAGS})"  # most elements fail the short test
_ANNOTATED = (
    "[itemprop], [typeof], form[data-product_variations], div#product-details, "
    "span[data-price-amount]"
)
_ABSOLUTE = re.compile(r"https?://[^/\s]\S*")
_PATH_LOCALE = re.compile(r"/(?:[a-z]{2}[-_])?([a-z]{2})(?:/|$)", re.IGNORECASE)


class Page:
    def __init__(self, html: bytes, url: str, hints: Hints, today: date | None = None) -> None:
        self.today = today
        self.html = html
        self.url = url
        self.hints = hints
        self.tree = LexborHTMLParser(html, scripting=True, options=LexborDocumentOptions.WO_EVENTS)
        # Where the evidence stands in the page's bytes, noted by each signal for the shortcut.
        self.landmarks: list[Landmark] = []
        self.by_tag = self._by_tag()
        if place_streamed(self.tree, self.by_tag["template"], len(html)):
            self.by_tag = self._by_tag()
        self.annotated = self.tree.css(_ANNOTATED)  # microdata, RDFa and platforms' attributes
        self.scripts, self.headings = self.by_tag["script"], self.by_tag["h1"]
        self.meta = self._meta()
        title, link = self.tree.css_first("title"), self.tree.css_first("link[rel=canonical]")
        self.title = "" if title is None else " ".join(title.text()[:500].split())
        self.canonical = None if link is None else self.link(link.attrs.get("href"))
        self._slug = path_of(self.canonical or url).rpartition("/")[2]
        self.names = [words_of(name) for name in (self.meta.get("og:title"), self.title) if name]
        self.language = (self.tree.root and self.tree.root.attrs.get("lang")) or ""
        market = market_for(hints.locale, hints.currency)
        self.market = replace(market, regions=(*market.regions, *self._regions()))

    @cached_property
    def checked(self) -> list[LexborNode]:
        """The radio buttons and options that the page opens with."""
        inputs = (node for node in self.by_tag["input"][:1000] if "checked" in node.attrs)
        options = (node.css_first("option[selected]") for node in self.by_tag["select"][:30])
        return [*(n for n in inputs if n.attrs.get("type") == "radio"), *filter(None, options)]

    def link(self, href: object) -> str | None:
        """The absolute form of a link in the page, if it leads to the web."""
        if not isinstance(href, str) or not href.strip() or len(href) > 2048:
            return None
        try:
            url = href.strip()
            url = url if _ABSOLUTE.fullmatch(url) else urljoin(self.url, url)
            return url if urlsplit(url).scheme in ("http", "https") else None
        except ValueError:
            return None

    def is_here(self, href: object) -> bool:
        """Whether a link has this page's path, whatever its query."""
        url = self.link(href)
        paths = {path_of(own) for own in (self.url, self.canonical) if own}
        return url is not None and path_of(url) in paths

    def leads_away(self, href: str | None) -> bool:
        if not href or href.startswith(("#", "?")) or "cart" in href:
            return False
        if href.startswith(("/", "http")) and self._slug not in href.lower():
            return True  # the usual case, settled without resolving the link
        return self.link(href) is not None and not self.is_here(href)

    def _by_tag(self) -> dict[str | None, list[LexborNode]]:
        """One query for the elements that any signal needs, as each query walks the whole tree."""
        found = defaultdict(list)
        for node in self.tree.css(_WANTED):
            found[node.tag].append(node)
        return found

    def _meta(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for node in self.by_tag["meta"][:1000]:
            attributes = node.attributes
            name = attributes.get("property") or attributes.get("name")
            if name and (content := attributes.get("content")):
                found.setdefault(name.lower(), content.strip())
        return found

    def _regions(self) -> list[str]:
        parts = urlsplit(self.url)
        in_path = _PATH_LOCALE.match(parts.path)
        # Many templates say en-US wherever they are used, so the address comes first.
        domain = (parts.hostname or "").rpartition(".")[2]
        regions = [
            domain if domain != "co" or ".com.co" in parts.netloc else None,
            in_path and in_path[1],
            region_of(self.language),
            region_of(self.meta.get("og:locale", "")),
        ]
        return [region.upper() for region in regions if region]


def ancestors(node: LexborNode) -> Iterator[LexborNode]:
    """Nearest first, ending with the document, which is no element."""
    while (parent := node.parent) is not None:
        yield (node := parent)


def path_of(url: str) -> str:
    return urlsplit(url).path.rstrip("/").lower()
