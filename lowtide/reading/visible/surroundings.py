"""What the elements around a piece of text say of it: hidden, struck out, another product's."""

import re
from dataclasses import dataclass
from functools import lru_cache

from selectolax.lexbor import LexborNode

from lowtide.reading.parsing.page import Page, ancestors
from lowtide.reading.visible.styles import Styles, hides

PRICE_WORD = re.compile(
    r"pri[cjsxz]|preis|prec[io]|prezz|\bcena\b|\bpret\b|fiyat|hinta|harga|money"
)
BLOCKS = ("p", "div", "li", "h2", "h3", "h4", "td", "th", "dt", "label")

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[a-z]+")
_NAMING = ("class", "id", "data-testid", "data-test", "data-test-id", "data-qa", "data-price-type")
_HIDING = {"hidden", "hide", "d-none", "is-hidden", "u-hidden", "aok-hidden", "a-hidden", "ng-hide"}
_HIDING |= {"invisible", "display-none", "u-hide", "tw-hidden", "a-popover-preload"}
_SHOWN_WHEN_WIDE = re.compile(r"(?:sm|md|lg|xl)[:-](?:block|flex|inline|grid|table)")
_CHROME_TAGS = {"nav", "footer", "dialog"}
_CHROME = re.compile(
    r"\b(?:footer|mini ?cart|mini ?basket|cart (?:drawer|popup|preview|total|items?)|announcement"
    r"|mega ?menu|navbar|newsletter|modal|breadcrumbs?|cookies?|site header|usps?)\b"
)
_RELATED = re.compile(
    r"\b(?:related|recommend\w*|recos?|similar|up ?sells?|cross ?sell\w*|xsell|accessor\w+|recently"
    r"|also|bought together|fbt|sponsored|suggest\w*|complementary|product (?:card|tile|miniature)"
    r"|add ?ons?|reviews|comparison|(?<!has )(?<!no )(?<!with )ad ?(?:slot|unit)(?! price))\b"
)
_PICKER = re.compile(r"\b(?:swatch\w*|sizes?|option|picker|tooltip)\b")


@dataclass(slots=True, eq=False)
class Element:
    """An element, with what it inherits from those between it and the title's ancestors."""

    node: LexborNode
    parent: "Element | None"
    tag: str
    classes: str
    words: str  # of its class, id and test ids: "ProductPrice--old" is "product price old"
    depth: int
    holds_title: bool
    hidden: bool = False
    struck: bool = False
    disabled: bool = False
    in_picker: bool = False
    in_control: bool = False
    region: str | None = None  # "chrome", "related" or "link" if it is not about the product
    is_related_section: bool | None = None  # by its heading; None until someone has looked

    def lineage(self, levels: int) -> list["Element"]:
        """Itself and its nearest ancestors, short of any that also holds the title."""
        found: list[Element] = []
        element: Element | None = self
        for _ in range(levels):
            if element is None or element.holds_title:
                break
            found.append(element)
            element = element.parent
        return found

    def shared_depth(self, other: "Element") -> int:
        """The depth of two elements' common ancestor."""
        return max(self.depth, other.depth) - self.steps_to(other)

    def steps_to(self, other: "Element") -> int:
        """How far the deeper of two elements is below their common ancestor."""
        deepest = max(self.depth, other.depth)
        a, b = self, other
        while a is not b and a.parent is not None and b.parent is not None:
            if a.depth >= b.depth:
                a = a.parent
            else:
                b = b.parent
        return deepest - min(a.depth, b.depth)


class Surroundings:
    def __init__(self, page: Page, titles: list[LexborNode]) -> None:
        self.page = page
        self.styles = Styles(page)
        self._styled: set[Element] = set()
        self._elements: dict[int, Element] = {}
        around = [node for title in titles for node in ancestors(title)]
        self._around_title = {node.mem_id for node in around}
        names = [(node.is_element_node and node.attrs.get("class")) or "" for node in around[:6]]
        # Some shops call the product's own box a card.
        self._is_card = "product card" in _words(" ".join(names)[:400])

    def of(self, piece: LexborNode) -> Element:
        """The element that holds a text node."""
        unseen = []
        node = piece.parent
        while node is not None and node.is_element_node and node.mem_id not in self._elements:
            unseen.append(node)
            node = node.parent
        element = None if node is None else self._elements.get(node.mem_id)
        for node in reversed(unseen):
            element = self._elements[node.mem_id] = self._describe(node, element)
        assert element is not None
        return element

    def apply_styles(self, element: Element) -> None:
        """Adds what the page's style sheets say, which is too slow to do for every element."""
        for each in reversed(element.lineage(8)):
            if each.parent is not None and each not in self._styled:
                self._styled.add(each)
                each.hidden = each.hidden or each.parent.hidden or self.styles.hides(each.node)
                each.struck = each.struck or each.parent.struck or self.styles.strikes(each.node)

    def _describe(self, node: LexborNode, parent: Element | None) -> Element:
        attributes, tag = node.attributes, node.tag or ""
        classes = attributes.get("class") or ""
        names = classes
        if len(attributes) > bool(classes):
            names = " ".join([attributes[key] or "" for key in _NAMING if key in attributes])
        words, region = _named(names[:400], self._is_card)
        holds_title = node.mem_id in self._around_title or tag in ("html", "body")
        depth = parent.depth + 1 if parent else 0
        element = Element(node, parent, tag, classes, words, depth, holds_title)
        if holds_title or parent is None:
            return element
        style = attributes.get("style") or ""
        element.hidden = (
            parent.hidden
            or "hidden" in attributes
            or bool(style and hides(style))
            or (not _HIDING.isdisjoint(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes))
        )
        element.struck = (
            parent.struck
            or tag in ("del", "s", "strike")
            or "line-through" in style
            or "data-a-strike" in attributes
        )
        is_control = tag in ("button", "a", "input") or attributes.get("role") == "button"
        element.in_control = parent.in_control or is_control or "btn" in words or "button" in words
        element.disabled = parent.disabled or (
            is_control
            and (
                "disabled" in attributes
                or attributes.get("aria-disabled") == "true"
                or any(name.endswith("disabled") for name in classes.split() if ":" not in name)
            )
        )
        element.in_picker = (
            parent.in_picker or tag == "label" or attributes.get("role") in ("option", "radio")
        ) or bool(tag in ("li", "ul", "button", "a") and _PICKER.search(words))
        if parent.region:
            element.region = parent.region
        elif tag in _CHROME_TAGS or (tag == "header" and depth < 5):
            element.region = "chrome"
        elif tag == "a" and self.page.leads_away(attributes.get("href")):
            element.region = "link"
        else:
            element.region = region
        return element


def names_related(names: str) -> bool:
    """Whether a class or id puts an element among other products or reviews, on any page."""
    return _named(names[:400], True)[1] == "related"


@lru_cache(maxsize=8192)
def _named(names: str, is_card: bool) -> tuple[str, str | None]:
    """The words in an element's names, and the region that they put it in."""
    words = _words(names)
    return words, _region(words.replace("product card", "") if is_card else words)


def _words(names: str) -> str:
    return " ".join(_WORD.findall(_CAMEL.sub(" ", names).lower()))


def _region(words: str) -> str | None:
    if "price" in words and ("recommend" in words or "reviews" in words):
        return None  # a recommended retail price, or a row with the price and the stars
    return "related" if _RELATED.search(words) else "chrome" if _CHROME.search(words) else None
