"""Reduces markup to the tags and attributes that the reader could look at."""

import re
from bisect import bisect_left

from lowtide.reading.shortcut.texts import decoded, topics_of
from lowtide.reading.visible.surroundings import names_related

ATTRIBUTES = rb'(?:[^>=]++|="[^"]*+"|=)*+>?'
TAG = re.compile(rb"(<[a-zA-Z/!]%s)" % ATTRIBUTES)
# The reader knows other buttons and inputs only by their words.
CONTROL = (
    rb"(?i:select|option)\b|a [^<>]*?cart/add"
    rb"""|(?i:button|input)\b[^<>]*?(?i:cart|checked|name=["']?add\b|type=["']?(?:submit|image))"""
    rb"""|(?i:input\b[^<>]*?type=["']?(?:button|radio))"""
)

_VAIN_SEARCHES_MAX = 3
_NAMED_TAG = re.compile(rb"<(/?)([a-zA-Z][\w:-]*+)%s" % ATTRIBUTES)
_VOID = frozenset(b"area br col embed hr img input link meta source track wbr".split())
_NAMES = re.compile(rb'\s(?:class|id)="([^"]*+)')
_HEADING = re.compile(rb"\s*+<h[2-4]\b[^<>]*+>([^<>]++)</h")
_UNSEEN = re.compile(rb"<(?:!--[^<>]*+>|(script|style)\b[^<]*+(?:<(?!/?\1)[^<]*+)*+</\1>)")
# An attribute that is one long run of letters and digits: a CSRF token, a nonce, a request's id.
_TOKEN = re.compile(rb'="(?=[\w+/=-]{16})(?<!class=")(?<! id=")(?=[\w+/=-]*?\d)[\w+/=-]++"')
_NUMBERED_ATTRIBUTE = re.compile(rb""" ([\w:.@-]++)=("[^"\d]*+\d[^"]*+"|'[^'\d]*+\d[^']*+')""")
_HOLDS_A_NUMBER = re.compile(
    rb"(?i)price|amount|cent|decimal|fraction|whole|^(?:value|content|alt|aria-label)$"
)
_HOLDS_WORDS = re.compile(rb"(?i)(?:class|id|style|data-test[\w-]*|data-qa)")
# Zero is kept apart: "opacity: 0".
_NUMBERED_WORD = re.compile(rb"(?!\b0(?:\.0+)?(?![\da-f.]))(?:\b[a-f]*+\d[\da-f]*+\b|\d++)")
_HIDDEN_INPUT = re.compile(rb"""<input\b(?=[^<>]*?type=["']?hidden)(?![^<>]*?rice)[^<>]*+>""")


def without_scripts(markup: bytes) -> bytes:
    return _UNSEEN.sub(b"", markup)


def without_tokens(markup: bytes) -> bytes:
    return _TOKEN.sub(b"", without_scripts(markup))


def steady(tags: bytes) -> bytes:
    """Without the numbers in attributes that cannot be an amount or a choice."""
    return _NUMBERED_ATTRIBUTE.sub(_steady_attribute, _HIDDEN_INPUT.sub(b"", tags))


def _steady_attribute(found: re.Match[bytes]) -> bytes:
    if _HOLDS_WORDS.fullmatch(found[1]):
        return _NUMBERED_WORD.sub(b"", found[0])
    return _TOKEN.sub(b"", found[0]) if _HOLDS_A_NUMBER.search(found[1]) else b" " + found[1]


class Nesting:
    """Follows markup, and keeps the tags that are left when whole elements are taken out."""

    def __init__(self, markup: bytes, at: int, encoding: str) -> None:
        self._markup = markup
        self._encoding = encoding
        self._at = self._examined = at
        self._left: list[re.Match[bytes]] = []
        self._searches = _VAIN_SEARCHES_MAX

    def advance(self, end: int) -> None:
        left = self._left
        for tag in _NAMED_TAG.finditer(self._markup, self._at, end):
            closes, name = tag.groups()
            if closes and left and left[-1].groups() == (b"", name):
                left.pop()
            elif name not in _VOID and (name == b"div" or not tag[0].endswith(b"/>")):
                left.append(tag)
        self._at = end

    def leave_related(self) -> int | None:
        """Goes to the end of an open element whose name or heading says it is about others."""
        first = bisect_left(self._left, self._examined, key=re.Match.start)
        for depth, tag in enumerate(self._left[first:], first):
            if not self._searches or not _is_related(tag, self._encoding):
                continue
            if (end := _end_of(tag)) > self._at:
                del self._left[depth:]
                self._at = self._examined = end
                return end
            self._searches -= 1
        return None

    def take(self, before: int, end: int) -> bytes:
        """The tags left before a place. Following starts afresh at `end`."""
        left, self._left, self._at = self._left, [], end
        return b"".join([tag[0] for tag in left if tag.start() < before])


def _is_related(tag: re.Match[bytes], encoding: str) -> bool:
    if tag[1]:
        return False
    heading = _HEADING.match(tag.string, tag.end())
    if heading and "related" in topics_of(decoded(heading[1], encoding)[:60]):
        return True
    names = _NAMES.findall(tag[0])
    return bool(names) and names_related(b" ".join(names).decode("latin-1"))


def _end_of(opening: re.Match[bytes]) -> int:
    """0 if the element is not closed, or holds the title and so is the product's own."""
    depth = 1
    for tag in _NAMED_TAG.finditer(opening.string, opening.end()):
        if tag[2] == b"h1":
            break
        if tag[2] == opening[2] and not (depth := depth + (-1 if tag[1] else 1)):
            return tag.end()
    return 0
