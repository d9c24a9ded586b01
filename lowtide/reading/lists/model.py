"""What one page of a list says."""

from decimal import Decimal

from msgspec import Struct

from lowtide.reading.model import Availability

OFFERS_MAX = 5_000  # 250 products of 20 variants


class ListedOffer(Struct, frozen=True, omit_defaults=True):
    url: str  # absolute, and otherwise as the shop wrote it
    price: Decimal
    currency: str | None = None
    title: str | None = None
    availability: Availability | None = None
    is_from: bool = False  # the lowest of several prices
    sku: str | None = None
    signal: str = "tile"  # or "json-ld", "embedded", "shopify", "woocommerce"


class ListPage(Struct, frozen=True, omit_defaults=True):
    offers: tuple[ListedOffer, ...] = ()
    next_url: str | None = None
    problem: str | None = None  # why there are no offers, for a person to read
