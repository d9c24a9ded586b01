"""Tells the extension which bits of a page to clip, so that the one reader can read them.

A guide names the places where the crawler found its evidence. It is data: the extension copies
what matches, and knows nothing about prices.
"""

import re
from collections.abc import Iterable

from msgspec import Struct

from lowtide.reading import Candidate, Hints

CLIPPING_CHARACTERS_MAX = 200_000

_ATTRIBUTES = (
    *("class", "id", "lang", "hidden", "aria-hidden", "style", "disabled", "type", "property"),
    *("name", "content", "itemprop", "itemscope", "itemtype", "typeof", "data-price-amount"),
    *("data-price-type", "data-product_variations"),
)
_AROUND_A_PRICE = 160  # enough for "was $99" or "with code", and too little for much else
_SHOWN_PLACES_MAX = 2


class Part(Struct, frozen=True, omit_defaults=True):
    selector: str
    containing: str = ""  # its text must include this
    around: int = 0  # it grows to take in its surroundings, up to so many characters of text
    most: int = 12
    attributes: tuple[str, ...] = ()  # to keep, besides the guide's


class Guide(Struct, frozen=True):
    parts: list[Part]
    attributes: tuple[str, ...] = _ATTRIBUTES
    characters_max: int = CLIPPING_CHARACTERS_MAX


_JSON_LD = 'script[type="application/ld+json"]'
_OPEN_GRAPH = Part('meta[property^="og:"], meta[property^="product:"]', most=40)
_PROPERTIES = ("name", "sku", "price", "lowPrice", "priceCurrency", "availability", "itemCondition")
# Embedded state is left out on purpose: it often describes the visitor too.
_DECLARED = {
    "json-ld": Part(_JSON_LD, containing="rice"),
    "open-graph": _OPEN_GRAPH,
    "microdata": Part(
        ", ".join(f'[itemprop="{name}"]:not([itemprop*="review"] *)' for name in _PROPERTIES),
        most=200,
        attributes=("href",),
    ),
    "woocommerce": Part("form[data-product_variations]", most=1),
    "magento": Part(".product-info-main [data-price-type=finalPrice]", most=1),
}
_MARKS = (
    Part(_JSON_LD, containing='Product"'),
    Part(_JSON_LD, containing='ProductGroup"'),
    Part('meta[property="og:type"][content*="product" i], meta[property$="price:amount"]'),
    Part('[itemtype$="/Product"], [itemprop="price"], [typeof$="Product"]'),
    Part(
        ", ".join(
            f'[{attribute}*="{name}" i]'
            for attribute in ("id", "class", "name")
            for name in ("add-to-cart", "addtocart", "add_to_cart", "add-to-bag", "addtobasket")
        )
    ),
)


def product_marks(hints: Hints) -> list[Part]:
    """The extension names a page to the server only if it has one of these, or on a click."""
    own = (hints.price_selector, hints.title_selector, *hints.prefer_selectors)
    return [*_MARKS, *(Part(selector) for selector in own if selector)]


def guide_for(place: str, candidates: Iterable[Candidate], hints: Hints) -> Guide | None:
    """`place` is where the price was last read. None if nothing that gave it can be clipped."""
    signal, _, where = place.partition(": ")
    sources = [(signal, where)] + [
        (candidate.evidence.signal, candidate.evidence.place)
        for candidate in candidates
        if not candidate.verdict.startswith("lost")
    ]
    parts = [_DECLARED[signal] for signal, _ in sources if signal in _DECLARED]
    own = [each for each in (hints.price_selector, *hints.prefer_selectors) if each]
    shown = [_selector(where) for signal, where in sources if signal == "visible"]
    for selector in own or [*filter(None, shown)][:_SHOWN_PLACES_MAX]:
        parts.append(Part(selector, around=_AROUND_A_PRICE, most=3))
    if not parts:
        return None
    named = (hints.stock_selector, hints.seller_selector, hints.no_offer_selector)
    parts += [Part(selector, most=2) for selector in named if selector]
    parts += [Part(hints.title_selector or "h1", most=2), Part("head > title"), _OPEN_GRAPH]
    return Guide(list(dict.fromkeys(parts)))


def _selector(place: str) -> str | None:
    """A place such as "div.summary > p.price" has tidied class names, so they match loosely."""
    steps = []
    for step in re.sub(r"( \(.*\))?( #\d+)?$", "", place).split(" > "):
        if not re.fullmatch(r"[a-z][a-z0-9-]*(\.[\w-]+)?", step):
            return None
        tag, _, name = step.partition(".")
        steps.append(tag + "".join(f'[class*="{word}" i]' for word in name.split("-") if word))
    return " ".join(steps) if any("[" in step for step in steps) else None
