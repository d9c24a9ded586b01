"""Keepa's product JSON, as a source of past prices.

Each series in `csv` alternates a time in Keepa's minutes and a price in minor units, or -1.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import IO

import msgspec
from msgspec import Struct, field
from w3lib.encoding import html_to_unicode

from lowtide.errors import explain
from lowtide.importing.cells import SheetError
from lowtide.importing.entries import Entry, Past, PastPrice, Rejected
from lowtide.money import from_cents
from lowtide.times import MINUTE

_MINUTES_BEFORE_KEEPA = 21_564_000
_AMAZON, _NEW = 0, 1  # series: Amazon's own price, and the lowest of any new offer
_SHOPS = {
    1: ("com", "USD"),
    2: ("co.uk", "GBP"),
    3: ("de", "EUR"),
    4: ("fr", "EUR"),
    5: ("co.jp", "JPY"),
    6: ("ca", "CAD"),
    8: ("it", "EUR"),
    9: ("es", "EUR"),
    10: ("in", "INR"),
    11: ("com.mx", "MXN"),
    12: ("com.br", "BRL"),
}


class _Product(Struct, rename="camel"):
    asin: str = ""
    domain_id: int = 0
    csv: list[list[int] | None] | None = None


class _Answer(_Product):
    products: list[_Product] = field(default_factory=list)


def is_keepa(file: IO[bytes]) -> bool:
    file.seek(0)
    start = _text(file.read(1 << 16)).lstrip()
    return start[:1] in ("{", "[") and ('"csv"' in start or '"domainId"' in start)


def read_keepa(file: IO[bytes]) -> Iterator[Entry]:
    """The whole answer of its API, a list of products, or one product."""
    file.seek(0)
    try:
        found = msgspec.json.decode(_text(file.read()), type=_Answer | list[_Product])
    except (msgspec.DecodeError, RecursionError) as error:
        raise SheetError(f"this is not Keepa's product JSON: {explain(error)}") from None
    for product in found if isinstance(found, list) else found.products or [found]:
        yield from _read_product(product)


def _text(data: bytes) -> str:
    return html_to_unicode("application/json; charset=utf-8", data)[1]


def _read_product(product: _Product) -> Iterator[Entry]:
    where = f"product {product.asin[:20]}"
    if product.domain_id not in _SHOPS or not product.asin.isalnum():
        yield Rejected(where, "it names no ASIN, or no Amazon shop that is known")
        return
    own, any_new = ((product.csv or [])[n : n + 1] for n in (_AMAZON, _NEW))
    series = next((s for s in (*own, *any_new) if s and max(s[1::2], default=0) > 0), None)
    if series is None:
        yield Rejected(where, "it has no prices of new goods; ask Keepa for its history")
        return
    ending, currency = _SHOPS[product.domain_id]
    link = f"https://www.amazon.{ending}/dp/{product.asin}"
    for minutes, cents in zip(series[::2], series[1::2], strict=False):
        amount: Decimal | None = from_cents(cents, currency) if 0 < cents < 10**12 else None
        at = (minutes + _MINUTES_BEFORE_KEEPA) * MINUTE
        price = PastPrice(at, amount, (currency,), "in_stock" if amount else "out_of_stock")
        yield Past(where, link, price)
