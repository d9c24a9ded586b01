"""Matches the simple CSS selectors: tags, classes, ids, attributes, `:not` and ancestors.

The parser's own matcher searches below an element and backtracks, which a page could make slow.
"""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from lowtide.reading.parsing.page import ancestors

_ANCESTORS_MAX = 30
_NAME = r"[.#]?[\w-]++|\[[\w-]++(?:=[\w-]++)?\]"
_STEP = rf"(?:{_NAME}|:not\((?:{_NAME})\))++"
_SIMPLE = re.compile(rf"(?:{_STEP}[ >]++){{0,3}}({_STEP})")
_PART = re.compile(rf"(:not\()?({_NAME})")


def key_of(selector: str) -> str | None:
    """A name that every matching element has, or None if the selector is not simple."""
    simple = _SIMPLE.fullmatch(selector)
    names = [name for denied, name in _PART.findall(simple[1]) if not denied] if simple else []
    return names[-1] if names else None


def names_of(node: LexborNode) -> set[str]:
    """An element's tag, id, classes and attributes, as a selector writes them unquoted."""
    names = {node.tag or ""}
    for name, value in islice(node.attributes.items(), 20):
        if name == "class":
            names.update(f".{each}" for each in (value or "").split()[:12])
        else:
            names.update((f"[{name}]", f"#{value}" if name == "id" else f"[{name}={value}]"))
    return names


def matches(selector: str, node: LexborNode) -> bool:
    *outer, own = selector.replace(">", " ").split()
    if not _fits(own, node):
        return False
    for ancestor in islice(ancestors(node), _ANCESTORS_MAX if outer else 0):
        if outer and ancestor.is_element_node and _fits(outer[-1], ancestor):
            outer.pop()
    return not outer


def specificity(selector: str) -> tuple[int, int]:
    return selector.count("#"), selector.count(".") + selector.count("[")


def _fits(step: str, node: LexborNode) -> bool:
    names = names_of(node)
    return all((name in names) != bool(denied) for denied, name in _PART.findall(step))
