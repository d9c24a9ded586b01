"""Finds the items that a title or a link may name, in any order of words and without all pairs."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from math import log

from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.likeness.traits import fold, plain_words, squeeze, words_in
from lowtide.catalog.model import Item

ITEMS_MAX = 50_000

_COMPARED_MAX = 200
_CODE_LENGTH_MIN = 4
_CODE_WORDS_MAX = 5
_CODE_WORTH = 0.5
_RELATED = 0.25


class ItemIndex:
    """A rare word counts for more than a common one."""

    def __init__(self) -> None:
        self.options: dict[str, set[str]] = {"size": set(), "colour": set()}  # the words in use
        self._words: dict[str, tuple[str, ...]] = {}  # by item
        self._totals: dict[str, float] = {}  # of each item's weights, as far as asked for
        self._by_word: dict[str, list[str]] = defaultdict(list)
        self._by_code: dict[str, list[str]] = defaultdict(list)

    @property
    def is_full(self) -> bool:
        return len(self._words) >= ITEMS_MAX

    def add(self, items: Iterable[Item]) -> None:
        self._totals.clear()
        for item in items:
            if item.removed or self.is_full:
                continue
            text = " ".join(
                filter(None, (item.brand, item.name, item.model, item.size, item.colour))
            )
            self._words[item.id] = words = tuple(
                map(sys.intern, dict.fromkeys(words_in(fold(text))))
            )
            for word in words:
                self._by_word[word].append(item.id)
            for name, used in self.options.items():
                used |= plain_words(fold(getattr(item, name) or ""))
            for code in (item.gtin, squeeze(fold(item.mpn or ""))):
                if code and len(code) >= _CODE_LENGTH_MIN:
                    self._by_code[code].append(item.id)

    def likelihood(self, text: str) -> float:
        """From 0 to 1, for the item that the text names best."""
        return min(max(self._scores(text).values(), default=0), 1)

    def nearest(self, text: str, count: int) -> list[str]:
        scores = self._scores(text)
        return [id for id in nlargest(count, scores, scores.__getitem__) if scores[id] >= _RELATED]

    def _scores(self, text: str) -> dict[str, float]:
        words = words_in(fold(text))
        known = {word: self._weight(word) for word in words if word in self._by_word}
        scores = dict.fromkeys(self._with_code(words), _CODE_WORTH)
        for word in sorted(known, key=known.__getitem__, reverse=True):
            for id in self._by_word[word][: max(_COMPARED_MAX - len(scores), 0)]:
                scores.setdefault(id, 0)
        for id in scores:
            if shared := [known[word] for word in self._words[id] if word in known]:
                scores[id] += 0.8 * sum(shared) / self._total(id) + 0.2 * len(shared) / len(words)
        return scores

    def _with_code(self, words: list[str]) -> list[str]:
        """A part number may be written in pieces, as TK-100-B."""
        pieces = range(1, _CODE_WORDS_MAX + 1)
        codes = ["".join(words[at : at + n]) for at in range(len(words)) for n in pieces]
        codes += filter(None, (valid_gtin(word) for word in words if len(word) >= 8))
        return [id for code in codes for id in self._by_code.get(code, ())[:_COMPARED_MAX]]

    def _total(self, id: str) -> float:
        if id not in self._totals:
            self._totals[id] = sum(map(self._weight, self._words[id]))
        return self._totals[id]

    def _weight(self, word: str) -> float:
        return log(1 + len(self._words) / len(self._by_word[word]))
