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
_TAG = re.compile(rb"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>?""")
# An element may hold its value as text, perhaps in parts: up to the third closing tag.
_HELD_TEXT = re.compile(rb"(?:[^<]{0,200}+(?:<[^/<>][^<>]*+>[^<]{0,200}+){0,4}+</\w+>){0,3}")
_INPUT = re.compile(rb"(?i)<input")
_ABOUT_PRODUCTS = re.compile(rb"rice|ffer|Product")


def declared_spans(body: bytes, landmark: Landmark, encoding: str) -> list[Span]:
    """All the scripts or tags that hold a landmark's needle."""
    found = occurrences(body, landmark.needle.encode(encoding, "replace"))
    if landmark.kind == "value":
        return [(at, at + len(landmark.needle)) for at in found[:1]]
    if landmark.kind == "script":
        scripts = {_script_at(body, at) for at in found} if len(found) <= _SCRIPTS_MAX else set()
        return [span for span in scripts if span and _ABOUT_PRODUCTS.search(body, *span)]
    return [tag_at(body, at) for at in found]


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
    found = occurrences(body, landmark.needle.encode(encoding, "replace"))
    if landmark.kind == "label":
        tags = [tag_at(body, at, with_text=False) for at in found]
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


def occurrences(body: bytes, needle: bytes) -> list[int]:
    """These searches cross the whole page, which takes `bytes.find` five times as long."""
    found: list[int] = []
    at = find(body, needle) if needle else -1
    while at >= 0 and len(found) < _OCCURRENCES_MAX:
        found.append(at)
        at = find(body, needle, at + len(needle))
    return found if at < 0 else []


def tag_at(body: bytes, at: int, *, with_text: bool = True) -> Span:
    start = max(body.rfind(b"<", 0, at + 1), 0)
    tag = _TAG.match(body, start)
    end = max(tag.end() if tag else at, at)
    if with_text and not body.startswith((b"<meta", b"<link"), start):
        held = _HELD_TEXT.match(body, end)
        end = held.end() if held else end
    return start, end


def _script_at(body: bytes, at: int) -> Span | None:
    start = rfind(body, b"<script", 0, at)
    end = find(body, b"</script", start) if start >= 0 else -1
    return (start, end + len(b"</script>")) if end >= at else None
