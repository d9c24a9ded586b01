"""The part of a page that is about its product, with each amount in it labelled and ranked."""

import re

from lowtide.reading.amounts import tidy
from lowtide.reading.parsing.page import Page
from lowtide.reading.visible.labels import label_mentions, states_cut
from lowtide.reading.visible.mentions import Mention, find_mentions
from lowtide.reading.visible.stock import Signs, find_signs
from lowtide.reading.visible.surroundings import Element, Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import BEFORE, PAGE, fold

# A price with this score could stand alone; one with less needs metadata to agree.
CONVINCING = 5.0

_PIECES_BEFORE = 25
_PIECES_AFTER = 260
_OPTION_CLASS = re.compile(r"\b(?:options?|services?|badge|total)\b")
_MAIN_CLASS = re.compile(
    r"\b(?:current|now|final|special|sales?|actual|our|main|primary|product)\b"
)


class View:
    def __init__(self, page: Page, names: list[set[str]]) -> None:
        self._page = page
        self.text = text = Text(page)
        self.titles = text.titles(names)
        self.around = Surroundings(page, [text.nodes[index] for index in self.titles])
        zone: set[int] = set()
        for title in self.titles or [0]:
            reach = _PIECES_AFTER if self.titles else 2 * _PIECES_AFTER
            zone.update(range(max(title - _PIECES_BEFORE, 0), min(title + reach, len(text.pieces))))
        indexes = sorted(zone)
        self.mentions: list[Mention] = []
        self.evidence: set[int] = set()  # pieces that a shop's selectors read, for the shortcut
        self.signs = find_signs(text, self.around, indexes, max(self.titles, default=0))
        # What comes well after the buy button is rarely the price, and is much of the work.
        button = next((i for i in self.signs.live_buttons if i > max(self.titles, default=0)), None)
        end = max(self.titles, default=0) + _PIECES_AFTER // 3 if button is None else button + 15
        self._read(early := [index for index in indexes if index < end])
        if not self.is_convinced() and len(early) < len(indexes):
            self._read(indexes)
        if not (self.is_convinced() or self.signs.buttons or self.signs.sold_out):
            self._look_further(indexes)

    @property
    def title(self) -> str | None:
        if not self.titles:
            return None
        for element in _ancestry(self.element_at(self.titles[0]), 3):
            if element.tag in ("h1", "h2"):
                return tidy(element.node.text(separator=" ")[:1000])
        return tidy(self.text.pieces[self.titles[0]][:1000])

    def element_at(self, index: int) -> Element:
        return self.around.of(self.text.nodes[index])

    def selected(self, selector: str) -> list[Mention]:
        """The amounts inside the elements that a selector finds, in the page's order."""
        found = []
        for node in self._page.tree.css(selector)[:10]:
            span = self.text.span_of(node)
            mentions = find_mentions(self.text, self.around, self._page.market, span, bare=True)
            mentions = [mention for mention in mentions if mention.mark] or mentions
            label_mentions(mentions, self.text, self.around)
            found += mentions
        return found

    def signs_near(self, price: Mention | None) -> Signs:
        """The signs of stock from the title to just past the price and its buy button."""
        anchors = [price.index] if price else []
        anchors += sorted(self.titles, key=lambda title: abs(title - (anchors or [0])[0]))[:1]
        start, end = min(anchors, default=0), max(anchors, default=0)
        button = next((index for index in self.signs.buttons if index >= start - 5), None)
        if button is not None and button < end + 150:
            return self.signs.within(range(start - 8, max(end, button) + 10))
        return self.signs.within(range(start - 8, end + 45))

    def is_convinced(self) -> bool:
        return any(mention.score >= CONVINCING for mention in self.mentions)

    def _look_further(self, indexes: list[int]) -> None:
        """A long gallery or description can stand between the title and the buy box."""
        if not indexes:
            return
        further = list(range(indexes[-1] + 1, min(indexes[-1] + 1200, len(self.text.pieces))))
        signs = find_signs(self.text, self.around, further, 0)
        if signs.live_buttons:
            button, self.signs = signs.live_buttons[0], signs
            self._read(indexes + [index for index in further if -60 < index - button < 15])

    def _read(self, indexes: list[int]) -> None:
        self.mentions = find_mentions(self.text, self.around, self._page.market, indexes)
        label_mentions(self.mentions, self.text, self.around)
        prices = [m for m in self.mentions if m.label in ("current", "from") and m.amount]
        for mention in prices:
            mention.score = self._score(mention)
        # Of the amounts under a title, the first is nearly always the price.
        for title in self.titles:
            shown = [m for m in prices if m.index >= title - 2 and not m.element.hidden and m.mark]
            if shown := [m for m in shown if not m.element.in_picker]:
                plain = (m for m in shown if m.index <= shown[0].index + 6 and not _is_worded(m))
                leader = next(plain, shown[0])
                leader.score = self._score(leader) + 1.5
                # A bundle further down adds up just as well.
                leader.score += 1.5 * (title == min(self.titles) and self._adds_up(leader))
        # A price and its button make a buy box; later boxes sell bundles and other editions.
        first = next((mention for mention in prices if mention.score >= CONVINCING), None)
        end = next((i for i in self.signs.live_buttons if first and i > first.index), None)
        for mention in prices:
            if first and end and mention.index > end and mention.amount != first.amount:
                mention.score = min(mention.score - 3, first.score - 0.5)

    def _score(self, mention: Mention) -> float:
        element = mention.element
        score = max((self._closeness(mention, title) for title in self.titles), default=0)
        gaps = [button - mention.index for button in self.signs.buttons]
        score += max((2 - abs(gap) / 40 for gap in gaps if -6 <= gap <= 80), default=0)
        if mention.in_price_element:
            score += 2 + 0.5 * any(_MAIN_CLASS.search(e.words) for e in element.lineage(3))
        # Only the price has a former price beside it.
        former = [
            m
            for m in self.mentions
            if m.label == "list" and m.amount > mention.amount and abs(m.index - mention.index) <= 3
        ]
        score += 1.5 * bool(former)
        score += 1.5 * any(states_cut(self.text, mention, each) for each in former)
        score += 2 * mention.undercuts
        score -= 2 * any(_OPTION_CLASS.search(e.words) for e in element.lineage(3))
        score -= 2.5 * (not mention.mark) + 3 * element.hidden + 1.5 * element.in_picker
        return score - min(len(mention.before) + len(mention.after), 40) / 20

    def _adds_up(self, mention: Mention) -> bool:
        """Whether a saving and a former price close by differ by just this amount."""
        near = [m for m in self.mentions if abs(m.index - mention.index) <= 8]
        former = {m.amount for m in near if m.label == "list"}
        return any(m.label == "saving" and m.amount + mention.amount in former for m in near)

    def withholds_price(self, before: int | None = None) -> bool:
        """Whether words under the title say that the price must be asked for."""
        start = self.titles[0] + 1 if self.titles else len(self.text.pieces)
        return any(
            len(piece := self.text.pieces[index].strip()) < 50
            and PAGE["on_request"].search(fold(piece))
            and not self.element_at(index).hidden
            for index in range(start, min(start + 12, before or len(self.text.pieces)))
        )

    def _closeness(self, mention: Mention, title: int) -> float:
        gap = mention.index - title
        in_text = 3 / (1 + (gap / 40 if gap >= 0 else -gap / 12))
        return in_text + (mention.element.steps_to(self.element_at(title)) <= 6)


def _is_worded(mention: Mention) -> bool:
    """Whether words that are not known to name the price say what it is, as in "Sample: $3"."""
    caption = mention.caption if mention.before or mention.caption.endswith(":") else ""
    is_named = PAGE["price"].search(caption) or BEFORE["current"].search(caption)
    return len(caption) > 3 and not is_named and mention.label != "from"


def _ancestry(element: Element | None, levels: int) -> list[Element]:
    return [element, *_ancestry(element.parent, levels - 1)] if element and levels else []
