"""Finds the parts of a page that are about other products."""

from collections import defaultdict

from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import Element, Surroundings
from lowtide.reading.words import PAGE, fold


def in_cards(mentions: list[Mention], around: Surroundings) -> set[Mention]:
    """Mentions in one of several like boxes that each link elsewhere: a grid of products."""
    rows: dict[tuple[object, ...], dict[Element, list[Mention]]] = defaultdict(dict)
    for mention in mentions:
        if not mention.element.region:
            for box in mention.element.lineage(10):
                rows[box.parent, box.tag, *box.classes.split()[:1]].setdefault(box, []).append(
                    mention
                )
    found: set[Mention] = set()
    for boxes in rows.values():
        if len(boxes) > 1:
            alike = len({inside[-1].element.classes for inside in boxes.values()}) == 1
            alone = len(boxes) < 3 or not alike
            cards = [box for box in boxes if _is_card(box, around, alone)]
            if len(cards) > 1:
                found.update(mention for box in cards for mention in boxes[box])
    return found


def _is_card(box: Element, around: Surroundings, alone: bool) -> bool:
    """A box that stands `alone`, not among several just like it, must also look like a card."""
    link = box.node.css_first("a[href]")
    if link is None or not around.page.leads_away(link.attrs.get("href")):
        return False
    looks = box.tag in ("li", "article") or not alone or box.node.css_first("img") is not None
    return looks and len(box.node.text(strip=True)) < 600


def mark_related_sections(mentions: list[Mention]) -> None:
    """Amounts in a section headed "You may also like" belong to other products."""
    for mention in mentions:
        if mention.label in ("current", "from") and in_related_section(mention.element):
            mention.label = "related"


def in_related_section(element: Element) -> bool:
    for box in element.lineage(12)[1:]:
        if box.is_related_section is None:
            box.is_related_section = bool(PAGE["related"].search(_heading_of(box)))
        if box.is_related_section:
            return True
    return False


def _heading_of(box: Element) -> str:
    """The heading that a box starts with, which may have wrappers of its own."""
    first = node = next(box.node.iter(), None)
    for _ in range(3):
        if first is None or node is None:
            break
        if node.tag in ("h2", "h3", "h4", "header"):
            # A wrapper with more in it is a section of its own, beside the others in the box.
            words = node.text(strip=True)
            is_own = node is first or len(first.text(strip=True)) < len(words) + 15
            return fold(words[:60]) if is_own else ""
        node = next(node.iter(), None)
    return ""
