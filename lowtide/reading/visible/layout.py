"""Describes the markup around a price in terms that a sale or a new amount leaves alone."""

import hashlib
import re
from functools import lru_cache

from lowtide.reading.model import Evidence
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import Element

_INLINE = {"span", "ins", "del", "s", "strike", "b", "strong", "em", "i", "bdi", "font"}
_BUILD_HASH = re.compile(r"[-_]+(?=[a-z]*(?:\d|[A-Z][a-z]?[A-Z]))[A-Za-z0-9]{3,8}$")
# Words by which a class tells the product's state, not the page's design.
_STATE = re.compile(
    r"(?<![a-z])(?:on-?sale|sales?|special|discount\w*|reduced|promo\w*|regular|normal|current|now"
    r"|new|final|deal|red|active|selected|sold|out|in|instock|outofstock|stock|has|is|on|with)(?![a-z])"
)


def place_of(mention: Mention) -> str:
    """Such as "div.summary > p.price"."""
    names = _names(mention.element, 6, 1)
    return " > ".join(reversed(names[:3])) or "beside the title"


def layout_of(price: Mention | None, mentions: list[Mention], evidence: Evidence) -> str:
    """A digest of the price's ancestry and of the kinds of amount that stand next to it."""
    if price is None:
        parts = [evidence.signal, evidence.place]
    else:
        # A sale often wraps the price in one more element with the same name.
        parts = [*dict.fromkeys(_names(price.element, 12, 3))]
        is_declared = evidence.signal != "visible"
        beside = {f"{m.label} {place_of(m)}" for m in mentions if _is_rival(m, price, is_declared)}
        parts += sorted(beside)
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=6).hexdigest()


def _is_rival(other: Mention, price: Mention, is_declared: bool) -> bool:
    """Whether an amount stands by the price, and is not one that a plain sale would add."""
    if abs(other.index - price.index) > 6 or other.element.region:
        return False
    if other.label == "current":
        # A far higher one may be the real price, unless metadata bears out a deep drop.
        return other.amount < price.amount or (other.amount >= 4 * price.amount and not is_declared)
    return other.label in ("instalment", "member")


def _names(element: Element, levels: int, classes_max: int) -> list[str]:
    names = (_name(each.tag, each.classes[:1000], classes_max) for each in element.lineage(levels))
    return list(filter(None, names))


@lru_cache(maxsize=2048)
def _name(tag: str, listed: str, classes_max: int) -> str:
    classes = dict.fromkeys(filter(None, map(_design_class, listed.split()[:20])))
    if not classes and tag in _INLINE:
        return ""
    return ".".join([tag, *list(classes)[:classes_max]])


@lru_cache(maxsize=8192)
def _design_class(name: str) -> str:
    """A class without its modifier, state and build hash: "price--sale" is "price"."""
    name = _BUILD_HASH.sub("", name.partition("--")[0][:80])
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name).lower()
    if name.startswith(("is-", "has-", "js-")):
        return ""
    words = re.split(r"[-_]+", _STATE.sub("", name))
    return "-".join(word for word in words if word.isalpha())
