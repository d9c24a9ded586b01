"""What one page says, and the evidence for it."""

from decimal import Decimal
from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

# Raise it whenever a page could be read differently: fingerprints of other versions never match.
READER_VERSION = 7

Availability = Literal["in_stock", "out_of_stock"]
Condition = Literal["new", "used", "refurbished"]


class PageKind(StrEnum):
    PRODUCT = "product"
    LISTING = "listing"
    BLOCKED = "blocked"
    CONSENT = "consent"
    SHELL = "shell"
    NOT_FOUND = "not_found"
    OTHER = "other"
    REFUSED = "refused"  # past a limit of size or nesting


class Evidence(Struct, frozen=True):
    signal: str  # "json-ld", "microdata", "open-graph", "visible", ...
    place: str  # where in the page, in words that stay the same while the layout does
    raw: str


class Candidate(Struct, frozen=True):
    """An amount on the page, what it seems to be, and why it won or lost."""

    amount: Decimal
    currency: str | None
    label: str  # "current", "list", "member", "coupon", "used", "unit", ...
    evidence: Evidence
    verdict: str
    probability: float = 0  # that this amount is the price; the places that give it share one
    caption: str = ""  # the words beside it


class Variant(Struct, frozen=True, omit_defaults=True):
    url: str | None = None
    name: str | None = None
    sku: str | None = None
    gtin: str | None = None
    price: Decimal | None = None
    availability: Availability | None = None


class Landmark(Struct, frozen=True, array_like=True):
    """How to find a piece of evidence in the page's bytes, since the parser keeps no offsets."""

    # What the needle stands in. A "label" is an input button's, and a "value" is all that matters.
    kind: Literal["text", "label", "tag", "script", "value"]
    needle: str
    index: int = 0  # which occurrence it is...
    count: int = 0  # ...of how many; 0 stands for all of them
    text: str = ""  # the whole text around the needle, which tells occurrences apart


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


class Reading(Struct, frozen=True, omit_defaults=True):
    kind: PageKind
    price: Decimal | None = None
    currency: str | None = None
    availability: Availability | None = None
    sku: str | None = None
    title: str | None = None
    image: str | None = None
    brand: str | None = None
    gtin: str | None = None
    mpn: str | None = None
    seller: str | None = None
    condition: Condition | None = None  # as declared; a page's only offer may be second-hand
    canonical: str | None = None  # only when it can be trusted to name this same variant
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by field name
    candidates: tuple[Candidate, ...] = ()
    variants: tuple[Variant, ...] = ()
    support: int = 0  # independent signals that give the price
    conflict: bool = False  # signals disagree and nothing settles it
    layout: str = ""  # digest of the markup around the price, whatever the amount
    problem: str | None = None  # why there is no price, for a person to read
    unsure: bool = False  # there is no price because no candidate clearly leads
    variants_incomplete: bool = False  # the page's selectors offer another number of variants
    listed: ListPage | None = None  # the products of a list; only a check looks for them
    landmarks: tuple[Landmark, ...] = ()  # for `fingerprint`; not worth storing
    encoding: str = "utf-8"  # of the page's bytes, in which the landmarks are sought


class Anchor(Struct, frozen=True, array_like=True):
    """A short text by which a place in a page's bytes is found again."""

    text: str
    offset: int
    tags: int  # from here to the window's edge


Window = tuple[Anchor, ...]
"""The stretch of a page that holds its shown evidence, from the first anchor to the last.

There are two, but a log written by release 0.1.0 may hold any number.
"""


class Slice(Struct, frozen=True, array_like=True):
    """A part of what the window holds."""

    length: int
    checksum: int  # of its bytes
    extent: int  # in telling lines, or in tags for the last slice
    outline: int  # a checksum too


class Fingerprint(Struct, frozen=True, array_like=True):
    """Where a reading found its evidence, and a digest of what stood there."""

    version: int
    digest: str
    window: Window
    slices: tuple[Slice, ...] = ()
    declared: tuple[Landmark, ...] = ()  # metadata of a kind that not every page is searched for
    values: str = ""  # a digest of the clipping's reading, if that agreed with the whole page's
    layout: str = ""
    encoding: str = "utf-8"
    every_line: bool = False  # counts as telling
    shape: int = 0  # a checksum of the shown evidence without its digits
