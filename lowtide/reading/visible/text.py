"""The page's text as a row of pieces, one for each text node, and the title's place among them."""

import re
from functools import cached_property
from itertools import compress, count, islice, repeat
from operator import attrgetter

from selectolax.lexbor import LexborNode

from lowtide.reading.amounts import amounts_in, tidy
from lowtide.reading.model import Landmark
from lowtide.reading.parsing.limits import within_depth
from lowtide.reading.parsing.page import UNSEEN_TAGS, Page, ancestors
from lowtide.reading.words import BUY, fold, likeness, words_of

_NODES_MAX = 60_000
_SPACERS = " \t\r\n\xa0\u2009\u200a\u200b\u200c\u200d\u200e\u200f\u202f\u2060\u3000\ufeff"
# Text that no shop would write as a character reference, so that it can be found in the bytes.
_LITERAL = re.compile(r"[A-Za-z0-9][A-Za-z0-9.,]*(?: [A-Za-z0-9.,]+)*|\w+")


class Text:
    """Building this detaches scripts, selectors and the like from the page's tree."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self.nodes: list[LexborNode] = []
        self.pieces: list[str] = []
        body = page.tree.body
        if body is not None:
            _prune(page)
            # Elements are let go as they pass: holding them all keeps the collector busy.
            walk = islice(body.traverse(include_text=True, skip_empty=True), _NODES_MAX)
            texts = list(filter(attrgetter("is_text_node"), within_depth(walk)))
            pieces = [node.text_content or "" for node in texts]
            # A spacer between an amount and its mark must not keep them apart.
            kept = list(map(str.strip, pieces, repeat(_SPACERS)))
            self.nodes, self.pieces = list(compress(texts, kept)), list(compress(pieces, kept))

    def span_of(self, element: LexborNode) -> range:
        """The pieces inside an element."""
        walk = islice(element.traverse(include_text=True, skip_empty=True), 2000)
        inside = [self._index[n.mem_id] for n in walk if n.mem_id in self._index]
        return range(inside[0], inside[-1] + 1) if inside else range(0)

    def landmark(self, index: int) -> Landmark:
        piece = self.pieces[index]
        run = max(_LITERAL.findall(piece[:1000]) or [piece.strip()], key=len)[:40]
        if self._is_label(index):
            return Landmark("label", run)
        # The brackets of the tags around it make a short needle far rarer.
        needle = ">" * piece.startswith(run) + run
        if piece == run or (piece.endswith(run) and not piece.startswith(run)):
            needle += "<" * (index + 1 < len(self.pieces))
        same = [self.pieces.index(piece)]
        for _ in range(self.pieces.count(piece) - 1):
            same.append(self.pieces.index(piece, same[-1] + 1))
        alike = [n for n in same if not self._is_label(n)]
        return Landmark("text", needle, alike.index(index), len(alike), piece)

    def titles(self, names: list[set[str]]) -> list[int]:
        """The pieces where the product's title starts, best first. Layouts may repeat it."""
        page = self._page
        if page.hints.title_selector:
            for node in page.tree.css(page.hints.title_selector)[:3]:
                if span := self.span_of(node):
                    return [span[0]]
        headings = self._fits(page.headings[:40], names)
        if max(headings.values(), default=0) < 0.35 and names:
            others = self._fits(page.tree.css("h2, h3, [itemprop=name]")[:150], names)
            others = {index: fit for index, fit in others.items() if not self._is_linked(index)}
            if (fit := max(others.values(), default=0)) < 0.65:
                loose = self._loose_fits(names)
                if fit < 0.5 or max(loose.values(), default=0) > fit + 0.1:
                    others = loose
            if max(others.values(), default=0) >= 0.5:
                headings = others
        best = max(headings.values(), default=0)
        return [index for index, fit in headings.items() if fit >= best - 0.05][: 3 if best else 1]

    @cached_property
    def whole(self) -> str:
        return "\n".join(self.pieces)

    @cached_property
    def _index(self) -> dict[int, int]:
        return dict(zip(map(attrgetter("mem_id"), self.nodes), count()))

    def _is_label(self, index: int) -> bool:
        parent = self.nodes[index].parent
        return parent is not None and parent.tag == "input"

    def _is_linked(self, index: int) -> bool:
        """Whether a piece is in a link to another page, as the names of similar products are."""
        for node in islice(ancestors(self.nodes[index]), 8):
            if node.tag == "a":
                return self._page.leads_away(node.attrs.get("href"))
        return False

    def _fits(self, elements: list[LexborNode], names: list[set[str]]) -> dict[int, float]:
        fits = {}
        for element in elements:
            if span := self.span_of(element):
                words = words_of(" ".join(self.pieces[span.start : span.stop]))
                fit = max((likeness(words, name) for name in names), default=0)
                # A logo in a heading repeats the shop's name from the page's title.
                is_logo = element.css_first('a[href="/"], img') is not None and len(words) < 4
                is_stray_word = len(words) == 1 and fit < 0.7
                fits[span[0]] = fit / 4 if is_logo or is_stray_word else fit
        return fits

    def _loose_fits(self, names: list[set[str]]) -> dict[int, float]:
        fits = {}
        for index, piece in enumerate(self.pieces[:2500]):
            if 8 < len(piece) < 300 and len(words := words_of(piece)) > 1:
                fit = max(likeness(words, name) for name in names)
                parent = self.nodes[index].parent
                is_plain = parent is not None and parent.tag not in ("a", "title")
                if fit >= 0.5 and is_plain and not self._is_linked(index):
                    fits[index] = fit
        return fits


def _prune(page: Page) -> None:
    """Detaches what is never about the product, and gives controls the text that they show."""
    for node in page.by_tag["input"][:1000]:
        is_button = node.attrs.get("type") in ("submit", "button", "image")
        if is_button and (label := node.attrs.get("value") or node.attrs.get("alt")):
            node.insert_child(label)
    # Old layouts, which have no heading, draw their buttons.
    for node in () if page.headings else page.tree.css("a > img, button > img, [type=image]")[:300]:
        alt, file = node.attrs.get("alt") or "", (node.attrs.get("src") or "").rpartition("/")[2]
        words = fold(alt[:50] or re.sub(r"[\W_]+|(?<=add)(?=to)|(?<=to)(?=[bc]a)", " ", file[:50]))
        if node.first_child is None and (button := BUY.search(words)):
            node.insert_child(button[0])
    for node in page.by_tag["select"][:30]:
        option = node.css_first("option[selected]") or node.css_first("option")
        words = tidy(option.text()[:140]) if option else ""
        if any(amounts_in(words, page.market, marked_only=True)):
            shown = page.tree.create_node("label")
            shown.attrs["class"] = "selected"
            shown.insert_child(words)
            node.insert_before(shown)
    unseen = [node for tag in UNSEEN_TAGS for node in page.by_tag[tag]]
    # Menus hold thousands of nodes, but an unclosed one can also hold the whole page.
    if page.headings:
        menus = [*page.by_tag["nav"][:20], *page.by_tag["footer"][-1:]]
        unseen += [node for node in menus if node.css_first("h1") is None]
    if page.hints.ignore_selectors:
        unseen += page.tree.css(", ".join(page.hints.ignore_selectors))
    for node in {node.mem_id: node for node in unseen}.values():
        if node.tag != "html":
            node.decompose(recursive=False)
