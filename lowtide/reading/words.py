"""The vocabulary of shops, compiled from words.toml."""

import re
import tomllib
from importlib.resources import files

from lowtide.reading.patterns import alternatives

_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_]+")


class Phrases:
    """Finds any of some phrases in text that has been through `fold`."""

    def __init__(self, listed: str) -> None:
        phrases = [phrase for phrase in re.split(r"[|\n]", fold(listed)) if phrase]
        spaced = [phrase for phrase in phrases if not _UNSPACED.search(phrase)]
        unspaced = [phrase for phrase in phrases if _UNSPACED.search(phrase)]
        self._spaced = re.compile(r"(?<!\w)" + _pattern(spaced, end=r"(?!\w)"))
        self._unspaced = re.compile(_pattern(unspaced, end=""))

    def search(self, text: str) -> re.Match[str] | None:
        return self._spaced.search(text) or (
            None if text.isascii() else self._unspaced.search(text)
        )

    def begins(self, text: str) -> bool:
        return bool(self._spaced.match(text) or self._unspaced.match(text))

    def fills(self, text: str) -> bool:
        return bool(self._spaced.fullmatch(text) or self._unspaced.fullmatch(text))


def fold(text: str) -> str:
    return text.lower().replace("’", "'")


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text[:300].lower()))


def likeness(name: set[str], other: set[str]) -> float:
    """From 0 to 1. A name that is contained in the other scores at least a half."""
    shared = len(name & other)
    if not shared:
        return 0
    return (shared / min(len(name), len(other)) + shared / len(name | other)) / 2


def _pattern(phrases: list[str], end: str) -> str:
    whole = {phrase: end for phrase in phrases if not phrase.endswith("*")}
    return alternatives(whole | {phrase[:-1]: "" for phrase in phrases if phrase.endswith("*")})


_LISTS = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))

BUY = Phrases(_LISTS["buy"])
SOLD_OUT = Phrases(_LISTS["sold_out"] + _LISTS["discontinued"])
DISCONTINUED = Phrases(_LISTS["discontinued"])
IN_STOCK = Phrases(_LISTS["in_stock"])
ABOUT_STOCK = Phrases("".join(_LISTS[k] for k in ("buy", "sold_out", "discontinued", "in_stock")))
NEGATION = Phrases(_LISTS["negation"])
NOT_ABOUT_STOCK = Phrases(_LISTS["not_about_stock"])
BEFORE: dict[str, Phrases] = {label: Phrases(listed) for label, listed in _LISTS["before"].items()}
AFTER: dict[str, Phrases] = {label: Phrases(listed) for label, listed in _LISTS["after"].items()}
ANY_BEFORE = Phrases("|".join(_LISTS["before"].values()))
ANY_AFTER = Phrases("|".join(_LISTS["after"].values()))
# Every phrase that may stand beside a price without making it something else.
BESIDE_A_PRICE = re.split(
    r"[|\n]",
    "".join(_LISTS[kind] for kind in ("buy", "in_stock"))
    + "".join(_LISTS["before"][label] for label in ("current", "regular"))
    + "".join(_LISTS["page"][kind] for kind in ("price", "taxed")),
)
PAGE = {kind: Phrases(listed) for kind, listed in _LISTS["page"].items()}
