"""The part of a page that is about its product, with each amount in it labelled and ranked."""

from collections import Counter
from decimal import Decimal
from functools import cached_property
from itertools import takewhile

from lowtide.reading.amounts import tidy
from lowtide.reading.parsing.page import Page
from lowtide.reading.visible.labels import label_mentions
from lowtide.reading.visible.mentions import MENTIONS_MAX, Mention, find_mentions, mentions_in
from lowtide.reading.visible.stock import Signs, find_signs
from lowtide.reading.visible.surroundings import Element, Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import PAGE, fold

_PIECES_BEFORE = 25
_PIECES_AFTER = 260
_PIECES_BEYOND = 15  # the buy button


class View:
    def __init__(self, page: Page, names: list[set[str]], declared: Decimal | None = None) -> None:
        """`declared` is the one amount that the page's metadata gives, if it gives just one."""
        self._page = page
        self.text = text = Text(page)
        self.titles = text.titles(names)
        self.around = Surroundings(page, [text.nodes[index] for index in self.titles])
        zone: set[int] = set()
        for title in self.titles or [0]:
            reach = _PIECES_AFTER if self.titles else 2 * _PIECES_AFTER
            zone.update(range(max(title - _PIECES_BEFORE, 0), min(title + reach, len(text.pieces))))
        indexes, title = sorted(zone), max(self.titles, default=0)
        self.mentions: list[Mention] = []
        self.evidence: set[int] = set()  # pieces that a shop's selectors read, for the shortcut
        self.signs = find_signs(text, self.around, indexes, title)
        # What comes well after the buy button is rarely the price, and is much of the work.
        button = next((index for index in self.signs.live_buttons if index > title), None)
        end = title + _PIECES_AFTER // 3 if button is None else button + _PIECES_BEYOND
        self._read([index for index in indexes if index < end], declared)
        if not self.shows_a_price() and indexes and indexes[-1] >= end:
            self._read(indexes)
        if not (self.shows_a_price() or self.signs.buttons or self.signs.sold_out):
            self._look_further(indexes)

    @cached_property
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

    def shows_a_price(self) -> bool:
        """Whether an amount looks enough like a price for the search to end."""
        return any(
            mention.label in ("current", "from")
            and mention.amount
            and mention.mark
            and not mention.element.hidden
            and any(mention.index > title - 8 for title in self.titles or [0])
            and (mention.in_price_element or len(mention.before + mention.after) < 12)
            for mention in self.mentions
        )

    def _look_further(self, indexes: list[int]) -> None:
        """A long gallery or description can stand between the title and the buy box."""
        if not indexes:
            return
        further = list(range(indexes[-1] + 1, min(indexes[-1] + 1200, len(self.text.pieces))))
        signs = find_signs(self.text, self.around, further, 0)
        if signs.live_buttons:
            button, self.signs = signs.live_buttons[0], signs
            self._read(indexes + [index for index in further if -60 < index - button < 15])

    def _read(self, indexes: list[int], declared: Decimal | None = None) -> None:
        """Stops soon after the declared amount is shown as a price, since little could beat it."""
        end, title = len(self.text.pieces), min(self.titles, default=0)
        wanted = takewhile(lambda index: index < end, indexes)
        self.mentions = []
        for mention in mentions_in(self.text, self.around, self._page.market, wanted):
            self.mentions.append(mention)
            if mention.amount == declared and mention.index > title and _is_in_view(mention):
                end = min(end, mention.last + 2 * _PIECES_BEYOND)
            if len(self.mentions) == MENTIONS_MAX:
                break
        label_mentions(self.mentions, self.text, self.around)

    def withholds_price(self, before: int | None = None) -> bool:
        """Whether words under the title say that the price must be asked for."""
        start = self.titles[0] + 1 if self.titles else len(self.text.pieces)
        return any(
            len(piece := self.text.pieces[index].strip()) < 50
            and PAGE["on_request"].search(fold(piece))
            and not self.element_at(index).hidden
            for index in range(start, min(start + 12, before or len(self.text.pieces)))
        )

    def lists_products(self) -> bool:
        """Whether controls for sorting stand between the title and a run of like prices."""
        alike = Counter(mention.element.classes for mention in self.mentions)
        first = next((m for m in self.mentions if alike[m.element.classes] >= 5), None)
        return (
            first is not None
            and any(
                len(piece := self.text.pieces[index]) < 200
                and PAGE["listing"].begins(fold(piece.strip()))
                and self.element_at(index).region != "related"  # reviews can be sorted too
                for index in range(min(self.titles, default=0), first.index)[-150:]
            )
        )


def _is_in_view(mention: Mention) -> bool:
    element = mention.element
    return not (element.region or element.hidden or element.struck) and mention.in_price_element


def _ancestry(element: Element | None, levels: int) -> list[Element]:
    return [element, *_ancestry(element.parent, levels - 1)] if element and levels else []
