"""Puts markup where a browser would show it: shadow roots, and parts that were streamed later."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

_TEMPLATE = re.compile(rb"<(/?)template\b([^<>]{0,300})>")
_STREAMED_MAX = 40
_STAND_IN_MAX = 50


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
    numbers = [(part.id or "")[2:] for part in tree.css('div[hidden][id^="S:"]')[:_STREAMED_MAX]]
    for number in filter(str.isalnum, numbers):
        # Found anew, since it may have moved with a part that holds it.
        part = tree.css_first(f'div[hidden][id="S:{number}"]')
        selector = f'template[id="B:{number}"], template[id="P:{number}"]'
        if part and (slot := tree.css_first(selector)) and not part.css_first(selector):
            if (left := left - len(part.html or "")) < 0:
                break
            del part.attrs["hidden"]
            slot.insert_before(part)
            part.decompose(recursive=False)
            for node in _stand_in(slot):
                node.decompose(recursive=False)
    return True


def _stand_in(slot: LexborNode) -> list[LexborNode]:
    """What is shown until a part comes: all up to the comment that closes the slot's boundary."""
    nodes: list[LexborNode] = []
    node, depth = slot.next if (slot.id or "").startswith("B:") else None, 1
    while node is not None and len(nodes) < _STAND_IN_MAX:
        if node.is_comment_node:
            comment = node.html or ""
            depth += comment.startswith("<!--$") - (comment == "<!--/$-->")
            if not depth:
                return nodes
        nodes.append(node)
        node = node.next
    return []
