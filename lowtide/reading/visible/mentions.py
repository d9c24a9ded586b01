"""Finds the amounts in a page's text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import islice

from lowtide.reading.amounts import Written, amounts_in, tidy
from lowtide.reading.currencies import Market
from lowtide.reading.parsing.page import ancestors
from lowtide.reading.visible.parts import completed, joined, spelled_out
from lowtide.reading.visible.surroundings import PRICE_WORD, Element, Surroundings
from lowtide.reading.visible.text import Text
from lowtide.reading.words import PAGE, fold

MENTIONS_MAX = 60


_PIECE_LENGTH_MAX = 140
_NAMING = ("class", "id", "itemprop", "data-testid")
_DIGIT = re.compile(r"\d")
_IN_CENTS = re.compile(r"(\d\d?) ?([p¢])")
_WITH_CENTS = re.compile(r"[\d.,]+[.,]\d\d")


@dataclass(slots=True, eq=False)
class Mention:
    """An amount as a person sees it."""

    amount: Decimal
    currency: str | None
    mark: str | None
    raw: str
    before: str  # the words on each side of it in its own text
    after: str
    first: int  # the pieces it is made of
    last: int
    index: int  # the piece with its leading digits
    element: Element
    label: str = "current"
    caption: str = ""  # the words before it that may describe it, folded
    taxed: bool = False  # said to include tax
    followed: bool = False  # by another amount in its own text
    doubtful: bool = False  # the words that gave its label may not be about it
    undercuts: bool = False  # it stands right beside a higher amount
    labelled_by: str = ""  # "markup", "words" or "class"; empty if by its place or its neighbours

    @property
    def in_price_element(self) -> bool:
        return any(_is_price_name(each.words, each.tag) for each in self.element.lineage(4))


@lru_cache(maxsize=4096)
def _is_price_name(words: str, tag: str) -> bool:
    return PRICE_WORD.search(words) is not None or "price" in tag


def find_mentions(
    text: Text, around: Surroundings, market: Market, indexes: Iterable[int], *, bare: bool = False
) -> list[Mention]:
    """The amounts in some pieces. One with no currency mark must be named a price, or `bare`."""
    return list(islice(mentions_in(text, around, market, indexes, bare=bare), MENTIONS_MAX))


def mentions_in(
    text: Text, around: Surroundings, market: Market, indexes: Iterable[int], *, bare: bool = False
) -> Iterator[Mention]:
    taken = -1
    for index in indexes:
        if index <= taken or not _DIGIT.search(piece := text.pieces[index]):
            continue
        if len(piece) > 2000 or len(piece := tidy(piece)) > _PIECE_LENGTH_MAX:
            continue
        first = last = index
        if len(piece) == 1 and (spelled := spelled_out(text, around, index)):
            piece, first, last = spelled
        elif len(piece) < 30 and (piece[0].isdigit() or piece.rstrip(".,")[-1].isdigit()):
            piece, first, last = joined(text, around, index, piece, taken)
        # "60p" is also a rate of frames.
        if (cents := _IN_CENTS.fullmatch(piece)) and (
            cents[2] == "¢" or _is_named_price(text, index)
        ):
            piece = f"{'$' if cents[2] == '¢' else '£'}0.{cents[1]:0>2}"
        found = list(amounts_in(piece, market, marked_only=True))
        # Only a short text can be a number alone.
        if not found and (bare or len(piece) <= 30):
            found = _unmarked(piece, text, market, range(first, last + 1), bare)
        if not found:
            continue
        element = around.of(text.nodes[index])
        if len(found) == 1 and first == last:
            found = [completed(found[0], element, around.page)]
        for n, written in enumerate(found):
            before = piece[found[n - 1].end if n else 0 : written.start]
            after = piece[written.end : found[n + 1].start if n + 1 < len(found) else None]
            yield Mention(
                amount=written.amount,
                currency=written.currency,
                mark=written.mark,
                raw=piece[written.start : written.end],
                before=before.strip(),
                after=after.strip(),
                first=first,
                last=last,
                index=index,
                element=element,
                followed=n + 1 < len(found),
            )
        taken = last


def _unmarked(piece: str, text: Text, market: Market, parts: range, bare: bool) -> list[Written]:
    """A number with no mark must be all of its text, and be called a price or set like one."""
    if bare:
        return list(islice(amounts_in(piece, market), 1))
    caption, colon, number = piece.rpartition(":")
    if colon:
        is_price = PAGE["price"].fills(fold(caption.strip()))
    else:
        is_split = len(parts) > 1 and _WITH_CENTS.fullmatch(piece) is not None
        is_price = is_split or (not piece[0].isalpha() and _is_named_price(text, parts[-1]))
    written = next(amounts_in(piece, market), None) if is_price else None
    if written is None or written.start != len(piece) - len(number.lstrip()):
        return []
    return [written] if len(piece.strip("*.,-– ")) <= written.end else []


def _is_named_price(text: Text, index: int) -> bool:
    """Whether a bare number's element or that one's parent is called a price."""
    if "".join(text.pieces[index + 1 : index + 2]).lstrip().startswith("%"):
        return False
    for node in islice(ancestors(text.nodes[index]), 2):
        names = filter(None, map(node.attributes.get, _NAMING)) if node.is_element_node else ()
        if PRICE_WORD.search(" ".join(names).lower()):
            return True
    return False
