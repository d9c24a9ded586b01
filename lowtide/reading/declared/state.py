"""Finds the product in the state that a script-rendered page embeds, such as `__NEXT_DATA__`.

Such state follows no standard. A record counts only if its name or link is the page's, and a whole
number only if something tells whether it counts cents.
"""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Any

from lowtide.reading.amounts import declared_amounts, read_price
from lowtide.reading.currencies import code_of, digits_of
from lowtide.reading.declared import loose_json
from lowtide.reading.declared.claims import OFFERS_MAX, Claim, DeclaredOffer
from lowtide.reading.declared.embedded import states_of
from lowtide.reading.declared.platforms import with_query
from lowtide.reading.declared.schema_org import text_of
from lowtide.reading.model import Evidence, Landmark
from lowtide.reading.parsing.page import Page, path_of
from lowtide.reading.words import likeness, words_of

SIGNAL = "embedded"

_STATES_MAX = 8
_RECORDS_MAX = 20_000
_SHALLOW = 150  # records that are searched when the price is already known
_PRICED_RECORDS_MAX = 500
_ELSEWHERE = re.compile(
    r"relat|recommend|similar|upsell|cross|accessor|recent|cart|menu|review|i18n", re.I
)

# Keys are compared in lower case and without separators. Prices are listed best first.
NAME_KEYS = ("name", "title", "productname", "displayname", "producttitle")
_PRICES = (
    *("saleprice", "salesprice", "currentprice", "currentretail", "formattedcurrentprice"),
    *("nowprice", "finalprice", "sellingprice", "specialprice"),
    *("offerprice", "discountedprice", "discountprice", "promoprice", "promotionprice"),
    *("pricecents", "priceincents", "price", "prices", "pricing", "priceinfo", "offer", "offers"),
)
_INNER = (
    *("current", "sale", "sales", "final", "now", "centamount", "cents", "formatted"),
    *("formattedvalue", "gross", "amount", "value"),
)
_VARIANTS = ("availablesizes", "sizes", "variants")
_CURRENCIES = ("currency", "currencycode", "pricecurrency", "currencyiso")
_STOCK = (
    "availability",
    "instock",
    "isinstock",
    "available",
    "isavailable",
    "stockstatus",
    "stock",
)

Record = dict[str, Any]


def read(page: Page, names: list[set[str]]) -> Claim | None:
    found: list[tuple[float, Claim, str]] = []
    for source, needle, state in islice(states_of(page), _STATES_MAX):
        for path, record in islice(_records(state, source), _PRICED_RECORDS_MAX):
            fit = _fit(record, path, page, names)
            if fit >= 0.6 and (claim := _claim(record, path, page)):
                found.append((fit, claim, needle))
    if not found:
        return None
    best, claim, needle = max(found, key=lambda each: each[0])
    if len({other.offers[0].amounts[0] for fit, other, _ in found if fit == best}) > 1:
        return None
    page.landmarks.append(Landmark("script", needle))
    return claim


def read_variants(page: Page, names: list[set[str]]) -> Claim | None:
    """The sizes of a product whose metadata speaks of it only as a whole."""
    text = next((s.text() for s in page.scripts[:500] if s.id == "__NEXT_DATA__"), "")
    if not ('izes":[{' in text or '"variants":[{' in text):
        return None
    records = islice(_records(loose_json.parse(text), "__NEXT_DATA__", _SHALLOW), 5)
    for path, record in records:
        if _fit(record, path, page, names) < 1:
            continue
        rows = [
            with_plain_keys(row)
            for row in loose_json.records(first_of(record, _VARIANTS), OFFERS_MAX)
        ]
        offers = [_variant(row, f"{path}.variants[]", page, "shopify" in text) for row in rows]
        if len(offers) > 1 and all(offers):
            page.landmarks.append(Landmark("script", "__NEXT_DATA__"))
            return Claim(SIGNAL, list(filter(None, offers)))
    return None


def _variant(row: Record, path: str, page: Page, on_shopify: bool) -> DeclaredOffer | None:
    offer = offer_in(row, path, None, page, depth=0)
    # One with a page of its own is another product.
    if offer is None or offer.availability is None or row.get("handle") or row.get("slug"):
        return None
    offer.name, offer.sku = text_of(first_of(row, ("size", *NAME_KEYS))), text_of(row.get("sku"))
    offer.key = text_of(row.get("id"))
    if on_shopify and offer.key and offer.key.isdigit():
        offer.url = with_query(page.url, {"variant": offer.key})
    return offer


def _records(state: Any, source: str, most: int = _RECORDS_MAX) -> Iterator[tuple[str, Record]]:
    queue = deque([(source, state)])
    for _ in range(most):
        if not queue:
            return
        path, value = queue.popleft()
        value = loose_json.parse(value) if isinstance(value, str) else value
        if isinstance(value, list):
            queue.extend(
                (path + "[]", each) for each in value[:50] if isinstance(each, dict | list)
            )
        elif isinstance(value, dict) and len(path) < 300:
            if any("rice" in key or "ricing" in key or "offer" in key for key in value):
                yield path, with_plain_keys(value)
            queue.extend(
                (f"{path}.{key if key.isidentifier() and len(key) < 30 else '*'}", each)
                for key, each in value.items()
                if _holds_more(each) and not _ELSEWHERE.search(key)
            )


def _holds_more(value: object) -> bool:
    """State may hold more of itself as a string."""
    if isinstance(value, str):
        return value.startswith('{"') and "rice" in value
    return isinstance(value, dict | list)


def with_plain_keys(record: Record) -> Record:
    return {key.lower().replace("_", ""): value for key, value in record.items()}


def first_of(record: Record, keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _fit(record: Record, path: str, page: Page, names: list[set[str]]) -> float:
    name = words_of(text_of(first_of(record, NAME_KEYS)) or "")
    fit = max((likeness(name, other) for other in names), default=0)
    slug = path_of(page.url).rpartition("/")[2]
    if slug and any(
        str(record.get(key)).lower() == slug for key in ("slug", "handle", "id", "sku")
    ):
        fit += 0.6
    if path.lower().endswith(".product") and "[]" not in path:
        fit += 0.6
    return fit


def _claim(record: Record, path: str, page: Page) -> Claim | None:
    offer = offer_in(record, path, None, page, depth=0)
    if offer is None:
        return None
    details = {
        "title": first_of(record, NAME_KEYS),
        "sku": record.get("sku"),
        "brand": record.get("brand"),
    }
    return Claim(SIGNAL, [offer], {k: text for k, v in details.items() if (text := text_of(v))})


def offer_in(
    record: Record, path: str, currency: str | None, page: Page, depth: int
) -> DeclaredOffer | None:
    currency = code_of(text_of(first_of(record, _CURRENCIES), "code"), page.market) or currency
    for key in (*_PRICES, *_INNER) if depth else _PRICES:
        value = record.get(key)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict) and depth < 3:
            offer = offer_in(with_plain_keys(value), f"{path}.{key}", currency, page, depth + 1)
        else:
            offer = scalar_offer(
                value, Evidence(SIGNAL, f"{path}.{key}", str(value)[:80]), currency, page
            )
        if offer:
            if offer.availability is None:
                offer.take_stock(first_of(record, _STOCK))
            return offer
    return None


def scalar_offer(
    value: object, evidence: Evidence, currency: str | None, page: Page
) -> DeclaredOffer | None:
    if isinstance(value, str) and (written := read_price(value, page.market)) and written.mark:
        currency = currency or written.currency
    amounts = declared_amounts(value, replace(page.market, currency=currency))
    if not amounts or not amounts[0]:
        return None
    digits = digits_of(currency)
    in_cents = amounts[0].scaleb(-digits)
    if "cent" in evidence.place.rpartition(".")[2]:
        return DeclaredOffer([in_cents], currency, evidence)
    if str(value).isdigit() and digits and amounts[0] >= Decimal(500):
        return DeclaredOffer([amounts[0], in_cents], currency, evidence, "unscaled")
    return DeclaredOffer(amounts, currency, evidence)
