"""Reads a price that a component is given as an attribute, and that its script will show."""

from dataclasses import replace

from selectolax.lexbor import LexborNode

from lowtide.reading.amounts import declared_amounts, read_price
from lowtide.reading.currencies import code_of
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.declared.state import scalar_offer
from lowtide.reading.model import Evidence, Landmark
from lowtide.reading.parsing.page import Page

SIGNAL = "attribute"

_PRICES = [
    prefix + name
    for name in ("sale-price", "price", "product-price")
    for prefix in ("", ":", "data-")
]
_CURRENCIES = ("currency", "currency-code", "data-currency")
_AMOUNTS = ("amount", "data-amount", "value", "whole")  # count only beside a currency
_QUERY = ", ".join(f"[{name}]".replace(":", r"\:") for name in (*_PRICES, *_CURRENCIES))
_QUERY += ", img[class*=price]"


def read(page: Page) -> Claim | None:
    """Several amounts would be those of a list of products, or of options with none checked."""
    offers = [_offer(node, page) for node in page.checked]
    if not any(offers):
        offers = [_offer(node, page) for node in page.tree.css(_QUERY)[:50]]
    found = {offer.evidence.raw: offer for offer in offers if offer}
    if len(found) != 1:
        return None
    (offer,) = found.values()
    name = offer.evidence.place.rpartition("[")[2].rstrip("]")
    needle = f'{name}="' if name == "whole" else f'{name}="{offer.evidence.raw}"'
    page.landmarks.append(Landmark("tag", needle))
    return Claim(SIGNAL, [offer])


def _offer(node: LexborNode, page: Page) -> DeclaredOffer | None:
    attributes = node.attributes
    code = code_of(next(filter(None, map(attributes.get, _CURRENCIES)), None), page.market)
    names = list(_PRICES)
    if "price" in f"{node.tag} {attributes.get('class')}":
        drawn = read_price(attributes.get("alt") or "", page.market)
        names += _AMOUNTS if code else ["alt"] if drawn and drawn.mark and not drawn.start else []
    name = next(filter(attributes.get, names), "")
    raw = attributes.get(name) or ""
    if name == "whole" and (cents := attributes.get("fraction") or attributes.get("cents")):
        raw += f".{cents}"
    if len(raw) >= 30 or not any(declared_amounts(raw, replace(page.market, currency=code))):
        return None
    return scalar_offer(raw, Evidence(SIGNAL, f"{node.tag}[{name}]", raw), code, page)
