"""The parts of a page that its reading rests on, cut out of its bytes without parsing it."""

import re
from dataclasses import dataclass

from stringzilla import find  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.model import Landmark, Window
from lowtide.reading.shortcut.landmarks import Span, declared_spans, occurrences, tag_at
from lowtide.reading.shortcut.markup import CONTROL, steady, without_scripts, without_tokens
from lowtide.reading.shortcut.outline import script_outline
from lowtide.reading.shortcut.texts import stock_words
from lowtide.reading.shortcut.windows import cut

# Sought in every page, since metadata may appear where there was none.
_USUAL = (
    Landmark("script", "ld+json"),
    Landmark("tag", "price:amount"),
    Landmark("tag", 'rop="price'),
)
_STOCK_ENDING = "vailability"
_STOCK_PROPERTY = re.compile(rb"""(?i)(?:(?:prop|property|name)=["']?|\w:)a\Z""")
_NAMING = re.compile(rb"""(?:property|name)=["']?(?:og|product):""")
_HEADING = re.compile(rb"<h1\b.{0,2000}?</h1", re.DOTALL)
_CHOICE = re.compile(rb" (?:disabled|selected|checked|hidden)\b[^<]{0,80}")
_CONTROL = re.compile(rb"<(?=%b)[^<>]*+" % CONTROL)
_BUTTON = re.compile(rb"(<button\b[^<>]*+)[^<]*+(?:<(?!/?button)[^<]*+)*+<?")
_TAG = re.compile(rb"<[^<>]*+>")
# A window ends at the start of a tag, perhaps inside an element that would swallow what follows.
_CLOSING = b"i></i></script></style></svg></select></textarea></noscript></nav></a>"


@dataclass(frozen=True)
class Clipping:
    scripts: list[bytes]
    tags: list[bytes]
    shown: bytes
    beyond: bytes  # what follows that
    title: bytes
    encoding: str

    def metadata_outline(self) -> bytes:
        headings = (_TAG.sub(b"", each) for each in _HEADING.findall(self.shown))
        scripts = map(script_outline, self.scripts)
        return b"\0".join([self.title, *headings, *scripts, self.tags_outline()])

    def tags_outline(self) -> bytes:
        return without_tokens(b"".join(self.tags))

    def choices(self) -> list[bytes]:
        """Every control and buy button, and what is selected, disabled or hidden."""
        markup = without_tokens(self.shown)
        buttons = [b[1] for b in _BUTTON.finditer(markup) if stock_words(b[0], self.encoding)]
        return list(map(steady, buttons + _CONTROL.findall(markup) + _CHOICE.findall(markup)))

    def as_page(self, body: bytes) -> bytes:
        """With the tags by which the whole page gives its name, address and language."""
        metas = (body[slice(*tag_at(body, at))] for at in occurrences(body, b"<meta"))
        head = [_first_tag(body, b"<html"), self.title, _first_tag(body, b'rel="canonical"')]
        head += [*filter(_NAMING.search, metas), *self.scripts, b"<body>"]
        apart = [tag for tag in self.tags if tag not in self.shown]
        return b"".join([*head, self.shown, _CLOSING, b"<div hidden>", *apart])


def is_usual(landmark: Landmark) -> bool:
    """Whether every clipping holds it anyway."""
    needle = landmark.needle
    return needle.rstrip('"').endswith(_STOCK_ENDING) or any(u.needle in needle for u in _USUAL)


def clip(
    body: bytes, window: Window, declared: tuple[Landmark, ...], encoding: str
) -> Clipping | None:
    """None if some part is not found."""
    if (found := cut(body, window)) is None:
        return None
    scripts: set[Span] = set()
    tags = {
        tag_at(body, at)
        for at in occurrences(body, _STOCK_ENDING.encode())
        if _STOCK_PROPERTY.search(body, max(at - 12, 0), at)
    }
    for landmark in (*_USUAL, *declared):
        spans = declared_spans(body, landmark, encoding)
        if not spans and landmark in declared:
            return None
        (scripts if landmark.kind == "script" else tags).update(spans)
    shown, beyond = map(without_scripts, found)
    start = find(body, b"<title")
    title = body[start : body.find(b"<", start + 1)] + b"</title>" if start >= 0 else b""
    return Clipping(_parts(body, scripts), _parts(body, tags), shown, beyond, title, encoding)


def _parts(body: bytes, spans: set[Span]) -> list[bytes]:
    return [body[start:end] for start, end in sorted(spans)]


def _first_tag(body: bytes, needle: bytes) -> bytes:
    found = occurrences(body, needle)
    return body[slice(*tag_at(body, found[0], with_text=False))] if found else b""
