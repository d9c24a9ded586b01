"""Marks the stretches of a page around what it shows, and finds them again in a later copy.

A window is found by a short anchor and measured in tags, so texts in it may grow and shrink.
"""

import re
from itertools import chain, islice

from stringzilla import (  # type: ignore[import-not-found,import-untyped,unused-ignore]
    count,
    find,
    rfind,
)

from lowtide.reading.model import Landmark, Window
from lowtide.reading.shortcut.landmarks import Span, shown_spans
from lowtide.reading.shortcut.markup import without_tokens
from lowtide.reading.words import BUY, fold

_WINDOWS_MAX = 8
_COVERED_BYTES_MAX = 1_000_000  # beyond this a full reading is about as quick
_GAP_MAX = 32_000  # windows nearer than this become one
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


def windows_for(body: bytes, texts: list[Landmark], encoding: str) -> tuple[Window, ...] | None:
    places = shown_spans(body, texts, encoding)
    if not all(places):
        return None
    spans = sorted(chain(*places))
    has_button = any(BUY.search(fold(each.text or each.needle)) for each in texts)
    reach = _TEXTS_AFTER_BUTTON if has_button else _TEXTS_AFTER_PRICE
    cores = _merged(spans)
    if len(cores) > _WINDOWS_MAX:
        return None
    stretches = [(_start(body, start), _end(body, end, reach)) for start, end in cores]
    if sum(b - a for a, b in stretches) > _COVERED_BYTES_MAX:
        return None
    found = [
        _window(body, span, core[0]) or _window(body, span, span[0])
        for span, core in zip(stretches, cores, strict=True)
    ]
    return tuple(filter(None, found)) if all(found) else None


def cut(body: bytes, windows: tuple[Window, ...]) -> tuple[list[bytes], bytes] | None:
    """The markup in each window and some beyond the last, or None if one is not found."""
    clips, drift, end = [], 0, len(body)
    for window in windows:
        anchor, expected = window.anchor.encode(), max(window.offset + drift, 0)
        at = find(body, anchor, max(expected - _DRIFT, 0))
        if at < 0 and (at := rfind(body, anchor, 0, expected + len(anchor))) < 0:
            return None
        drift, after = at - window.offset, tags_after(body, at, window.after)
        clips.append(_tags_before(body, at, window.before) + after)
        end = at + len(after)
    return clips, tags_after(body, end, _TAGS_BEYOND) if end < len(body) else b""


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


def _window(body: bytes, span: Span, near: int) -> Window | None:
    """Anchors a span at the tag before a landmark or soon after, where bytes are steady."""
    start, end = span
    at = max(body.rfind(b"<", start, near + 1), start)
    for _ in range(_ANCHOR_TRIES):
        anchor = _ANCHOR.match(body, at, end)
        # It must be the first of its kind for some way back, and no part of a token.
        if (
            anchor
            and find(body, anchor[0], max(at - 4 * _DRIFT, 0)) == at
            and without_tokens(body[at : at + 200]).startswith(anchor[0])
        ):
            # At the end of the page, a longer window also sees what is appended.
            after = body.count(b"<", at, end) + 1 + (end >= len(body))
            return Window(anchor[0].decode(), at, body.count(b"<", start, at), after)
        step = _ANCHOR_START.search(body, at + 1, end)
        if step is None:
            return None
        at = step.start()
    return None


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start - merged[-1][1] <= _GAP_MAX:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
