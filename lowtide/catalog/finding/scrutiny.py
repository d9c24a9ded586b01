"""Judges a link that Lowtide found, which nobody has vouched for.

A link that a person gave is seldom to a sibling or an accessory. Among all of a shop's products,
most that resemble an item are just that, and they often share its part number or even its GTIN.
"""

import re
from typing import NamedTuple

from lowtide.catalog.likeness.traits import (
    Traits,
    colours_in,
    fold,
    measures_agree,
    plain_words,
    squeeze,
    without_brand,
    words_in,
)
from lowtide.catalog.mapping import Mapping, item_traits, judge, page_traits
from lowtide.catalog.model import Item, Link
from lowtide.products.offers import Identity

# What shops add to a title without changing the thing that they sell.
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a and the with in by of new sale offer deal hot best price buy online official genuine
        original brand free fast shipping delivery stock size colour color model""",
    )
)
_SEVERAL = frozenset(("bundle", "kit", "set", "lot", "pair", "multipack", "pack", "x"))
_ACCESSORY = frozenset(("replacement", "spare", "compatible", "fits", "refill"))
_SHOWN_SHARE = 0.6  # of an item's words, for a page to be worth a person's look


class Differences(NamedTuple):
    missing: set[str]  # the item's words that the page lacks
    extra: set[str]  # the page's words that the item lacks
    shown: float  # the share of the item's words that the page has
    clash: str | None  # what both state, and state differently
    has_code: bool  # the page has one of the item's model numbers
    is_stranger: bool  # it names only other model numbers, or only another brand


def judge_link(item: Item, link: Link, page: Identity) -> Mapping:
    mapping = judge(item, page, link.decision)
    if not link.found or link.decision:
        return mapping
    found = differences(item, page)
    if mapping.matched and (doubt := _doubt(item, page, mapping, found)):
        return Mapping("review", mapping.method, round(90 * found.shown), doubt)
    if mapping.method == "likeness" and mapping.state == "unmatched" and _resembles(found):
        return Mapping("review", "likeness", mapping.confidence, "they share much of a name")
    return mapping


def differences(item: Item, page: Identity) -> Differences:
    ours, theirs = item_traits(item), page_traits(page)
    named = (item.name, item.model, item.size, item.colour)
    brand = fold(item.brand or "")
    title = without_brand(fold(f"{page.title or ''} {page.variant or ''}"), brand)
    other = plain_words(title) - _FILLER
    own = plain_words(without_brand(fold(" ".join(filter(None, named))), brand)) - _FILLER
    codes = set(words_in(fold(item.mpn or "")))
    missing = {word for word in own - other - codes if not _has(title, word)}
    extra = {word for word in other - own - codes if not _has(" ".join(ours.words), word)}
    shown = 1 - len(missing) / max(len(own - codes), 1)
    clash = _clash(ours, theirs._replace(colours=colours_in(title)))
    has_code = any(code in theirs.all_squeezed for code in ours.codes if not code.isdigit())
    is_stranger = not has_code and _names_another(ours, theirs)
    return Differences(missing, extra, shown, clash, has_code, is_stranger)


def _has(title: str, word: str) -> bool:
    """Shops join and split words, as in "rain coat"."""
    return len(word) > 3 and word in squeeze(title)


def _clash(ours: Traits, theirs: Traits) -> str | None:
    if not all(measures_agree(ours, theirs)):
        return "size"
    is_other = ours.colours and theirs.colours and not ours.colours & theirs.colours
    return "colour" if is_other else None


def _names_another(ours: Traits, theirs: Traits) -> bool:
    if ours.codes and not all(map(str.isdigit, theirs.codes)):
        return True
    return bool(ours.brand and theirs.brand) and ours.brand[:5] not in theirs.all_squeezed


def _doubt(item: Item, page: Identity, mapping: Mapping, found: Differences) -> str | None:
    if found.clash:
        return f"the page names another {found.clash}"
    if found.extra & _SEVERAL and (item.pack or 1) == 1:
        return "it may be a bundle"
    if mapping.method != "part_number":
        return None
    if found.missing & plain_words(fold(f"{item.size or ''} {item.colour or ''}")):
        return "the part number agrees, but the page does not name its size or colour"
    if item_traits(item).measures.keys() - page_traits(page).measures.keys():
        return "the part number agrees, but the page does not name its size"
    # Only in a title, the part number may be of the thing that an accessory fits.
    if found.extra and (found.missing or not page.mpn):
        return "the part number agrees, but the names differ"
    return None


def _resembles(found: Differences) -> bool:
    is_other = found.clash or found.is_stranger or found.extra & _ACCESSORY
    return (found.has_code or found.shown >= _SHOWN_SHARE) and not is_other
