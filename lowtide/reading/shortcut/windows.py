"""Marks the stretch of a page around what it shows, and finds it again in a later copy.

Each end is found by an anchor and measured in tags, so anything between them may grow and shrink.
"""

import re
from itertools import chain, islice

from msgspec.structs import replace
from stringzilla import (  # type: ignore[import-not-found,import-untyped,unused-ignore]
    count,
    find,
    rfind,
)

from lowtide.reading.model import Anchor, Landmark, Window
from lowtide.reading.shortcut.landmarks import shown_spans
from lowtide.reading.shortcut.markup import without_tokens
from lowtide.reading.words import BUY, fold

_COVERED_BYTES_MAX = 1_000_000  # beyond this a full reading is about as quick
# Margins are counted in texts, and reach further than the reader looks for a notice about stock.
_TEXTS_BEFORE = 10
_TEXTS_AFTER_BUTTON = 13
_TEXTS_AFTER_PRICE = 50
_BYTES_BEFORE = (8_000, 32_000, 128_000)  # a gallery can put much markup between two texts
_TAGS_BEYOND = 80  # so many new tags may push a margin out of its window
_ANCHOR_LENGTH = 20
_ANCHOR_TRIES = 200
_DRIFT = 4_096  # an anchor is first sought this far before its old offset
_STEP = 2_048  # tags are counted in so many bytes at a time

_ANCHOR = re.compile(rb"[\t\n\r -~]{%d}" % _ANCHOR_LENGTH)
_ANCHOR_START = re.compile(rb'[< ":]')
_TEXT_OR_UNSEEN = re.compile(
    rb"<(?:(?=[snt])(script|style|svg|select|noscript|textarea|nav)\b[^<]*+(?:<(?!/\1)[^<]*+)*+"
    rb"|!--[^-]*+(?:-(?!->)[^-]*+)*+)"
    rb"|>\s*+(?:(?:&nbsp;|\xc2\xa0)\s*+)*+(?P<text>[^<>]++)(?=<)"
)


def window_for(body: bytes, texts: list[Landmark], encoding: str) -> Window | None:
    places = shown_spans(body, texts, encoding)
    if not (places and all(places)):
        return None
    has_button = any(BUY.search(fold(each.text or each.needle)) for each in texts)
    reach = _TEXTS_AFTER_BUTTON if has_button else _TEXTS_AFTER_PRICE
    top, bottom = min(chain(*places)), max(chain(*places))
    start, end = _start(body, top[0]), _end(body, bottom[1], reach)
    if end - start > _COVERED_BYTES_MAX:
        return None
    first = _anchor(body, top[0], end) or _anchor(body, start, end)
    if first is None:
        return None
    last = _anchor(body, bottom[0], end) or first
    # At the end of the page, a longer window also sees what is appended.
    after = body.count(b"<", last.offset, end) + 1 + (end >= len(body))
    before = body.count(b"<", start, first.offset)
    return replace(first, tags=before), replace(last, tags=after)


def cut(body: bytes, window: Window) -> tuple[bytes, bytes] | None:
    """The markup in a window and some beyond it, or None if it is not found."""
    first = _found(body, window[0], 0)
    last = _found(body, window[-1], first - window[0].offset)
    if not 0 <= first <= last <= first + _COVERED_BYTES_MAX:
        return None
    after = tags_after(body, last, window[-1].tags)
    end = last + len(after)
    beyond = tags_after(body, end, _TAGS_BEYOND) if end < len(body) else b""
    return _tags_before(body, first, window[0].tags) + body[first:last] + after, beyond


def _found(body: bytes, anchor: Anchor, drift: int) -> int:
    text, expected = anchor.text.encode(), max(anchor.offset + drift, 0)
    at: int = find(body, text, max(expected - _DRIFT, 0))
    return at if at >= 0 else int(rfind(body, text, 0, expected + len(text)))


def tags_after(body: bytes, at: int, tags: int) -> bytes:
    for start in range(at, len(body), _STEP):
        if (found := count(body, b"<", start, start + _STEP)) >= tags:
            part = body[start : start + _STEP]
            return body[at : start + len(part) - len(part.split(b"<", tags)[-1])]
        tags -= found
    return body[at:] + b"<"


def _tags_before(body: bytes, at: int, tags: int) -> bytes:
    for end in range(at, 0, -_STEP):
        start = max(end - _STEP, 0)
        if (found := count(body, b"<", start, end)) >= tags:
            return body[start + len(body[start:end].rsplit(b"<", tags)[0]) : at]
        tags -= found
    return body[:at]


def _start(body: bytes, at: int) -> int:
    for reach in _BYTES_BEFORE:
        start = max(at - reach, 0)
        texts = [each.start() for each in _TEXT_OR_UNSEEN.finditer(body, start, at) if each["text"]]
        if len(texts) >= _TEXTS_BEFORE:
            start = texts[-_TEXTS_BEFORE]
            break
    # Half a script would be taken for text.
    closing = body.find(b"</script", start, at)
    return closing if closing >= 0 and body.find(b"<script", start, closing) < 0 else start


def _end(body: bytes, at: int, texts: int) -> int:
    limit = min(at + _COVERED_BYTES_MAX + 1, len(body))
    ends = (each.end() for each in _TEXT_OR_UNSEEN.finditer(body, at, limit) if each["text"])
    return next(islice(ends, texts, None), limit)


def _anchor(body: bytes, near: int, end: int) -> Anchor | None:
    """At the tag before a landmark or soon after, where bytes are steady."""
    at = max(body.rfind(b"<", 0, near + 1), 0)
    for _ in range(_ANCHOR_TRIES):
        anchor = _ANCHOR.match(body, at, end)
        # It must be the first of its kind for some way back, and no part of a token.
        if (
            anchor
            and find(body, anchor[0], max(at - 4 * _DRIFT, 0)) == at
            and without_tokens(body[at : at + 200]).startswith(anchor[0])
        ):
            return Anchor(anchor[0].decode(), at, 0)
        step = _ANCHOR_START.search(body, at + 1, end)
        if step is None:
            return None
        at = step.start()
    return None
