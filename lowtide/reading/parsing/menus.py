"""Leaves a page's long menus out before it is parsed. They often hold most of its tags."""

import re
from collections.abc import Iterator

import stringzilla as sz  # type: ignore[import-not-found,import-untyped,unused-ignore]

_LINKS_MIN = 20
_ELEMENTS_MAX = 20  # of each name
_NESTED_MAX = 100
_KEPT = re.compile(rb"<s(cript|tyle)\b(?:[^<]++|<(?!/s\1))*+(</s\1>)?")
_OF_THE_PRODUCT = (b"<h1", b'rop="price')


def without_menus(html: bytes, wanted: tuple[bytes, ...] = _OF_THE_PRODUCT) -> bytes:
    """Empties those that hold nothing `wanted`, of all but scripts and styles.

    Without an `h1`, any may hold the product.
    """
    heading = sz.find(html, b"<h1")
    if heading < 0:
        return html
    spans = [
        *_contents(html, b"header", 0, heading),
        *_contents(html, b"nav", 0, len(html)),
        *_contents(html, b"footer", heading, len(html)),
    ]
    view, taken = memoryview(html), 0
    parts: list[bytes | memoryview] = []
    for start, end in sorted(spans):
        if start < taken or not _is_menu(html, start, end, wanted):
            continue
        kept = list(_KEPT.finditer(html, start, end))
        # With half a script in it, one end of the span is no tag but that script's text.
        scripts = sum(each[1] == b"cript" for each in kept)
        if all(each[2] for each in kept) and scripts == sz.count(html, b"</script", start, end):
            parts += [view[taken:start], *(each[0] for each in kept)]
            taken = end
    return b"".join([*parts, view[taken:]]) if parts else html


def _is_menu(html: bytes, start: int, end: int, wanted: tuple[bytes, ...]) -> bool:
    return sz.count(html, b"</a>", start, end) >= _LINKS_MIN and all(
        sz.find(html, needle, start, end) < 0 for needle in wanted
    )


def _contents(html: bytes, name: bytes, at: int, limit: int) -> Iterator[tuple[int, int]]:
    """What the outermost elements of a name hold, up to the first that is not closed."""
    opening, closing = b"<" + name, b"</" + name + b">"
    for _ in range(_ELEMENTS_MAX):
        if (at := sz.find(html, opening, at, limit)) < 0:
            return
        at += len(opening)
        if html[at : at + 1] not in b"> \t\r\n":
            continue  # such as <nav-item>
        start, depth = html.find(b">", at) + 1, 1
        for _ in range(_NESTED_MAX):
            if (end := sz.find(html, closing, at, limit)) < 0:
                return
            depth += sz.count(html, opening, at, end) - sz.count(html, opening + b"-", at, end) - 1
            at = end + len(closing)
            if not depth:
                yield start, end
                break
        else:
            return
