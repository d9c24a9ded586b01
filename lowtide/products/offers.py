"""What a product's shard tells the catalogs that list it, and those who compare shops."""

import re
from typing import Literal
from urllib.parse import urlsplit

from msgspec import Struct

from lowtide.money import VALUE_MAX, to_cents
from lowtide.observations import VARIANT_MARK, Observation
from lowtide.reading import Candidate
from lowtide.reading.model import Availability, Condition

Quality = Literal["accepted", "quarantined", "rejected"]

_REFURBISHED = re.compile(r"(?i)\b(?:refurb\w*|renewed|reconditi\w+|generalüberholt)\b")
_USED = re.compile(r"(?i)[(\[,–-] ?used\b(?! [a-z]{2,3} )|\b(?:pre-?owned|open[- ]box|gebraucht)\b")
# Any other parameter may be a person's token, even where the page's canonical link repeats it.
_SELECTOR = re.compile(
    r"(?i)(?:variant|variation(?:_id)?|sku|colou?r|size|attribute_\w+|p?id|products?_id)=[^&]{1,20}"
)


class Amount(Struct, frozen=True, array_like=True):
    cents: int
    raw: str  # as the page wrote it


class Terms(Struct, frozen=True, omit_defaults=True):
    """What a page says of an offer besides the parsed price."""

    raw: str | None = None
    list: Amount | None = None
    member: Amount | None = None
    coupon: Amount | None = None
    shipping: Amount | None = None
    stock_raw: str | None = None
    promotion_raw: str | None = None  # the other prices, with the words beside them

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
    owner: str | None = None  # of its catalog, which follows that user's own corrections


class Public(Struct, frozen=True, omit_defaults=True):
    """What may be said of a product beside other shops' products."""

    gtin: str | None = None  # as 14 digits, unless its variants share it
    plain: bool = False  # its link has no parameter that could make the price one person's
    link: str | None = None  # one that the shop has published for it
    shipping: int | None = None


def shares_gtin(seen: Observation) -> bool:
    return bool(seen.siblings) and sum(s.gtin == seen.details.gtin for s in seen.siblings) != 1


def public_of(url: str, seen: Observation) -> Public:
    fee, gtin = terms_of(seen).shipping, seen.details.gtin
    shipping = fee.cents if fee else None
    if not (gtin and gtin.isdigit()) or shares_gtin(seen):
        return Public(shipping=shipping)
    plain, link = is_plain(url), None
    if plain and seen.canonical and is_plain(seen.canonical):
        own, named = urlsplit(url), urlsplit(seen.canonical)
        if (own.netloc, own.path) == (named.netloc, named.path):
            link = url
        elif own.netloc == named.netloc and not (own.query or seen.siblings):
            link = seen.canonical
    return Public(gtin.zfill(14), plain, link, shipping)


def is_plain(url: str) -> bool:
    parts = urlsplit(url.partition(VARIANT_MARK)[0])
    pairs = filter(None, f"{parts.query}&{parts.fragment}".split("&"))
    return all(map(_SELECTOR.fullmatch, pairs))


def terms_of(seen: Observation) -> Terms:
    words: list[str] = []

    def first(label: str, candidates: tuple[Candidate, ...] = seen.candidates) -> Amount | None:
        for each in candidates:
            if each.label == label and seen.currency and each.currency in (None, seen.currency):
                cents = to_cents(each.amount, seen.currency)
                if (label != "shipping") <= cents <= VALUE_MAX:
                    if label != "shipping":
                        words.append((each.caption or "…").replace("…", each.evidence.raw, 1))
                    return Amount(cents, each.evidence.raw)
        return None

    if seen.cents is None:
        return Terms(stock_raw=seen.stock_raw)
    won = next((each for each in seen.candidates if each.verdict.startswith("won")), None)
    if won is None or not seen.currency or to_cents(won.amount, seen.currency) != seen.cents:
        return Terms()  # the page shows another variant first, and its amounts are that one's
    # In running text, an amount near "shipping" is as often the order that ships free.
    declared = tuple(each for each in seen.candidates if each.evidence.signal != "visible")
    others = first("list"), first("member"), first("coupon"), first("shipping", declared)
    return Terms(won.evidence.raw, *others, seen.stock_raw, "; ".join(words) or None)
