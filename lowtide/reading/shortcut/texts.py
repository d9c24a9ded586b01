"""What a text may say of a price or of stock."""

import re
from functools import lru_cache
from html import unescape
from itertools import takewhile
from typing import Literal

from lowtide.reading.amounts import Written, amounts_in, is_mark, tidy
from lowtide.reading.currencies import ANY_MARKET
from lowtide.reading.visible.labels import PROSE_LENGTH, by_phrases
from lowtide.reading.visible.stock import sign_words
from lowtide.reading.words import ABOUT_STOCK, ANY_AFTER, ANY_BEFORE, PAGE, fold

Topic = Literal["amount", "remark", "number", "stock", "related"]

TEXT_LENGTH_MAX = 200  # the reader takes nothing from a longer one
# An amount that its own words label so does not compete with the price.
REMARKS = ("shipping", "instalment", "extra", "other")

_NUMBER_LENGTH_MAX = 12  # a text this short may be a bare amount, or the cents of one
_LABEL_LENGTH_MAX = 30
_NOTICE_LENGTH_MAX = 100
_TEXT_BYTES_MAX = 8_000

_NO_SIGN = "no sign"  # not empty, since a shop's selector may still read stock from such a text

_TEXT = re.compile(rb">\s*+([^<>]++)(?=<)")
_LONG_WORD = re.compile(r"[^\W\d]{5}")
_DIGIT = re.compile(r"\d")
_COUNT = re.compile(r"[1-9]\d*")  # zero is kept apart: "0 in stock"
_CLOCK = re.compile(r"\d\d?(?::\d\d)+\b(?![.,]\d)")
_NAMED_NUMBER = re.compile(r": ?\d[\d., ]*\W*$")


def decoded(text: bytes, encoding: str) -> str:
    if len(text) > _TEXT_BYTES_MAX:
        return ""
    return tidy(unescape(text.decode(encoding, "replace")))


def topics_of(text: str) -> frozenset[Topic]:
    """A "number" or a "remark" counts as an amount only if its markup names it a price."""
    return _topics(_DIGIT.sub("1", text))


@lru_cache(maxsize=4096)  # a shop's pages repeat their sentences, with other numbers
def _topics(text: str) -> frozenset[Topic]:
    words = _as_read(text)
    amounts = list(amounts_in(text, ANY_MARKET, marked_only=True))
    is_remark = len(amounts) == 1 and _is_remark(text, amounts[0])
    is_number = "1" in text and len(text) <= _LABEL_LENGTH_MAX
    is_notice = len(text) <= _NOTICE_LENGTH_MAX
    found: dict[Topic, object] = {
        "amount": is_mark(text)
        or "¢" in text
        or (amounts and not is_remark)
        or (is_number and ":" in text and PAGE["price"].begins(words)),
        "remark": is_remark,
        "number": is_number,
        "stock": is_notice and (ABOUT_STOCK.search(words) or PAGE["on_request"].search(words)),
        "related": is_notice and PAGE["related"].search(words),
    }
    return frozenset(topic for topic, is_found in found.items() if is_found)


def gist(text: str) -> str:
    """As much of a tidy text in a telling line as may matter."""
    if not text or len(text) > TEXT_LENGTH_MAX or _CLOCK.fullmatch(text):
        return ""
    topics = topics_of(text)
    masked, numbers = _COUNT.subn("1", text)
    if topics & {"amount", "remark"} or (
        numbers and (_is_bare(text) or _NAMED_NUMBER.search(text))
    ):
        return text
    if len(text) > _NOTICE_LENGTH_MAX:
        return ""
    if len(text) < _LABEL_LENGTH_MAX or text.endswith(":"):
        return masked
    return _labels(text) + on_stock(text)


def on_stock(text: str) -> str:
    """What a text says of stock, in as few words as keep its meaning to the reader."""
    return _on_stock(_COUNT.sub("1", text)) if "stock" in topics_of(text) else ""


@lru_cache(maxsize=4096)
def _on_stock(text: str) -> str:
    words = _as_read(text)
    return words if PAGE["on_request"].search(words) else sign_words(words) or _NO_SIGN


def without_amounts(text: str) -> str:
    """All that matters of a text in a line with no amount, where a number can only be a count."""
    return _COUNT.sub("1", text) if text.isdecimal() else on_stock(text)


def _as_read(text: str) -> str:
    """The reader joins "Add" to a following "to cart"."""
    words = fold(text)
    return f"add {words}" if words.startswith("to ") else words


def as_caption(text: str) -> str:
    """What a text on the line next to an amount may say of it."""
    if len(text) > _NOTICE_LENGTH_MAX:
        return ""
    return gist(text) if text.endswith(":") or ("%" in text and _is_bare(text)) else _labels(text)


def as_digits(texts: list[str]) -> str:
    """What texts may add to an amount's digits. The first is the one next to it."""
    parts = list(takewhile(lambda text: is_mark(text) or not any(map(str.isalpha, text)), texts))
    return "".join(gist(text) for text in parts or texts[:1] if _is_bare(text))


def stock_words(markup: bytes, encoding: str) -> list[str]:
    """Each text that tells of stock, once."""
    texts = (decoded(each, encoding) for each in _TEXT.findall(markup))
    return sorted(
        {on_stock(text) for text in texts if len(text) <= _NOTICE_LENGTH_MAX} - {"", _NO_SIGN}
    )


def _labels(text: str) -> str:
    """The phrases in a text that give an amount its label."""
    found = []
    for phrases in (ANY_BEFORE, ANY_AFTER, PAGE["taxed"]):
        rest = fold(text)
        while phrase := phrases.search(rest):
            found.append(phrase[0])
            rest = rest[phrase.end() :]
    return " ".join(found)


def _is_bare(text: str) -> bool:
    """A number or a sign, with no more than a unit or a word such as "for"."""
    if len(text) > _NUMBER_LENGTH_MAX:
        return not any(map(str.isalpha, text))
    return "%" in text or not _LONG_WORD.search(text)


def _is_remark(text: str, amount: Written) -> bool:
    before, after = text[: amount.start].strip(), text[amount.end :].strip()
    label = by_phrases(fold(before.strip("(")), fold(after).lstrip("*( "), before, followed=False)
    return label in REMARKS if label else bool(before) and len(before + after) > PROSE_LENGTH
