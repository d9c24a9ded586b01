"""Judges the words around an amount by their character n-grams, so unseen wordings count too."""

import math
import re
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import msgspec

from lowtide.reading.amounts import tidy
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import BLOCKS, Element
from lowtide.reading.visible.view import View
from lowtide.reading.words import fold, words_of

AMOUNT = "¤"  # stands for the amount in its caption

_PIECES_EACH_SIDE = 4
_LENGTH_MAX = 60  # on each side
_LINES = (*BLOCKS, "dd", "h5", "h6", "section", "aside", "tr", "button", "summary")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_PUNCTUATION = re.compile(r"[^\w¤%/+\u0900-\u0eff]+")
_WIDE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af](?=(.?))")
_STEM_LENGTH = 5
_STRANGENESS_MIN = 0.3  # a long remark holds a new word or two
_HEADINGS = ("h3", "h4", "h5", "h6", "th", "dt", "legend")


class CaptionModel(msgspec.Struct):
    grams: dict[str, float]  # how much each speaks against an amount
    stems: frozenset[str]  # of the words that are known to stand beside a price


class Caption(NamedTuple):
    words: str = ""
    is_own: bool = False  # on the amount's own line
    doubt: float = 0
    strangeness: float = 0

    @property
    def names_a_price(self) -> bool:
        return self.doubt < -0.3 and not self.strangeness

    @property
    def is_guessed(self) -> bool:
        return self.doubt < 0.8 and bool(self.strangeness)


def grams_of(caption: str) -> set[str]:
    text = _NUMBER.sub(lambda number: "1" if number[0] == "1" else "0", fold(caption))
    text = " ".join(["", *_PUNCTUATION.sub(" ", text.replace(AMOUNT, f" {AMOUNT} ")).split(), ""])
    grams = {text[at : at + size] for size in (3, 4, 5) for at in range(len(text) - size + 1)}
    # One or two characters of Chinese, Japanese or Korean are a word.
    for found in () if text.isascii() else _WIDE.finditer(text):
        grams.update((found[0], found[0] + found[1]))
    return grams - {f" {AMOUNT} "}


def doubt_of(caption: str, model: CaptionModel) -> float:
    """From -1, words that name the price, to 1, words that make the amount something else."""
    grams = grams_of(caption)
    total = sum(map(model.grams.get, grams, repeat(0.0)))
    return math.tanh(total / math.sqrt(len(grams) or 1) / 2)


@lru_cache(maxsize=64)  # the title is asked for with every caption
def stems_of(text: str) -> frozenset[str]:
    """The starts of the words that are long enough to mean something."""
    words = words_of(_NUMBER.sub(" ", text))
    return frozenset(word[:_STEM_LENGTH] for word in words if len(word) > 1 or _WIDE.match(word))


def strangeness_of(caption: str, model: CaptionModel, name: frozenset[str]) -> float:
    """The share of its words that are neither known beside a price nor in the product's name.

    There are few ways to call an amount the price, and no end of ways to call it something else.
    """
    stems = stems_of(caption)
    share = len(stems - model.stems - name) / (len(stems) or 1)
    return share if share > _STRANGENESS_MIN else 0


def caption_of(mention: Mention, view: View, taken: set[int], model: CaptionModel) -> Caption:
    """`taken` holds the pieces of every amount, title and buy button."""
    words, is_own = _words_around(mention, view, taken)
    if not words:
        return Caption()
    name = stems_of(view.title or "")
    return Caption(words, is_own, doubt_of(words, model), strangeness_of(words, model, name))


def _words_around(mention: Mention, view: View, taken: set[int]) -> tuple[str, bool]:
    """The words, and whether they are on the amount's own line."""
    boxes = mention.element.lineage(6)
    line = next((box for box in boxes if box.tag in _LINES), boxes[-1] if boxes else None)
    before, after = _within(line or mention.element, mention, view, taken)
    # Words between two amounts in one text that gave this one no label are about the other.
    is_unlabelled = mention.label == "current"
    follows = any(
        m.index == mention.index for m in view.mentions if m.followed and m is not mention
    )
    before = "" if follows and mention.taxed else f"{before} {mention.before}".strip()
    after = "" if mention.followed and is_unlabelled else f"{mention.after} {after}".strip()
    is_own = any(map(str.isalpha, before + after))
    if not is_own and (unwritten := _unwritten(mention.element)):
        return f"{unwritten} {AMOUNT}", True
    if not is_own and line and line.parent and not line.parent.holds_title:
        before, after = _within(line.parent, mention, view, taken, alone=True)
    if not any(map(str.isalpha, before + after)):
        before, after = _heading(mention, view, taken), ""
    if not (before or after):
        return "", False
    return f"{before[-_LENGTH_MAX:]} {AMOUNT} {after[:_LENGTH_MAX]}".strip(), is_own


def _heading(mention: Mention, view: View, taken: set[int]) -> str:
    """The line above an amount, if it leads on to it by a colon or by being a small heading."""
    if mention.caption.endswith(":"):
        return mention.caption
    index = mention.first - 1
    if index < 0 or index in taken or (element := view.element_at(index)).hidden:
        return ""
    is_heading = any(box.tag in _HEADINGS for box in element.lineage(2))
    is_near = not element.region and element.steps_to(mention.element) <= 4
    if not (is_heading and is_near):
        return ""
    return mention.caption or tidy(view.text.pieces[index][:200])


def _unwritten(element: Element) -> str:
    """Words that are in no text: a tooltip, a label for screen readers, or a logo beside it."""
    for box in element.lineage(2):
        attributes = box.node.attributes
        for words in filter(None, map(attributes.get, ("aria-label", "title"))):
            if len(words) <= _LENGTH_MAX and not _NUMBER.search(words):
                return tidy(words)
    for node in (element.node.prev, element.node.next) if element.lineage(2)[1:] else ():
        alt = node.attrs.get("alt") if node is not None and node.tag == "img" else None
        if alt and len(alt) <= _LENGTH_MAX // 2:
            return tidy(alt)
    return ""


def _within(
    box: Element, mention: Mention, view: View, taken: set[int], *, alone: bool = False
) -> tuple[str, str]:
    """The words in a box on each side of an amount. With `alone`, the box must hold no more."""
    sides = []
    for start, step in ((mention.first - 1, -1), (mention.last + 1, 1)):
        words: list[str] = []
        for index in range(start, start + step * (_PIECES_EACH_SIDE + 1), step):
            if not 0 <= index < len(view.text.pieces):
                break
            element = view.element_at(index)
            if element.shared_depth(box) < box.depth or (box.holds_title and element is not box):
                break
            if index in taken or len(words) == _PIECES_EACH_SIDE:
                if alone:
                    return "", ""
                # Words between two amounts go with the one that they share more markup with.
                if words and index in taken:
                    between = view.element_at(index - step)
                    mine, other = (
                        between.shared_depth(mention.element),
                        between.shared_depth(element),
                    )
                    if other > mine or (other == mine and step > 0):
                        words.clear()
                break
            if element.hidden == mention.element.hidden:
                words.append(tidy(view.text.pieces[index][:200]))
        sides.append(" ".join(words[::step]))
    return sides[0], sides[1]
