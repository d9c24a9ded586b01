"""Judges the words around an amount by their character n-grams, so unseen wordings count too."""

import math
import re
from collections.abc import Mapping
from itertools import repeat

from lowtide.reading.amounts import tidy
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import BLOCKS, Element
from lowtide.reading.visible.view import View
from lowtide.reading.words import fold

AMOUNT = "¤"  # stands for the amount in its caption

_PIECES_EACH_SIDE = 4
_LENGTH_MAX = 60  # on each side
_LINES = (*BLOCKS, "dd", "h5", "h6", "section", "aside", "tr", "button", "summary")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_PUNCTUATION = re.compile(r"[^\w¤%/+\u0900-\u0eff]+")
_WIDE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af](?=(.?))")


def grams_of(caption: str) -> set[str]:
    text = _NUMBER.sub(lambda number: "1" if number[0] == "1" else "0", fold(caption))
    text = " ".join(["", *_PUNCTUATION.sub(" ", text.replace(AMOUNT, f" {AMOUNT} ")).split(), ""])
    grams = {text[at : at + size] for size in (3, 4, 5) for at in range(len(text) - size + 1)}
    # One or two characters of Chinese, Japanese or Korean are a word.
    for found in () if text.isascii() else _WIDE.finditer(text):
        grams.update((found[0], found[0] + found[1]))
    return grams - {f" {AMOUNT} "}


def doubt_of(caption: str, weights: Mapping[str, float]) -> float:
    """From -1, words that name the price, to 1, words that make the amount something else."""
    grams = grams_of(caption)
    return math.tanh(sum(map(weights.get, grams, repeat(0.0))) / math.sqrt(len(grams) or 1) / 2)


def caption_of(mention: Mention, view: View, taken: set[int]) -> tuple[str, bool]:
    """The words around an amount, and whether they are on its own line.

    `taken` holds the pieces of every amount, title and buy button.
    """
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
        before, after = mention.caption if mention.caption.endswith(":") else "", ""
    if not (before or after):
        return "", False
    return f"{before[-_LENGTH_MAX:]} {AMOUNT} {after[:_LENGTH_MAX]}".strip(), is_own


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
