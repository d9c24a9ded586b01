"""Puts markup where a browser would show it: shadow roots, and parts that were streamed later."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_TEMPLATE = re.compile(rb"<(/?)template\b([^<>]{0,300})>")
_STREAMED_MAX = 40


def has_shadow_roots(templates: list[LexborNode]) -> bool:
    return any("shadowrootmode" in each.attrs or "shadowroot" in each.attrs for each in templates)


def with_shadow_roots_open(html: bytes) -> bytes:
    """The parser keeps a template's content out of the tree, so a shadow root loses its tags."""
    are_roots: list[bool] = []

    def kept(tag: re.Match[bytes]) -> bytes:
        if tag[1]:
            return b"" if are_roots and are_roots.pop() else tag[0]
        are_roots.append(b"shadowroot" in tag[2])
        return b"" if are_roots[-1] else tag[0]

    return _TEMPLATE.sub(kept, html)


def place_streamed(tree: LexborHTMLParser, templates: list[LexborNode], size: int) -> bool:
    """React sends a late part as a hidden "S:1", which a script moves to "B:1" or "P:1".

    Returns whether the tree may have changed.
    """
    if not any((each.id or "").startswith(("B:", "P:")) for each in templates):
        return False
    left = 2 * size  # a move is a copy, and parts that hold each other would multiply
    for part in tree.css('div[hidden][id^="S:"]')[:_STREAMED_MAX]:
        number = (part.id or "")[2:]
        selector = f'template[id="B:{number}"], template[id="P:{number}"]'
        if number.isalnum() and (slot := tree.css_first(selector)) and not part.css_first(selector):
            if (left := left - len(part.html or "")) < 0:
                break
            del part.attrs["hidden"]
            slot.insert_before(part)
            part.decompose(recursive=False)
    return True
