"""Reads Open Graph's product tags."""

from dataclasses import replace

from lowtide.reading.amounts import declared_amounts
from lowtide.reading.currencies import code_of
from lowtide.reading.declared.claims import Claim, DeclaredOffer, availability_of
from lowtide.reading.model import Evidence, Landmark
from lowtide.reading.parsing.page import Page

SIGNAL = "open-graph"

_PRICE_TAGS = {
    "product:sale_price": "current",
    "product:price": "current",
    "og:price": "current",
    "og:product:price": "current",
    "product:original_price": "list",
    "product:pretax_price": "pre-tax",
}
_DETAIL_TAGS = {
    "title": "og:title",
    "brand": "product:brand",
    "sku": "product:retailer_item_id",
    "gtin": "product:ean",
    "mpn": "product:mfr_part_no",
}


def read(page: Page) -> Claim:
    meta = page.meta
    claim = Claim(SIGNAL, [], {key: meta[tag] for key, tag in _DETAIL_TAGS.items() if tag in meta})
    if image := page.link(meta.get("og:image")):
        claim.details["image"] = image
    stock = meta.get("product:availability") or meta.get("og:availability")
    for prefix, label in _PRICE_TAGS.items():
        raw = meta.get(f"{prefix}:amount")
        code = meta.get(f"{prefix}:currency") or meta.get("product:price:currency")
        currency = code_of(code, page.market)
        amounts = declared_amounts(raw, replace(page.market, currency=currency))
        if raw and amounts and amounts[0]:
            if label == "current" and claim.offers:
                label = "list" if amounts[0] > claim.offers[0].amounts[0] else "other"
            evidence = Evidence(SIGNAL, f"{prefix}:amount", raw)
            claim.offers.append(DeclaredOffer(amounts, currency, evidence, label))
    if not claim.offers and (state := availability_of(stock)):
        claim.offers.append(DeclaredOffer([], None, Evidence(SIGNAL, "availability", state)))
    for offer in claim.offers:
        offer.take_stock(stock)
    if claim.offers:
        needles = ("price:amount", "price:currency", "product:availability", "og:availability")
        page.landmarks += [Landmark("tag", n) for n in needles if any(n in tag for tag in meta)]
    return claim
