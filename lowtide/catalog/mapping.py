"""Whether a listing sells an item. Hard evidence decides; likeness only suggests."""

import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.likeness import SUGGESTS, likeness
from lowtide.catalog.likeness.traits import (
    Traits,
    fold,
    measures_agree,
    packs_differ,
    squeeze,
    traits_of,
)
from lowtide.catalog.model import Decision, Item
from lowtide.products.offers import Identity

MAPPING_VERSION = 2  # raise it whenever a listing could be judged differently

State = Literal["exact", "deterministic", "review", "unmatched"]
Method = Literal["gtin", "part_number", "attributes", "person", "likeness", "none"]

_CODE_LENGTH_MIN = 4
_KEY_LENGTH = 24
# An accessory names the part number of the thing that it fits.
_FITS = re.compile(r"\b(?:for|fits|compatible|replaces|fur|pour|para)\b")


class Mapping(Struct, frozen=True, omit_defaults=True):
    state: State
    method: Method
    confidence: int  # percent
    reason: str

    @property
    def matched(self) -> bool:
        return self.state in ("exact", "deterministic")


UNSEEN = Mapping("unmatched", "none", 0, "not observed yet")


def judge(item: Item, page: Identity, decision: Decision | None = None) -> Mapping:
    if decision == "rejected":
        return Mapping("unmatched", "person", 100, "a person rejected it")
    ours, theirs = item_traits(item), page_traits(page)
    other_pack = packs_differ(ours, theirs)
    if other_pack and theirs.pack:
        reason = f"it is a pack of {theirs.pack}, and the item is a pack of {ours.pack or 1}"
        return Mapping("unmatched", "attributes", 100, reason)

    gtin = None if page.gtin_shared else valid_gtin(page.gtin)
    # A multipack often carries the single's GTIN, so even that does not outweigh the count.
    unsure = f"the page does not say that it is a pack of {ours.pack}" if other_pack else None
    unsure = unsure or ("its pack may differ" if (ours.pack or 1) != (theirs.pack or 1) else None)
    if gtin and gtin == item.gtin and not other_pack:
        return Mapping("exact", "gtin", 100, "the GTINs are equal")
    other_gtin = bool(gtin and item.gtin and gtin != item.gtin)
    if not (other_gtin or unsure) and (found := _by_attributes(item, page, ours, theirs)):
        return found
    if decision == "confirmed":
        return Mapping("exact", "person", 100, "a person confirmed it")
    if other_gtin:
        return Mapping("unmatched", "gtin", 100, "the GTINs differ")
    if not theirs.codes:  # a page that gives no code says nothing against the item's
        ours = item_traits(replace(item, mpn=None))
    score = likeness(ours._replace(pack=theirs.pack), theirs)
    if score >= SUGGESTS or (gtin and gtin == item.gtin):
        return Mapping("review", "likeness", int(100 * score), unsure or "they look alike")
    return Mapping("unmatched", "likeness", int(100 * score), "nothing shows that it is the item")


def _by_attributes(item: Item, page: Identity, ours: Traits, theirs: Traits) -> Mapping | None:
    if not all(measures_agree(ours, theirs)):
        return None
    if ours.colours and theirs.colours and ours.colours != theirs.colours:
        return None
    title = fold(f"{page.title or ''} {page.variant or ''}")
    branded = bool(ours.brand) and (
        ours.brand.startswith(theirs.brand) or theirs.brand.startswith(ours.brand)
        if theirs.brand
        else _names(title, item.brand)
    )
    # A part number can be the parent's, so a variant must show its size too.
    sized = not item.size or _names(title, item.size) or _same_measure(item.size, theirs)
    part = squeeze(fold(item.mpn or ""))
    other_part = bool(part and theirs.model and part != theirs.model)
    if branded and len(part) >= _CODE_LENGTH_MIN and (sized or not page.variant):
        own_words = _FITS.split(title)[0]
        if part == theirs.model or (not other_part and sized and _names(own_words, item.mpn)):
            return Mapping("deterministic", "part_number", 99, "the brand and part number agree")
    # Every word must agree: "Pro", "Max" or "case" makes another item of the same model.
    if branded and sized and not other_part and (item.title or item.model):
        brand = set(traits_of({"title": item.brand}).words)
        model = traits_of({"title": item.model}).words
        if {*ours.words, *model} - brand == set(
            theirs.words
        ) - brand and ours.codes - theirs.codes <= {ours.model}:
            return Mapping("deterministic", "attributes", 98, "the brand and all attributes agree")
    return None


def _names(title: str, phrase: str | None) -> bool:
    """Whether the title has this phrase whole, however it is spaced or hyphenated."""
    wanted, words = (
        squeeze(fold(phrase or "")),
        [squeeze(word) for word in re.split(r"[ ,()]", title)],
    )
    return bool(wanted) and any(
        "".join(words[at : at + count]) == wanted for at in range(len(words)) for count in (1, 2, 3)
    )


def _same_measure(size: str, theirs: Traits) -> bool:
    return any(measures_agree(traits_of({"title": size}), theirs))


def item_traits(item: Item) -> Traits:
    names = ("brand", "mpn", "model", "size", "colour", "pack")
    return traits_of({"title": item.name} | {name: getattr(item, name) for name in names})


def page_traits(page: Identity) -> Traits:
    return traits_of(
        {"title": page.title, "variant": page.variant, "brand": page.brand, "mpn": page.mpn}
    )


def sort_key(text: str | None) -> str:
    """Items are indexed by this, so that a product is judged only against its near neighbours."""
    return squeeze(fold(text or ""))[:_KEY_LENGTH]


def lookup_keys(page: Identity) -> list[str]:
    """The places in that index at which this product's item could stand."""
    title, brand = fold(page.title or ""), fold(page.brand or "")
    spellings = (page.mpn, page.sku, title, title.removeprefix(brand), f"{brand} {title}")
    keys = map(sort_key, (*spellings, *sorted(page_traits(page).codes)[:5]))
    return [key for key in dict.fromkeys(keys) if key]
