"""Joins an amount that markup has cut into parts."""

import re
from decimal import Decimal
from functools import lru_cache

from lowtide.reading.amounts import MULTIPLE, Written, amounts_in, is_mark, read_price, tidy
from lowtide.reading.currencies import ANY_MARKET
from lowtide.reading.model import Landmark
from lowtide.reading.parsing.page import Page
from lowtide.reading.visible.surroundings import BLOCKS, PRICE_WORD, Element, Surroundings
from lowtide.reading.visible.text import Text

_tidy = lru_cache(maxsize=64)(tidy)  # each neighbour of a number is looked at several times
_WHOLE_AT_END = re.compile(r"(?<![\d.,])(?:\d{1,3}(?:[ .,]\d{3})+|\d+)[.,]?$")
_CENTS_CLASS = re.compile(rf"cent|decimal|fraction|\bsup|align top|{PRICE_WORD.pattern}")
_CENTS_ATTRIBUTE = re.compile(r"data-(?:price-)?(?:cents?|decimals?|fraction)")
_COUNT_CLASS = re.compile(r"review|rating|\bcount|percent|quantity|qty")
_LEADING_GROUP = re.compile(r"\D{0,4}\d{1,3}(?:[ .,]\d{3})*[.,]?")
_NEXT_GROUP = re.compile(r"[.,]?\d{3}(?!\d).{0,12}")
_GOES_ON = re.compile(r"[\d.,€-]")
_ENDS_NUMBER = re.compile(rf"(?:[\d.,–-]|{MULTIPLE.pattern})$")
_EURO_CENTS = re.compile(r"\d[\d ]*€ ?\d\d")
_CENTS = re.compile(r"[.,]? ?(\d\d)(?![\d.,%])(.{0,8})|[.,](\d\d\d)\b(.{0,8})")


def _is_set_as_cents(element: Element) -> bool:
    """Two digits after a price might also be a count of reviews."""
    lineage = element.lineage(3)
    if any(_COUNT_CLASS.search(each.words) for each in lineage[:2]):
        return False
    return any(
        e.tag in ("sup", "small") or _CENTS_CLASS.search(f"{e.tag} {e.words}") for e in lineage
    )


def _are_one_number(left: Element, right: Element) -> bool:
    """Whether digits with only space between them are groups of thousands, not a size and price."""
    alike = left.parent is right.parent and (left.tag, left.classes) == (right.tag, right.classes)
    box = left if left is right else left.parent if alike else None
    if box and box is not left and left.tag != "span":
        box = box if left.tag == "div" and PRICE_WORD.search(box.words) else None
    return box is not None and len(box.node.text(strip=True)) <= 20


def spelled_out(text: Text, around: Surroundings, index: int) -> tuple[str, int, int] | None:
    """An amount with an element for each character, as rolling counters have."""
    if len("".join(text.pieces[index + 1 : index + 2]).strip()) != 1:
        return None
    nearby = [piece.strip() for piece in text.pieces[max(index - 1, 0) : index + 15]]
    if not any(piece in (".", ",") or is_mark(piece) for piece in nearby):
        return None  # such as a row of sizes
    box = around.of(text.nodes[index]).parent

    def belongs(position: int) -> bool:
        piece = text.pieces[position].strip() if 0 <= position < len(text.pieces) else ""
        if not (is_mark(piece) or (len(piece) == 1 and piece in "0123456789.,")):
            return False
        element = around.of(text.nodes[position])
        return element.parent is box and element.tag not in (*BLOCKS, "a", "button")

    first, last = index - belongs(index - 1), index
    while last < index + 14 and belongs(last + 1):
        last += 1
    whole = "".join(piece.strip() for piece in text.pieces[first : last + 1])
    is_money = sum(map(str.isdigit, whole)) > 1 and not whole.isdigit() and belongs(index)
    return (whole, first, last) if is_money else None


def joined(
    text: Text, around: Surroundings, index: int, piece: str, taken: int
) -> tuple[str, int, int]:
    """The piece with its cents and currency mark, where those are neighbouring pieces."""

    def at(position: int) -> str:
        inside = taken < position < len(text.pieces) and len(text.pieces[position]) < 300
        return _tidy(text.pieces[position]) if inside else ""

    def steps(position: int) -> int:
        return around.of(text.nodes[index]).steps_to(around.of(text.nodes[position]))

    first = last = index
    # "3", "万", "9800" and "円"
    while piece[-1].isdigit() and MULTIPLE.match(word := at(last + 1)) and len(word) < 12:
        if steps(last + 1) > 2:
            break
        piece, last = piece + word, last + 1
        if MULTIPLE.fullmatch(word) and at(last + 1)[:1].isdigit() and steps(last + 1) <= 2:
            piece, last = piece + at(last + 1), last + 1
    if last == index and not (
        _GOES_ON.match(at(index + 1)) or is_mark(at(index + 1)) or is_mark(at(index - 1))
    ):
        return piece, first, last
    while _LEADING_GROUP.fullmatch(piece):
        separator = at(last + 1) if at(last + 1) in (".", ",") else ""
        position = last + 1 + bool(separator)
        if not _NEXT_GROUP.fullmatch(group := at(position)) or steps(position) > 2:
            break
        punctuated = separator or piece[-1] in ".," or group[0] in ".,"
        elements = around.of(text.nodes[last]), around.of(text.nodes[position])
        before = text.nodes[position].prev
        is_one = _are_one_number(*elements)
        if (before is not None and before.tag == "br") or (
            elements[0] is not elements[1] and elements[1].tag in BLOCKS and not is_one
        ):
            break
        if not punctuated and not (piece[0].isdigit() and is_one):
            break
        piece, last = f"{piece}{separator if punctuated else ' '}{group}", position
    whole = piece + at(last + 1)
    if whole != piece and _EURO_CENTS.fullmatch(whole) and steps(last + 1) <= 2:
        return whole, first, last + 1
    if _WHOLE_AT_END.search(piece):
        between = at(last + 1)
        position = last + 1 + (between in (".", ",") or between == "€")
        cents = _CENTS.fullmatch(at(position))
        rest = (cents[2] or cents[4] or "").strip() if cents else ""
        is_whole = cents is not None and (not rest or is_mark(rest) or rest == "*")
        has_separator = position > last + 1 or piece[-1] in ".," or between[:1] in ".,"
        if (
            cents
            and is_whole
            and steps(position) <= 3
            and around.of(text.nodes[index]).tag != "h1"  # a name may end in a number
            and (has_separator or _is_set_as_cents(around.of(text.nodes[position])))
        ):
            if cents[3]:
                piece += at(position)
            else:
                piece = piece.rstrip(".,")
                piece += f"{',' if '.' in piece[-4:] else '.'}{cents[1]} {rest}"
            piece, last = piece.strip() + (" €" if between == "€" else ""), position
    # A raised digit marks a footnote, or is the nine of a fuel price.
    is_digit = len(raised := at(last + 1)) == 1 and raised.isdigit()
    if is_digit and around.of(text.nodes[last + 1]).tag == "sup" and steps(last + 1) <= 2:
        piece, last = piece + "90" * (raised == "9" and piece[-3:-2] in (".", ",")), last + 1
    if at(last + 1) in (",-", ".-", ",–", ".–", "-"):
        last += 1
    if not any(is_mark(at(position)) for position in (first - 1, last + 1)) or any(
        written.mark for written in amounts_in(piece, ANY_MARKET)
    ):
        return piece, first, last
    leading = steps(first - 1) if piece[0].isdigit() and is_mark(at(first - 1)) else 9
    trailing = steps(last + 1) if _ENDS_NUMBER.search(piece) and is_mark(at(last + 1)) else 9
    if 1 < trailing <= 3 and at(last + 2)[:1].isdigit():
        mark, number = around.of(text.nodes[last + 1]), around.of(text.nodes[last + 2])
        trailing = 9 if mark.steps_to(number) < trailing else trailing  # it is the next amount's
    if leading <= min(trailing, 3):
        first -= 1
        piece = f"{at(first)}{piece}"
    elif trailing <= 3:
        last += 1
        piece = f"{piece} {at(last)}"
    return piece, first, last


def completed(written: Written, element: Element, page: Page) -> Written:
    """A whole number whose cents or decimal point a style sheet draws from an attribute."""
    if written.amount.as_tuple().exponent:
        return written
    for box in element.lineage(2):
        for name, value in box.node.attributes.items():
            whole = None
            if _CENTS_ATTRIBUTE.fullmatch(name) and (cents := _CENTS.fullmatch(value or "")):
                if cents[1] and not cents[2] and int(cents[1]) != written.amount * 100:
                    whole = written._replace(amount=Decimal(f"{written.amount}.{cents[1]}"))
            elif name == "aria-label" and (said := read_price(value or "", page.market)):
                whole = said if said.mark and said.amount * 100 == written.amount else None
            if whole:
                page.landmarks.append(Landmark("tag", f'{name}="{value}"'))
                return whole._replace(start=written.start, end=written.end)
    return written
