"""What a product's shard tells the catalogs that list it."""

import re
from typing import Literal

from msgspec import Struct

from lowtide.money import VALUE_MAX, to_cents
from lowtide.observations import Observation
from lowtide.reading import Candidate
from lowtide.reading.model import Availability, Condition

Quality = Literal["accepted", "quarantined", "rejected"]

_REFURBISHED = re.compile(r"(?i)\b(?:refurb\w*|renewed|reconditi\w+|generalüberholt)\b")
_USED = re.compile(r"(?i)[(\[,–-] ?used\b(?! [a-z]{2,3} )|\b(?:pre-?owned|open[- ]box|gebraucht)\b")


class Amount(Struct, frozen=True, array_like=True):
    cents: int
    raw: str  # as the page wrote it


class Terms(Struct, frozen=True, omit_defaults=True):
    """The amounts that a page gives besides the parsed price."""

    raw: str | None = None
    list: Amount | None = None
    member: Amount | None = None
    coupon: Amount | None = None
    shipping: Amount | None = None

    def promotion(self, cents: int | None) -> str | None:
        sale = self.list and cents and cents < self.list.cents
        kinds = (("sale", sale), ("coupon", self.coupon), ("member", self.member))
        return " ".join(name for name, given in kinds if given) or None


class Identity(Struct, frozen=True, omit_defaults=True):
    """What a page says that it sells: the evidence for a mapping."""

    title: str | None = None
    variant: str | None = None
    brand: str | None = None
    sku: str | None = None
    mpn: str | None = None
    gtin: str | None = None
    gtin_shared: bool = False  # with other variants on the page, so it names none of them
    declared_condition: Condition | None = None

    @property
    def condition(self) -> Condition:
        if self.declared_condition:
            return self.declared_condition
        text = f"{self.title} {self.variant}"
        return (
            "refurbished" if _REFURBISHED.search(text) else "used" if _USED.search(text) else "new"
        )


class Offer(Struct, frozen=True, omit_defaults=True):
    """One product at one time. A rejected one was not observed, and has no price or stock."""

    product: str  # the stable offer key: all links to one variant at one shop lead to it
    url: str
    at: int
    source: str
    reader: int
    market: str | None = None
    quality: Quality = "accepted"
    cause: str | None = None
    reason: str | None = None
    cents: int | None = None
    currency: str | None = None
    availability: Availability | None = None
    terms: Terms = Terms()
    identity: Identity = Identity()


class Listed(Struct, frozen=True, omit_defaults=True):
    """A link of a catalog's item that leads to a product."""

    item: str
    url: str
    tracked: bool = False
    run: int | None = None  # the run that is waiting for a fetch made after `since`
    since: int = 0
    tries: int = 0
    level: int | None = None  # the price at which an alert on the item would fire
    by_list: bool = False  # the run takes a proven list's price in place of a fetch


def terms_of(seen: Observation) -> Terms:
    def first(label: str, candidates: tuple[Candidate, ...] = seen.candidates) -> Amount | None:
        for each in candidates:
            if each.label == label and seen.currency and each.currency in (None, seen.currency):
                cents = to_cents(each.amount, seen.currency)
                if (label != "shipping") <= cents <= VALUE_MAX:
                    return Amount(cents, each.evidence.raw)
        return None

    won = next((each for each in seen.candidates if each.verdict.startswith("won")), None)
    if won is None or not seen.currency or to_cents(won.amount, seen.currency) != seen.cents:
        return Terms()  # the page shows another variant first, and its amounts are that one's
    # In running text, an amount near "shipping" is as often the order that ships free.
    declared = tuple(each for each in seen.candidates if each.evidence.signal != "visible")
    others = first("list"), first("member"), first("coupon"), first("shipping", declared)
    return Terms(won.evidence.raw, *others)
