"""Finds a list's products in JSON-LD, and in the state that a script-rendered page embeds."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import islice, pairwise
from typing import Any

from lowtide.reading.amounts import AMOUNT_MAX, rounded
from lowtide.reading.declared import loose_json, state
from lowtide.reading.declared.claims import DeclaredOffer, availability_of
from lowtide.reading.declared.embedded import states_of
from lowtide.reading.declared.schema_org import claim_of, text_of
from lowtide.reading.lists.links import last_segment
from lowtide.reading.model import ListedOffer
from lowtide.reading.parsing.page import Page

_BLOCKS_MAX = 300  # some shops give each tile its own
_STATES_MAX = 8
_RECORDS_MAX = 30_000
_DEPTH_MAX = 8
_LINKS = ("url", "producturl", "pdpurl", "link", "href", "permalink", "canonicalurl", "seourl")
_SLUGS = ("handle", "slug", "urlkey")
_SHOPIFY_CURRENCY = re.compile(rb'Shopify\.currency ?= ?\{"active":"([A-Z]{3})"')
_SHOPIFY_PRODUCT = re.compile(r'\{\s*"id": ?\d{6,20},[^{}]{0,400}?"handle":')
_SHOPIFY_PRODUCTS_MAX = 500

Record = dict[str, Any]


def json_ld_offers(page: Page) -> Iterator[ListedOffer]:
    blocks = [s for s in page.scripts if "ld+json" in (s.attrs.get("type") or "").lower()]
    for block in blocks[:_BLOCKS_MAX]:
        if '"offers"' not in (text := block.text()):
            continue
        for holder, record in _records(loose_json.parse(text), "offers"):
            product = _lowered(record, 0)
            claim = claim_of([product], "json-ld", page)
            priced = [o for o in claim.offers if o.label in ("current", "from") and any(o.amounts)]
            if not priced:
                continue
            offer = min(priced, key=lambda each: each.amounts[0])
            # A ListItem may hold the link for its item.
            url = page.link(text_of(product.get("url") or holder.get("url"))) or offer.url
            is_from = offer.label == "from" or any(o.amounts != offer.amounts for o in priced)
            if url:
                yield _listed(offer, url, claim.details.get("title"), is_from)


def embedded_offers(page: Page) -> Iterator[ListedOffer]:
    """A record counts only with a name, a link, and a price whose unit is certain."""
    hrefs = (node.attrs.get("href") or "" for node in page.tree.css("a[href]"))
    by_slug = cache(lambda: {last_segment(href): href for href in hrefs})
    for _, _, value in islice(states_of(page), _STATES_MAX):
        for _, raw in _records(value, "rice"):
            record = state.with_plain_keys(raw)
            title = text_of(state.first_of(record, state.NAME_KEYS))
            href = text_of(state.first_of(record, _LINKS))
            if not href or "/" not in href:
                slug = href or text_of(state.first_of(record, _SLUGS))
                href = by_slug().get(slug.lower()) if slug else None
            url = page.link(href)
            offer = state.offer_in(record, "", None, page, 0) if title and url else None
            if url and offer and offer.label == "current":
                yield _listed(offer, url, title, is_from=False)


def shopify_currency(page: Page) -> str | None:
    found = _SHOPIFY_CURRENCY.search(page.html)
    return found[1].decode() if found else None


def shopify_offers(page: Page) -> Iterator[ListedOffer]:
    """Themes write products into their scripts, with a handle and a price in hundredths."""
    for product in islice(_shopify_products(page), _SHOPIFY_PRODUCTS_MAX):
        rows = [product, *loose_json.records(product.get("variants"))]
        prices = {p for row in rows if type(p := row.get("price")) is int and 0 < p < AMOUNT_MAX}
        url = page.link(f"/products/{product.get('handle')}")
        if url and prices:
            currency, title = page.market.currency, product.get("title") or rows[-1].get("name")
            price = rounded(Decimal(min(prices)).scaleb(-2), currency)
            stock, is_from = availability_of(product.get("available")), len(prices) > 1
            yield ListedOffer(
                url, price, currency, text_of(title), stock, is_from, None, "embedded"
            )


def _shopify_products(page: Page) -> Iterator[Record]:
    for script in page.scripts[:500] if b"Shopify.shop" in page.html else ():
        text = script.text()
        starts = [found.start() for found in _SHOPIFY_PRODUCT.finditer(text)]
        # Each is read only up to the next, so that broken ones cannot cost more than the whole.
        for start, end in pairwise([*starts, len(text)]):
            yield from loose_json.records(loose_json.first_value(text[start:end]))


def _listed(offer: DeclaredOffer, url: str, title: str | None, is_from: bool) -> ListedOffer:
    price, signal = offer.amounts[0], offer.evidence.signal
    return ListedOffer(
        url, price, offer.currency, title, offer.availability, is_from, offer.sku, signal
    )


def _records(value: Any, key_part: str) -> Iterator[tuple[Record, Record]]:
    """In order, each object that has such a key, after the object that holds it."""
    waiting: list[tuple[Record, Any]] = [({}, value)]
    for _ in range(_RECORDS_MAX):
        if not waiting:
            return
        holder, value = waiting.pop()
        if isinstance(value, dict):
            if key_part in " ".join(value):
                yield holder, value
            holder, value = value, list(value.values())
        if isinstance(value, list):
            waiting += [(holder, each) for each in reversed(value) if isinstance(each, dict | list)]


def _lowered(value: Any, depth: int) -> Any:
    if depth > _DEPTH_MAX:
        return None
    if isinstance(value, list):
        return [_lowered(each, depth + 1) for each in value[:100]]
    if isinstance(value, dict):
        return {key.lower(): _lowered(each, depth + 1) for key, each in value.items()}
    return value
