"""Reads a price that a component is given as an attribute, and that its script will show."""

from dataclasses import replace

from lowtide.reading.amounts import declared_amounts
from lowtide.reading.currencies import code_of
from lowtide.reading.declared.claims import Claim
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
_QUERY = ", ".join(f"[{name}]".replace(":", r"\:") for name in _PRICES)


def read(page: Page) -> Claim | None:
    """Several amounts would be those of a list of products, or of options."""
    found = {}
    for node in page.tree.css(_QUERY)[:50]:
        attributes = node.attributes
        name = next((name for name in _PRICES if attributes.get(name)), "")
        raw = attributes.get(name) or ""
        code = code_of(next(filter(None, map(attributes.get, _CURRENCIES)), None), page.market)
        if len(raw) < 30 and any(declared_amounts(raw, replace(page.market, currency=code))):
            found[raw] = scalar_offer(raw, Evidence(SIGNAL, f"{node.tag}[{name}]", raw), code, page)
    if len(found) != 1 or (offer := next(iter(found.values()))) is None:
        return None
    page.landmarks.append(Landmark("tag", f'price="{offer.evidence.raw}"'))
    return Claim(SIGNAL, [offer])
