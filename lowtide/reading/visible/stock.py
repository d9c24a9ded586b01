"""Reads stock from the buy button and the notices around it."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from lowtide.reading.amounts import tidy
from lowtide.reading.declared.claims import availability_of
from lowtide.reading.model import Availability
from lowtide.reading.visible.related import in_related_section
from lowtide.reading.visible.surroundings import Element, Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import (
    ABOUT_STOCK,
    BUY,
    DISCONTINUED,
    IN_STOCK,
    NEGATION,
    NOT_ABOUT_STOCK,
    PAGE,
    SOLD_OUT,
    fold,
)

_SIGN_LENGTH_MAX = 90

_BUY_CLASS = re.compile(r"add ?to ?(?:cart|bag|basket)|\bbuy\b|\batc\b")
_CART_CONTROLS = (
    'form[action*="cart/add"] button[type=submit], a[href*="cart/add"], button[name=add], '
    "button[name=add-to-cart], button.add-to-cart, button#add-to-cart, button#button-cart"
)
_NONE = re.compile(r" ?:\s*(?:0(?: \w+\.?)?|no|nein|non|nee|nej|nie|ne|нет)")
_STATUS_CLASS = re.compile(r"stock|availab|inventory")
# Themes ship a notice for each state and let a style sheet show one.
_ONE_STATE_CLASS = re.compile(r"sold ?out|out ?of ?stock|unavailable|\boos\b|badge|notify|error")
_BADGE_CLASS = re.compile(r"badge|swatch|ribbon|sticker")
_UNDECIDED = {"x-cloak", "v-cloak", "ng-cloak", "v-if", "v-else", "v-else-if", "v-show"}
_FOOTNOTE_CLASS = re.compile(r"footnote|disclaimer|legal|terms|faq|fine ?print|description")


@dataclass(slots=True)
class Signs:
    """Indexes of the pieces that say something about stock."""

    live_buttons: list[int] = field(default_factory=list)
    dead_buttons: list[int] = field(default_factory=list)
    in_stock: list[int] = field(default_factory=list)
    sold_out: list[int] = field(default_factory=list)
    firmly_sold_out: list[int] = field(default_factory=list)  # believed beside a live button
    badges: list[int] = field(default_factory=list)  # sold out, if a style sheet shows them
    discontinued: list[int] = field(default_factory=list)

    @property
    def buttons(self) -> list[int]:
        return sorted(self.live_buttons + self.dead_buttons)

    def within(self, zone: Container[int]) -> "Signs":
        return Signs(*([i for i in getattr(self, name) if i in zone] for name in self.__slots__))


def find_signs(text: Text, around: Surroundings, indexes: list[int], title: int) -> Signs:
    """Stops soon after the last of the live buttons that follow the title."""
    signs = Signs()
    buttons, pieces = signs.live_buttons, text.pieces
    for index in indexes:
        if buttons and title < buttons[-1] < index - 30:
            break
        if len(piece := pieces[index]) > 600 or not 1 < len(piece := piece.strip()) < 200:
            continue
        piece = fold(piece)
        if piece.startswith("to ") and fold(text.pieces[index - 1][:50].strip()) == "add":
            piece = f"add {piece}"  # narrow screens hide the second half
        if len(piece := " ".join(piece.split())) < _SIGN_LENGTH_MAX and ABOUT_STOCK.search(piece):
            element = around.of(text.nodes[index])
            if piece.endswith(":"):
                piece += fold(" ".join(["", *text.pieces[index + 1 : index + 2]])[:40].rstrip())
            is_own = element.region in (None, "link") and not in_related_section(element)
            if is_own and not element.hidden:
                _note(signs, index, piece, element)
    if signs.sold_out:
        # Themes ship the notice and the button together, and hide one of them.
        elements = {i: around.of(text.nodes[i]) for i in signs.sold_out[:8] + signs.buttons[:8]}
        for element in elements.values():
            around.apply_styles(element)
        signs = signs.within({i for i in indexes if i not in elements or not elements[i].hidden})
    if signs.sold_out and not signs.buttons:
        _note_unworded_button(signs, text, around, [i for i in indexes if 0 < i - title < 80])
    return signs


def _note_unworded_button(
    signs: Signs, text: Text, around: Surroundings, indexes: list[int]
) -> None:
    """A control that leads to the cart is a buy button in any words but those for sold out."""
    if not indexes:
        return
    for node in around.page.tree.css(_CART_CONTROLS)[:8]:
        span = text.span_of(node)
        if span and indexes[0] <= span[0] <= indexes[-1]:
            words = fold(" ".join(text.pieces[span.start : span.stop])[:200].strip())
            element = around.of(text.nodes[span[0]])
            is_own = element.region in (None, "link") and not in_related_section(element)
            if is_own and len(words) > 2 and not (element.hidden or _says_sold_out(words)):
                (signs.dead_buttons if element.disabled else signs.live_buttons).append(span[0])
                return


def _note(signs: Signs, index: int, piece: str, element: Element) -> None:
    sold_out = _says_sold_out(piece)
    if not sold_out and (button := _button_words(piece)):
        # A lone verb such as "buy" also starts many a slogan.
        if " " in button[0] or (element.in_control and len(button[0]) >= 0.6 * len(piece)):
            (signs.dead_buttons if element.disabled else signs.live_buttons).append(index)
        return
    if element.region or element.in_picker or _is_about_something_else(piece):
        return
    if not sold_out:
        if IN_STOCK.search(piece):
            signs.in_stock.append(index)
        return
    if _is_footnote(piece, element):
        return
    signs.sold_out.append(index)
    if any(_BADGE_CLASS.search(each.words) for each in element.lineage(2)):
        signs.badges.append(index)
    if element.in_control and any(_BUY_CLASS.search(each.words) for each in element.lineage(3)):
        signs.dead_buttons.append(index)
    if _is_status_line(element, piece):
        signs.firmly_sold_out.append(index)
    if DISCONTINUED.search(piece):
        signs.discontinued.append(index)


def sign_words(piece: str) -> str:
    """As much of a folded text with a word on stock as its sign depends on. Empty for no sign."""
    if piece.endswith(":") or _says_sold_out(piece) or _button_words(piece):
        return piece
    is_read = len(piece) < _SIGN_LENGTH_MAX and not _is_about_something_else(piece)
    return "in stock" if is_read and IN_STOCK.search(piece) else ""


def _button_words(piece: str) -> re.Match[str] | None:
    found = BUY.search(piece) if len(piece) <= 40 else None
    # "Buy now, pay later" stands on a sold-out page too.
    return None if found and PAGE["pay_later"].search(piece) else found


def _says_sold_out(words: str) -> bool:
    if SOLD_OUT.search(words):
        return True
    in_stock = IN_STOCK.search(words)
    if in_stock is None:
        return False
    before = words[: in_stock.start()].split()
    denied = any(NEGATION.fills(" ".join(before[-count:])) for count in (1, 2))
    return denied or _NONE.fullmatch(words, in_stock.end()) is not None


def _is_about_something_else(piece: str) -> bool:
    if "?" in piece:
        return True
    other = NOT_ABOUT_STOCK.search(piece)
    if other is None or "online" in piece:
        return False
    # "In stock, free delivery" is still about the product.
    return not (IN_STOCK.begins(piece) and other.start() > 8)


def _is_footnote(piece: str, element: Element) -> bool:
    """Small print about what may be sold out, or what happens then."""
    if piece.startswith(("*", "†")) or PAGE["hypothesis"].search(piece):
        return True
    if any(map(_is_aside, element.lineage(4))):
        return True
    return len(piece) > 30 and any(_FOOTNOTE_CLASS.search(e.words) for e in element.lineage(3))


def _is_aside(element: Element) -> bool:
    """Quoted, folded away, or waiting for a script to decide whether it is shown."""
    attributes = element.node.attributes
    return (
        element.tag in ("blockquote", "q")
        or (element.tag == "details" and "open" not in attributes)
        or attributes.get("role") in ("dialog", "tooltip")
        or not _UNDECIDED.isdisjoint(attributes)
    )


def _is_status_line(element: Element, piece: str) -> bool:
    """Whether an element is the one line that tells the stock, whatever that is."""
    names = [each.words for each in element.lineage(3)]
    if element.in_control or any(map(_ONE_STATE_CLASS.search, names)):
        return False
    is_plain = element.tag == "p" and not element.words and len(piece) < 45
    return is_plain or any(map(_STATUS_CLASS.search, names[:2]))


def weigh(signs: Signs, declared: Availability | None) -> tuple[Availability | None, int | None]:
    """The stock state, and the piece that settled it if metadata did not."""
    # Themes ship the badge on every page, so alone it does not overrule what the page declares.
    only_badges = declared == "in_stock" and signs.sold_out == signs.badges and not signs.buttons
    if signs.sold_out and not signs.live_buttons and not only_badges:
        if not signs.in_stock or signs.sold_out[0] < signs.in_stock[0] or signs.dead_buttons:
            return "out_of_stock", signs.sold_out[0]
    elif signs.firmly_sold_out and not signs.in_stock:
        return "out_of_stock", signs.firmly_sold_out[0]
    if declared == "out_of_stock" and signs.live_buttons and signs.in_stock and not signs.sold_out:
        return "in_stock", signs.in_stock[0]
    if declared:
        return declared, None
    # A disabled button alone says nothing: many wait for a size to be chosen.
    shown = signs.in_stock or signs.live_buttons
    return ("in_stock", shown[0]) if shown else (None, None)


def read_stock(words: str) -> Availability | None:
    """The state in a text that is known to be about stock."""
    words = fold(tidy(words[:1000]))
    if _says_sold_out(words):
        return "out_of_stock"
    return "in_stock" if IN_STOCK.search(words) or BUY.search(words) else availability_of(words)
