"""Finds a reading's evidence in the page's bytes, since the parser keeps no offsets.

Where the bytes leave a doubt, every place that may be the right one is given.
"""

import re
from html import unescape

from stringzilla import find, rfind  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.model import Landmark

Span = tuple[int, int]

_OCCURRENCES_MAX = 3_000
_SCRIPTS_MAX = 100
_VALUE_MARGIN = 512
_TAG = re.compile(rb"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>?""")
_INPUT = re.compile(rb"(?i)<input")
_ABOUT_PRODUCTS = re.compile(rb"rice|ffer|Product")


def declared_spans(body: bytes, landmark: Landmark, encoding: str) -> list[Span]:
    """The scripts or tags that hold a landmark."""
    found = _occurrences(body, landmark, encoding)
    if landmark.kind == "value":
        return [(at, at + len(landmark.needle)) for at in found[:1]]
    if landmark.kind == "script":
        scripts = {_script_at(body, at) for at in found} if len(found) <= _SCRIPTS_MAX else set()
        return [span for span in scripts if span and _ABOUT_PRODUCTS.search(body, *span)]
    return [_tag_at(body, at) for at in _possible(found, landmark)]


def shown_spans(body: bytes, landmarks: list[Landmark], encoding: str) -> list[list[Span]]:
    """For each piece of text, in the page's order, where it may stand."""
    places = [_texts(body, landmark, encoding) for landmark in landmarks]
    if not all(places):
        return places
    # A piece stands after those before it, which rules out most of its lookalikes.
    for n in range(1, len(places)):
        places[n] = [span for span in places[n] if span >= places[n - 1][0]] or places[n]
    for n in reversed(range(len(places) - 1)):
        places[n] = [span for span in places[n] if span <= places[n + 1][-1]] or places[n]
    return places


def _texts(body: bytes, landmark: Landmark, encoding: str) -> list[Span]:
    """Where the very words of a piece fill a text node, or the label of an input."""
    found = _occurrences(body, landmark, encoding)
    if landmark.kind == "label":
        tags = [_tag_at(body, at) for at in found]
        return [span for span in tags if _INPUT.match(body, *span)]
    words, ends = landmark.text.split(), {}
    for at in found:
        start, end = rfind(body, b">", 0, at + 1) + 1, find(body, b"<", at)
        end = len(body) if end < 0 else end
        # No character takes more than ten bytes as a reference.
        is_new = start not in ends and end - start <= 10 * len(landmark.text)
        if is_new and unescape(body[start:end].decode(encoding, "replace")).split() == words:
            ends[start] = end
    starts = list(ends)
    if len(starts) > landmark.count:
        starts = [at for at in starts if not body.endswith(b"<title>", 0, at)]
        starts = [at for at in starts if _script_at(body, at) is None]
    return [(start, ends[start]) for start in _possible(starts, landmark)]


def _possible(found: list[int], landmark: Landmark) -> list[int]:
    """The bytes may hold more occurrences than the reader saw. With fewer, ours may be missing."""
    surplus = len(found) - landmark.count
    return found[landmark.index : landmark.index + surplus + 1] if surplus >= 0 else []


def _occurrences(body: bytes, landmark: Landmark, encoding: str) -> list[int]:
    """These searches cross the whole page, which takes `bytes.find` five times as long."""
    needle, found = landmark.needle.encode(encoding, "replace"), list[int]()
    at = find(body, needle) if needle else -1
    while at >= 0 and len(found) < _OCCURRENCES_MAX:
        found.append(at)
        at = find(body, needle, at + len(needle))
    return found if at < 0 else []


def _tag_at(body: bytes, at: int) -> Span:
    start = max(body.rfind(b"<", 0, at), 0)
    tag = _TAG.match(body, start)
    end = max(tag.end() if tag else at, at)
    # Any other element may hold its value as text.
    holds_text = not body.startswith((b"<meta", b"<link"), start)
    return start, min(end + _VALUE_MARGIN * holds_text, len(body))


def _script_at(body: bytes, at: int) -> Span | None:
    start = rfind(body, b"<script", 0, at)
    end = find(body, b"</script", start) if start >= 0 else -1
    return (start, end + len(b"</script>")) if end >= at else None
