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
from lowtide.reading.declared.claims import Claim, DeclaredOffer, availability_of
from lowtide.reading.declared.schema_org import text_of
from lowtide.reading.model import Evidence, Landmark
from lowtide.reading.parsing.page import Page, path_of
from lowtide.reading.words import likeness, words_of

SIGNAL = "embedded"

_STATES_MAX = 8
_RECORDS_MAX = 20_000
_PRICED_RECORDS_MAX = 500
_CHARACTERS_MAX = 4_000_000
_ASSIGNMENT = re.compile(
    r"""(?:window\.|window\[["']|var |let |const )([\w.$]{1,40})["'\]]*"""
    r"""\s*=\s*(?=\{\s*"|JSON\.parse\(")"""
)
_ELSEWHERE = re.compile(
    r"relat|recommend|similar|upsell|cross|accessor|recent|cart|menu|review|i18n", re.I
)

# Keys are compared in lower case and without separators. Prices are listed best first.
_NAMES = ("name", "title", "productname", "displayname", "producttitle")
_PRICES = (
    *("saleprice", "salesprice", "currentprice", "finalprice", "sellingprice", "specialprice"),
    *("offerprice", "discountedprice", "discountprice", "promoprice", "promotionprice"),
    *("pricecents", "priceincents", "price", "prices", "pricing", "priceinfo", "offer", "offers"),
)
_INNER = (
    *("current", "sale", "sales", "final", "now", "centamount", "cents", "formatted"),
    *("formattedvalue", "gross", "amount", "value"),
)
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
    for source, needle, state in islice(_states(page), _STATES_MAX):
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


def _states(page: Page) -> Iterator[tuple[str, str, Any]]:
    """Each embedded value that mentions a price, with a name for it and a way to find it again."""
    left = _CHARACTERS_MAX
    for script in page.scripts[:500]:
        text, kind = script.text(), script.attrs.get("type") or ""
        if "ld+json" in kind or "rice" not in text or (left := left - len(text)) < 0:
            continue
        if "json" in kind:
            name = script.attrs.get("id")
            needle = name or text.strip()[:60]
            yield re.sub(r"\d+", "", name or "script"), needle, loose_json.parse(text)
        elif assignment := _ASSIGNMENT.search(text, 0, 2000):
            rest = text[assignment.end() :]
            if quoted := re.match(r'JSON\.parse\(("(?:[^"\\]++|\\.)*+")', rest):
                rest = str(loose_json.parse(quoted[1]))
            yield assignment[1], assignment[0], loose_json.first_value(rest)


def _records(state: Any, source: str) -> Iterator[tuple[str, Record]]:
    queue = deque([(source, state)])
    for _ in range(_RECORDS_MAX):
        if not queue:
            return
        path, value = queue.popleft()
        if isinstance(value, list):
            queue.extend((path + "[]", each) for each in value[:50] if isinstance(each, dict))
        elif isinstance(value, dict) and len(path) < 300:
            if any("rice" in key or "ricing" in key or "offer" in key for key in value):
                yield path, _plain(value)
            queue.extend(
                (f"{path}.{key if key.isidentifier() and len(key) < 30 else '*'}", each)
                for key, each in value.items()
                if isinstance(each, dict | list) and not _ELSEWHERE.search(key)
            )


def _plain(record: Record) -> Record:
    return {key.lower().replace("_", ""): value for key, value in record.items()}


def _first(record: Record, keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if record.get(key) is not None), None)


def _fit(record: Record, path: str, page: Page, names: list[set[str]]) -> float:
    name = words_of(text_of(_first(record, _NAMES)) or "")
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
    offer = _offer(record, path, None, page, depth=0)
    if offer is None:
        return None
    details = {
        "title": _first(record, _NAMES),
        "sku": record.get("sku"),
        "brand": record.get("brand"),
    }
    return Claim(SIGNAL, [offer], {k: text for k, v in details.items() if (text := text_of(v))})


def _offer(
    record: Record, path: str, currency: str | None, page: Page, depth: int
) -> DeclaredOffer | None:
    currency = code_of(text_of(_first(record, _CURRENCIES), "code"), page.market) or currency
    for key in (*_PRICES, *_INNER) if depth else _PRICES:
        value = record.get(key)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, dict) and depth < 3:
            offer = _offer(_plain(value), f"{path}.{key}", currency, page, depth + 1)
        else:
            offer = _scalar(
                value, Evidence(SIGNAL, f"{path}.{key}", str(value)[:80]), currency, page
            )
        if offer:
            offer.availability = offer.availability or availability_of(_first(record, _STOCK))
            return offer
    return None


def _scalar(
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
