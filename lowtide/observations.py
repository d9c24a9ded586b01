"""What comes of a fetch: an observation, word that nothing changed, or a failure."""

from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.ids import digest
from lowtide.money import VALUE_MAX, to_cents
from lowtide.reading import READER_VERSION, Candidate, Fingerprint, Hints, PageKind, Reading
from lowtide.reading.model import Availability, Condition, Evidence
from lowtide.scheduling.conditional import Stamps
from lowtide.urls import in_market_of, normal_or_none

VARIANT_MARK = "#sku="  # selects a variant that has no link of its own

_TEXT_MAX = 300
_VARIANTS_MAX = 200


class Quoted(NamedTuple):
    """What a reading's list of variants said of another product."""

    product: str
    cents: int | None
    availability: Availability | None


class Validators(Struct, frozen=True, omit_defaults=True):
    """Ways to tell cheaply that a page still says what one accepted reading said."""

    order: int  # the fetch that made that reading
    reader: str  # the reader's version and the shop's hints at the time
    says: str  # a digest of its prices and stock, to audit the shortcut against
    fingerprint: Fingerprint | None = None
    siblings: tuple[Quoted, ...] = ()  # added by the shard: "unchanged" speaks for these too
    stamps: Stamps = Stamps()
    in_vain: int = 0  # full readings that found nothing new since the page was last skipped


class Details(Struct, frozen=True, omit_defaults=True):
    title: str | None = None
    image: str | None = None
    brand: str | None = None
    sku: str | None = None
    gtin: str | None = None
    mpn: str | None = None
    seller: str | None = None
    condition: Condition | None = None


class Sibling(Struct, frozen=True, omit_defaults=True):
    """A size or colour that the page lists."""

    url: str
    name: str | None = None
    sku: str | None = None
    gtin: str | None = None
    cents: int | None = None
    availability: Availability | None = None


class Result(Struct, frozen=True, omit_defaults=True, tag=True):
    pass


class Observation(Result, frozen=True):
    cents: int | None  # None only when out of stock
    currency: str | None
    availability: Availability | None
    details: Details = Details()
    place: str = ""  # where the price was read
    validators: Validators | None = None
    # For verification.
    basis: str = ""
    hints: str = ""  # a digest of the shop's hints
    support: int = 0
    conflict: bool = False
    former: tuple[int, ...] = ()  # prices that the page shows as struck out
    candidates: tuple[Candidate, ...] = ()
    # For identity.
    redirected_to: str | None = None
    canonical: str | None = None
    siblings: tuple[Sibling, ...] = ()
    siblings_incomplete: bool = False
    reader: str = ""  # its version
    learned: str = ""  # a digest of what the reader was told of the shop's other pages
    stock_raw: str | None = None  # what `availability` was read from


class Unchanged(Result, frozen=True):
    order: int  # names the reading that still holds
    stamps: Stamps = Stamps()


class Cause(StrEnum):
    UNREACHABLE = "unreachable"
    BLOCKED = "blocked"
    FORBIDDEN = "forbidden"  # by robots.txt, the address guard or an admin
    SIGN_IN = "sign_in"
    GONE = "gone"
    NOT_A_PRODUCT = "not_a_product"
    UNREADABLE = "unreadable"  # probably a product, but no price could be read
    SHELL = "shell"  # the page is drawn by scripts
    NOT_RENDERED = "not_rendered"
    MISMATCH = "mismatch"  # another product

    @property
    def lasting(self) -> bool:
        """Trying again soon will not help."""
        return self not in (Cause.UNREACHABLE, Cause.BLOCKED, Cause.NOT_RENDERED)

    @property
    def stage(self) -> str:
        return _STAGES.get(self, "fetch")


_STAGES = {
    Cause.NOT_RENDERED: "render",
    Cause.NOT_A_PRODUCT: "read",
    Cause.UNREADABLE: "read",
    Cause.SHELL: "read",
    Cause.MISMATCH: "validation",
}
_CAUSES = {
    PageKind.BLOCKED: Cause.BLOCKED,
    PageKind.NOT_FOUND: Cause.GONE,
    PageKind.SHELL: Cause.SHELL,
    PageKind.LISTING: Cause.NOT_A_PRODUCT,
    PageKind.OTHER: Cause.NOT_A_PRODUCT,
}


class Failure(Result, frozen=True):
    """Not observed: never out of stock, and never a price."""

    cause: Cause
    reason: str
    candidates: tuple[Candidate, ...] = ()  # of a product's page, for a person to choose from


def observe(
    reading: Reading,
    url: str,
    hints: Hints,
    *,
    redirected: bool = False,
    validators: Validators | None = None,
) -> Observation | Failure:
    """`url` is where the page was found."""
    price = reading.price
    if price is None and reading.availability != "out_of_stock":
        placeholder = any(candidate.amount == 0 for candidate in reading.candidates)
        price = Decimal(0) if placeholder else None
    if reading.kind is not PageKind.PRODUCT or (
        price is None and reading.availability != "out_of_stock"
    ):
        cause = _CAUSES.get(reading.kind, Cause.UNREADABLE)
        problem = reading.problem or "the page shows no product with a price"
        return Failure(cause, problem, offered(reading))
    cents = cents_of(price, reading.currency) if price != 0 else 0
    if price is not None and cents is None:
        if reading.currency is None:
            return Failure(Cause.UNREADABLE, "the page names no currency; set one for this shop")
        return Failure(Cause.UNREADABLE, f"{price} {reading.currency} is not a usable price")

    evidence = reading.evidence.get("price")
    place = place_of(evidence) if evidence else ""
    struck = (cents_of(c.amount, reading.currency) for c in reading.candidates if c.label == "list")
    return Observation(
        cents,
        reading.currency,
        reading.availability,
        _details(reading),
        place,
        validators,
        digest(f"{READER_VERSION} {place} {reading.layout}", 5),
        validators.reader.partition(".")[2] if validators else "",
        reading.support,
        reading.conflict,
        tuple(cents for cents in struck if cents),
        offered(reading),
        normal_or_none(url, hints) if redirected else None,
        normal_or_none(reading.canonical, hints),
        _siblings(reading, url, hints),
        reading.variants_incomplete,
        str(READER_VERSION),
        digest(f"{hints.won_places} {hints.corrected_places}", 4) if hints.has_learned else "",
        stock.raw if (stock := reading.evidence.get("availability")) else None,
    )


def place_of(evidence: Evidence) -> str:
    return f"{evidence.signal}: {evidence.place}"[:_TEXT_MAX]


def offered(reading: Reading) -> tuple[Candidate, ...]:
    """A product page's candidates. One that names no currency is in the page's."""
    return tuple(
        each if each.currency else replace(each, currency=reading.currency)
        for each in (reading.candidates if reading.kind is PageKind.PRODUCT else ())
    )


def cents_of(amount: Decimal | None, currency: str | None) -> int | None:
    if amount is None or currency is None:
        return None
    try:
        cents = to_cents(amount, currency)
    except ValueError:  # a currency that has been withdrawn
        return None
    return cents if 0 < cents <= VALUE_MAX else None


def _short(text: str | None) -> str | None:
    return text[:_TEXT_MAX] if text else None


def _siblings(reading: Reading, url: str, hints: Hints) -> tuple[Sibling, ...]:
    found: dict[str, Sibling] = {}
    variants = reading.variants[:_VARIANTS_MAX]
    links = in_market_of(url, [variant.url for variant in variants if variant.url])
    for variant in variants:
        marked = variant.sku and f"{url.partition('#')[0]}{VARIANT_MARK}{variant.sku}"
        if link := normal_or_none(links[variant.url] if variant.url else marked, hints):
            name, sku, gtin = map(_short, (variant.name, variant.sku, variant.gtin))
            cents = cents_of(variant.price, reading.currency)
            found.setdefault(link, Sibling(link, name, sku, gtin, cents, variant.availability))
    return tuple(found.values()) if len(found) > 1 else ()


def _details(reading: Reading) -> Details:
    return Details(
        title=_short(reading.title),
        image=reading.image if len(reading.image or "") <= 2048 else None,
        brand=_short(reading.brand),
        sku=_short(reading.sku),
        gtin=_short(reading.gtin),
        mpn=_short(reading.mpn),
        seller=_short(reading.seller),
        condition=None if reading.condition == "new" else reading.condition,
    )
