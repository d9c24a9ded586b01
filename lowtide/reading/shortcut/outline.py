"""What is left of markup without the parts that cannot bear on a price or on stock.

Markup is taken line by line, as blocks divide it. A line is *telling* if it has the title, an
amount, a word on stock or a control. The outline holds those lines, the elements around them, and
any caption next to an amount. So whatever else a page shows may come, go and change.
"""

import re
from collections.abc import Iterator

from lowtide.reading.shortcut.markup import ATTRIBUTES, CONTROL, TAG, Nesting, steady
from lowtide.reading.shortcut.texts import (
    TEXT_LENGTH_MAX,
    as_caption,
    as_digits,
    decoded,
    gist,
    topics_of,
    without_amounts,
)
from lowtide.reading.visible.surroundings import PRICE_WORD

Line = tuple[int, bytes]

_TIDIED_BYTES_MAX = 20_000  # a longer script costs more to tidy than to compare as it is

_DOUBTFUL = {"number", "remark"}
_BLOCK = rb"(?:div|p|li|[uod]l|d[td]|h[1-6r]|t[rdh]|table|section|article|aside|form|header)[\s>]"
_LINE = re.compile(
    rb"(?:</(?=%b)[^>]*+>\s*+)*+((?:<(?=%b)%b\s*+)*+)((?:[^<]++|<(?!/?%b))*+)"
    % (_BLOCK, _BLOCK, ATTRIBUTES, _BLOCK)
)
_CONTROL = re.compile(rb"<(?:[hH]1\b|%b)" % CONTROL)
_HEADING = re.compile(rb"<h(?:[2-4]|eader)")
_SMALL_HEADING = re.compile(rb"<(?:h[3-6]|th|dt|legend)\b")  # labels an amount in any words
_SPLIT_CENTS = re.compile(r"\d(?:\||\|?[.,]\||\|[.,])\d\d(?:\||$)")
_PASSING_FIELD = re.compile(
    rb'"(?:(?:rating|review|comment)(?:Value|Count|Body)|date[A-Z]\w+|priceValidUntil'
    rb"|(?:csrf|session|request|trace|visitor|server)_?(?i:token|id|time)?|token|nonce|timestamp)"
    rb'"\s*:\s*(?:"(?:[^"\\]++|\\.)*+"|[\d.]+)'
)


def outline(markup: bytes, at: int, encoding: str, *, every_line: bool = False) -> Iterator[Line]:
    """Where each telling line starts, with the outline since the one before. Last is the end."""
    nesting, skipped = Nesting(markup, at, encoding), at
    above: tuple[list[bytes], list[str]] = [], []  # the last line with words, if it was left out
    said, is_awaited = b"", False
    for line in _LINE.finditer(markup, at):
        if not line[2] or (start := line.start(1)) < skipped:
            continue
        parts = TAG.split(line[1] + line[2])
        tags = parts[1::2]
        texts = [decoded(each, encoding) if each.strip() else "" for each in parts[::2]]
        shown = [text for text in texts if 0 < len(text) <= TEXT_LENGTH_MAX]
        topics = {topic for text in shown for topic in topics_of(text)}
        is_priced = "amount" in topics or bool(topics & _DOUBTFUL and _is_set_as_price(shown, tags))
        if not (
            is_priced
            or "stock" in topics
            or ("related" in topics and _HEADING.search(line[1]))
            or (every_line and shown)
            or _CONTROL.search(line[0])
        ):
            if any(texts):
                said += _caption(tags, shown, 1) if is_awaited else b""
                above, is_awaited = (tags, shown), False
            continue
        nesting.advance(line.start(2))
        if not every_line and (end := nesting.leave_related()):
            skipped, above, is_awaited = end, ([], []), False
            continue
        caption = _caption(*above, -1) if is_priced else b""
        yield start, said + caption + steady(nesting.take(start, line.end()))
        is_whole = is_priced or is_awaited or every_line or "related" in topics
        shorten = gist if is_whole or any(text.endswith(":") for text in shown) else without_amounts
        parts[::2] = [marked(shorten(text)) for text in texts]
        said, above = steady(b"".join(parts)), ([], [])
        is_awaited = is_priced or "".join(shown).endswith(":")
    yield len(markup), said


def marked(text: str) -> bytes:
    """As it stands in an outline, where it can be told from a part of a longer text."""
    return b"\0%b\0" % text.encode() if text else b""


def script_outline(script: bytes) -> bytes:
    data = script[script.find(b">") :]
    return data if len(data) > _TIDIED_BYTES_MAX else _PASSING_FIELD.sub(b"", data)


def _is_set_as_price(texts: list[str], tags: list[bytes]) -> bool:
    """Whether a number or a remark is named a price, or has its cents set apart."""
    names = b"".join(tags).decode("latin-1").lower()
    return bool(PRICE_WORD.search(names) or _SPLIT_CENTS.search("|".join(texts)))


def _caption(tags: list[bytes], texts: list[str], direction: int) -> bytes:
    """`direction` is 1 for the line after an amount, and -1 for the one before."""
    markup = b"".join(tags)
    if _SMALL_HEADING.search(markup):
        said = "".join(map(gist, texts))
    elif _is_a_button(tags):
        return b""
    else:
        said = as_digits(texts[::direction]) + "".join(map(as_caption, texts))
    return said.encode() + steady(markup) if said else b""


def _is_a_button(tags: list[bytes]) -> bool:
    return tags[-1:] == [b"</button>"] and any(tag.startswith(b"<button") for tag in tags[:2])
