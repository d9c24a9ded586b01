"""Reads a page's tiles: boxes that stand side by side, each with a product's link and price."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import compress, count, islice

from selectolax.lexbor import LexborNode

from lowtide.reading.amounts import rounded, tidy
from lowtide.reading.currencies import MARK
from lowtide.reading.lists.links import is_on_site
from lowtide.reading.lists.prices import label_in_tile, tile_price
from lowtide.reading.model import Availability, ListedOffer
from lowtide.reading.parsing.page import Page, ancestors
from lowtide.reading.visible.mentions import Mention, mentions_in
from lowtide.reading.visible.surroundings import Element, Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import SOLD_OUT, fold

_PIECES_MAX = 8_000
_LEVELS_MAX = 14
_LINKS_MAX = 60
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"[^\W\d_]{2}")
_MARKED = re.compile(rf"(?<![A-Za-z]){MARK}(?![A-Za-z])")
_ACTION = re.compile(
    r"^(?:#|javascript:|mailto:|tel:)|add[-_]?to[-_]?(?:cart|basket|bag)|\.(?:jpe?g|png|webp)\b"
    r"|[/=-](?:cart|basket|wish-?list|compare|login|quick-?view|showquickview)(?![\w-])"
)
_NAMING = re.compile(r"title|name|product|pdp")
_SIDE_LINK = re.compile(r"swatch|brand|vendor|categor|review|rating|manufacturer")
_TILE_CLASS = re.compile(r"\b(?:product|tile|card|item)\b")


@dataclass(slots=True)
class _Link:
    node: LexborNode
    href: str
    words: str
    score: float


def tile_offers(page: Page) -> Iterator[ListedOffer]:
    text = Text(page)
    titles = [text.nodes[span[0]] for h in page.headings[:1] if (span := text.span_of(h))]
    around = Surroundings(page, titles)
    tiles = _Tiles(_mentions(text, around, page))
    found = []
    for box, mentions in tiles.mentions.items():
        label_in_tile(mentions, text, around)
        if (price := tile_price(mentions)) and (link := tiles.product_link(box)):
            found.append((box, price, link, _shape(link.node)))
    shapes = Counter(shape for *_, shape in found)
    is_repeated = max(shapes.values(), default=0) > 1
    for box, price, link, shape in found:
        # A banner has a link and an amount too, but no others like it.
        if shapes[shape] == 1 and (is_repeated or not _TILE_CLASS.search(box.words)):
            continue
        if (url := page.link(link.href)) and is_on_site(url, page):
            yield ListedOffer(
                url.partition("#")[0] if "#/" not in url else url,
                rounded(price.amount, price.currency),
                price.currency,
                _title(link, box),
                _stock(box, price, text, around),
                price.label == "from",
            )


def _mentions(text: Text, around: Surroundings, page: Page) -> list[Mention]:
    with_digits = compress(count(), map(_DIGIT.search, text.pieces))
    numbered = (index for index in with_digits if _may_be_price(text.pieces[index]))
    mentions = mentions_in(text, around, page.market, islice(numbered, _PIECES_MAX))
    return [mention for mention in mentions if mention.element.region != "chrome"]


def _may_be_price(piece: str) -> bool:
    """Most texts with a digit are names, sizes or counts, which this rules out quickly."""
    if len(piece) > 2000 or len(piece := tidy(piece)) > 140:
        return False
    # A caption's amount may have its mark in the next piece: "From 12", then "€".
    is_bare = not _WORD.search(piece) or (len(piece) < 16 and piece[-1].isdigit()) or ":" in piece
    return is_bare or _MARKED.search(piece) is not None


class _Tiles:
    """A tile is the smallest box around an amount with a like neighbour that links elsewhere."""

    def __init__(self, mentions: list[Mention]) -> None:
        self._links = cache(_links_in)
        self._priced: dict[Element | None, dict[Element, None]] = defaultdict(dict)  # by parent
        lineages = [mention.element.lineage(_LEVELS_MAX) for mention in mentions]
        for lineage in lineages:
            for box in lineage:
                if box in self._priced[box.parent]:
                    break
                self._priced[box.parent][box] = None
        self.mentions: dict[Element, list[Mention]] = defaultdict(list)
        # Kept on `self`, this cache would make a cycle, and the parsed page would outlive its use.
        for is_tile in (cache(self._has_like_neighbour), self._is_lone_tile):
            for mention, lineage in zip(mentions, lineages, strict=True):
                if tile := next(filter(is_tile, lineage), None):
                    self.mentions[tile].append(mention)
            if self.mentions:
                break
        self._tiles_by_href = Counter(
            href for box in self.mentions for href in {link.href for link in self._links(box)}
        )

    def product_link(self, box: Element) -> _Link | None:
        """A link that many tiles share is to a brand or the terms of delivery."""
        shared = self._tiles_by_href
        return max(
            self._links(box),
            key=lambda link: link.score - (shared[link.href] > 2) * 3,
            default=None,
        )

    def _has_like_neighbour(self, box: Element) -> bool:
        neighbours = self._priced[box.parent]
        if len(neighbours) < 2:
            return False
        classes = set(box.classes.split())
        for other in islice(neighbours, 12):
            is_like = other.classes == box.classes or not classes.isdisjoint(other.classes.split())
            if other is not box and other.tag == box.tag and is_like:
                own, others = ({link.href for link in self._links(b)} for b in (box, other))
                if own - others and others - own:
                    return True
        return False

    def _is_lone_tile(self, box: Element) -> bool:
        """A list's last page may hold one product."""
        if not _TILE_CLASS.search(box.words) or not self._links(box):
            return False
        return len(box.node.text(strip=True)) < 400


def _links_in(box: Element) -> list[_Link]:
    """One for each address, scored by how often it is shown, as a picture or a title."""
    found: dict[str, _Link] = {}
    nodes = [box.node] if box.tag == "a" else box.node.css("a[href]")[:_LINKS_MAX]
    for node in nodes:
        attributes, parent = node.attributes, node.parent
        href = (attributes.get("href") or "").strip()
        address = href.partition("#")[0]
        if not href or parent is None or (address not in found and _ACTION.search(href.lower())):
            continue
        words = tidy(node.text(separator=" ")[:600])
        is_named, is_aside = _by_class(
            f"{attributes.get('class')} {parent.attrs.get('class')}"[:400]
        )
        is_title = is_named or parent.tag in ("h2", "h3", "h4", "h5")
        score = 1 + is_title + min(words.count(" "), 4) / 4 + (not words)
        score *= 0.2 if is_aside else 1
        link = found.setdefault(address, _Link(node, href, words, 0))
        link.score += score
        if words and (not link.words or (is_title and len(words) > len(link.words))):
            link.words = words
    return list(found.values())


@lru_cache(maxsize=256)
def _by_class(names: str) -> tuple[bool, bool]:
    """Whether a link is called the product's name, and whether it is called something else's."""
    return bool(_NAMING.search(names.lower())), bool(_SIDE_LINK.search(names.lower()))


def _shape(link: LexborNode) -> tuple[str | None, ...]:
    return tuple(node.tag for node in islice(ancestors(link), 40))


def _title(link: _Link, box: Element) -> str | None:
    heading = box.node.css_first("h2, h3, h4, h5")
    names = [tidy(heading.text(separator=" ")[:600]) if heading else "", link.words]
    # A link around the whole tile has its price and badges in its text too.
    if link.node.css_first("img, div") and (named := box.node.css("[class*=title], [class*=name]")):
        names.insert(1, tidy(named[0].text(separator=" ")[:600]))
    if not any(names) and (picture := box.node.css_first("img[alt]")):
        names = [tidy(picture.attrs.get("alt") or "")]
    return next((name[:200] for name in names if name), None)


def _stock(box: Element, price: Mention, text: Text, around: Surroundings) -> Availability | None:
    """Only selling out is told: a tile that says nothing may or may not be in stock."""
    if not SOLD_OUT.search(fold(box.node.text(separator=" ", strip=True)[:1500])):
        return None
    for index in text.span_of(box.node):
        if len(words := tidy(text.pieces[index][:200])) < 40 and SOLD_OUT.begins(fold(words)):
            element = around.of(text.nodes[index])
            # Some themes put the badge in every price, and let a style sheet show it.
            is_template = element.steps_to(price.element) <= 4 and "badge" in element.words
            if not (element.hidden or element.in_picker or is_template):
                return "out_of_stock"
    return None
