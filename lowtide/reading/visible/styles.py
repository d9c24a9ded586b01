"""The simple rules in a page's own style sheets that hide an element or strike it out."""

import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from lowtide.reading.parsing.page import Page, ancestors

_CHARACTERS_MAX = 300_000
_RULES_MAX = 400
_USES_MAX = 30
_ANCESTORS_MAX = 30
_HIDES = re.compile(r"display: ?none")
_STRIKES = re.compile(r"line-through")
_SHOWS = re.compile(r"display: ?(?!none)\w")
_SIMPLE = re.compile(r"(?:[\w.#-]+[ >]+){0,3}[\w.#-]*([.#][\w-]+)")
_PART = re.compile(r"[.#]?[\w-]+")


class _Rule(NamedTuple):
    selector: str
    at: int


class Styles:
    """Only tags, classes and ids are matched. A rule with anything else is left alone."""

    def __init__(self, page: Page) -> None:
        self._sheets = page.by_tag["style"][:200]
        self._depths: dict[int, int] = {}

    def hides(self, node: LexborNode) -> bool:
        return self._applies(self._hiding, node) and not self._is_shown_again(node)

    def strikes(self, node: LexborNode) -> bool:
        return self._applies(self._striking, node)

    @cached_property
    def _css(self) -> str:
        css = ""
        for sheet in self._sheets:
            if len(css := css + sheet.text()) >= _CHARACTERS_MAX:
                break
        return css[:_CHARACTERS_MAX]

    @cached_property
    def _hiding(self) -> dict[str, list[_Rule]]:
        return self._rules(_HIDES)

    @cached_property
    def _striking(self) -> dict[str, list[_Rule]]:
        return self._rules(_STRIKES)

    def _rules(self, declaration: re.Pattern[str]) -> dict[str, list[_Rule]]:
        """By the last class or id in their selectors."""
        rules = defaultdict(list)
        for _, found in zip(range(_RULES_MAX), declaration.finditer(self._css), strict=False):
            start = self._css.rfind("{", 0, found.start())
            for selector in self._selectors(start):
                if simple := _SIMPLE.fullmatch(selector):
                    rules[simple[1]].append(_Rule(selector, start))
        return rules

    def _selectors(self, brace: int) -> list[str]:
        before = self._css[max(brace - 400, 0) : max(brace, 0)]
        listed = before.rpartition("}")[2].rpartition("{")[2].rpartition("*/")[2]
        return [selector.strip() for selector in listed.split(",")]

    def _applies(self, rules: dict[str, list[_Rule]], node: LexborNode) -> bool:
        return bool(rules) and any(
            _matches(rule.selector, node) and not self._is_conditional(rule.at)
            for name in _names(node)
            for rule in rules.get(name, ())[:_USES_MAX]
        )

    def _is_conditional(self, brace: int) -> bool:
        """Inside `@media`, a rule holds for only some screens."""
        if brace not in self._depths:
            self._depths[brace] = self._css.count("{", 0, brace) - self._css.count("}", 0, brace)
        return self._depths[brace] > 0

    def _is_shown_again(self, node: LexborNode) -> bool:
        """Whether any rule, for any screen, gives the element a `display` after all."""
        for name in _names(node)[1:]:
            at = -1
            for _ in range(_USES_MAX):
                if (at := self._css.find(name, at + 1)) < 0:
                    break
                brace = self._css.find("{", at)
                if _SHOWS.search(self._css[brace : brace + 600].partition("}")[0]) and any(
                    _SIMPLE.fullmatch(each)
                    and _matches(each, node)
                    and self._wins(each, brace, node)
                    for each in self._selectors(brace)
                ):
                    return True
        return False

    def _wins(self, selector: str, at: int, node: LexborNode) -> bool:
        hiding = (rule for name in _names(node) for rule in self._hiding.get(name, ()))
        return all(
            (_specificity(selector), at) > (_specificity(rule.selector), rule.at)
            for rule in hiding
            if _matches(rule.selector, node)
        )


def _specificity(selector: str) -> tuple[int, int]:
    return selector.count("#"), selector.count(".")


def _names(node: LexborNode) -> list[str]:
    """The tag, then the id and classes as a selector writes them."""
    classes = (node.attrs.get("class") or "").split()[:12]
    return [node.tag or "", *([f"#{node.id}"] if node.id else []), *(f".{c}" for c in classes)]


def _matches(selector: str, node: LexborNode) -> bool:
    *outer, own = [set(_PART.findall(step)) for step in selector.replace(">", " ").split()]
    if not own.issubset(_names(node)):
        return False
    for _, ancestor in zip(range(_ANCESTORS_MAX), ancestors(node), strict=False):
        if outer and ancestor.is_element_node and outer[-1].issubset(_names(ancestor)):
            outer.pop()
    return not outer
