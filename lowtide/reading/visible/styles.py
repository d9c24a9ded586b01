"""The simple rules in a page's own style sheets that hide an element, strike it out or add text."""

import re
from collections import defaultdict
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from lowtide.reading.parsing.page import Page
from lowtide.reading.visible.selectors import key_of, matches, names_of, specificity

_CHARACTERS_MAX = 300_000
_RULES_MAX = 400
_USES_MAX = 30
_BLOCK_MAX = 600  # characters in one rule
# Each starts with a literal, which the engine finds quickly.
_TRANSPARENT = re.compile(r"opacity(?<!-opacity)\s*:\s*0(?:\.0+)?(?![\d.])")
_NOT_DRAWN = re.compile(r"display\s*:\s*none")
_INVISIBLE = re.compile(r"visibility\s*:\s*hidden")
_FADES_IN = re.compile(r"animation|transition|transform")
_STRIKES = re.compile(r"line-through")
_ADDS = re.compile(r"""content\s*:\s*["']([^"']{1,8})["']""")
_SHOWS = re.compile(r"display\s*:\s*+(?!none)|visibility\s*:\s*visible|opacity\s*:\s*1")
_RULE_START = re.compile(r"(?s).*(?:[{};]|\*/)")
_PSEUDO_ELEMENT = re.compile(r"::?(?:before|after)$")
_ESCAPE = re.compile(r"\\([\da-fA-F]{2,4}) ?")


class _Rule(NamedTuple):
    selector: str
    at: int
    declaration: re.Match[str]


Rules = dict[str, list[_Rule]]  # by a name that the matching elements have


def hides(declarations: str) -> bool:
    """Whether a `style` attribute hides its element. One that is to fade in counts as shown."""
    if _TRANSPARENT.search(declarations) and not _FADES_IN.search(declarations):
        return True
    return bool(_NOT_DRAWN.search(declarations) or _INVISIBLE.search(declarations))


class Styles:
    def __init__(self, page: Page) -> None:
        self._sheets = page.by_tag["style"][:200]
        self._depths: dict[int, int] = {}

    def hides(self, node: LexborNode) -> bool:
        hiding = self._applying(self._hiding, node)
        return bool(hiding) and not self._is_shown_again(node, hiding)

    def strikes(self, node: LexborNode) -> bool:
        return bool(self._applying(self._striking, node))

    def added_to(self, node: LexborNode) -> list[str]:
        """The texts that are drawn before or after an element."""
        texts = (rule.declaration[1] for rule in self._applying(self._adding, node))
        return [_ESCAPE.sub(lambda code: chr(int(code[1], 16)), text).strip() for text in texts]

    @cached_property
    def _css(self) -> str:
        texts, left = [], _CHARACTERS_MAX
        for sheet in self._sheets:
            texts.append(sheet.text()[:left])
            if not (left := left - len(texts[-1])):
                break
        return "".join(texts)

    @cached_property
    def _hiding(self) -> Rules:
        return self._rules(_NOT_DRAWN, _INVISIBLE, _TRANSPARENT)

    @cached_property
    def _striking(self) -> Rules:
        return self._rules(_STRIKES)

    @cached_property
    def _adding(self) -> Rules:
        return self._rules(_ADDS)

    def _rules(self, *declarations: re.Pattern[str]) -> Rules:
        rules = defaultdict(list)
        for declaration in declarations:
            for found in islice(declaration.finditer(self._css), _RULES_MAX):
                start = self._css.rfind("{", 0, found.start())
                if declaration is _TRANSPARENT and _FADES_IN.search(self._block(start)):
                    continue
                for selector in self._selectors(start):
                    if declaration is _ADDS:
                        selector = _PSEUDO_ELEMENT.sub("", selector)
                    if key := key_of(selector):
                        rules[key].append(_Rule(selector, start, found))
        return rules

    def _selectors(self, brace: int) -> list[str]:
        listed = self._css[max(brace - 400, 0) : max(brace, 0)].rpartition("}")[2]
        listed = listed[start.end() :] if (start := _RULE_START.match(listed)) else listed
        return [each.strip() for each in listed.replace('"', "").replace("'", "").split(",")]

    def _block(self, brace: int) -> str:
        return self._css[brace : brace + _BLOCK_MAX].partition("}")[0]

    def _applying(self, rules: Rules, node: LexborNode) -> list[_Rule]:
        return [
            rule
            for name in (sorted(names_of(node) & rules.keys()) if rules else ())
            for rule in rules[name][:_USES_MAX]
            if matches(rule.selector, node) and not self._is_conditional(rule.at)
        ]

    def _is_conditional(self, brace: int) -> bool:
        """Inside `@media`, a rule holds for only some screens."""
        if brace not in self._depths:
            self._depths[brace] = self._css.count("{", 0, brace) - self._css.count("}", 0, brace)
        return self._depths[brace] > 0

    def _is_shown_again(self, node: LexborNode, hiding: list[_Rule]) -> bool:
        """Whether a stronger rule, for any screen, shows the element after all."""
        strongest = max((specificity(rule.selector), rule.at) for rule in hiding)
        for name in (name for name in names_of(node) if name[:1] in ".#[" and "=" not in name):
            at = -1
            for _ in range(_USES_MAX):
                if (at := self._css.find(name.rstrip("]"), at + 1)) < 0:
                    break
                brace = self._css.find("{", at)
                if _SHOWS.search(self._block(brace)) and any(
                    key_of(each) and matches(each, node) and (specificity(each), brace) > strongest
                    for each in self._selectors(brace)
                ):
                    return True
        return False
