"""The common form of everything that a page declares."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from lowtide.reading.model import Availability, Candidate, Condition, Evidence

OFFERS_MAX = 500

_SOLD_OUT = re.compile(
    r"out(of)?stock|soldout|discontinued|unavailable|not(available|instock)|^(oos|false|no|0)$"
)
_BUYABLE = re.compile(
    r"instock|available|availability$|only$|preorder|presale|backorder|^(true|yes)$"
)


@dataclass(slots=True)
class DeclaredOffer:
    """One declared amount, or a variant that has none."""

    amounts: list[Decimal]  # what the value may mean, likeliest first
    currency: str | None
    evidence: Evidence
    label: str = "current"
    availability: Availability | None = None
    url: str | None = None
    name: str | None = None
    sku: str | None = None
    gtin: str | None = None
    seller: str | None = None
    key: str | None = None  # the shop's own id for the variant
    selected: bool = False  # the link names this variant
    lapsed: bool = False  # its dates say that it does not hold today
    condition: Condition | None = None
    shipping: Candidate | None = None
    stock_raw: str = ""  # what `availability` was read from

    def take_stock(self, value: object) -> None:
        self.availability = availability_of(value)
        self.stock_raw = str(value)[:80] if self.availability else ""


@dataclass(slots=True)
class Claim:
    """What one signal says about the page's product."""

    signal: str
    offers: list[DeclaredOffer]
    details: dict[str, str] = field(default_factory=dict)  # title, brand, sku and the like

    @property
    def for_sale(self) -> list[DeclaredOffer]:
        """The public, new offers that the link may mean."""
        current = [offer for offer in self.offers if offer.label == "current"]
        return [offer for offer in current if offer.selected] or current


def availability_of(value: object) -> Availability | None:
    """Reads schema.org's values, and the spellings that shops use in their place."""
    if not isinstance(value, str | int):
        return None
    word = re.sub(r"[\W_]", "", str(value)[:100].rstrip("/").rpartition("/")[2].lower())
    if _SOLD_OUT.search(word):
        return "out_of_stock"
    return "in_stock" if _BUYABLE.search(word) or word.isdigit() else None
