"""How one link has changed since the last run that accepted its shop.

Prices are compared as the page gives them, so neither an exchange rate nor shipping is a change.
"""

from typing import Literal, NamedTuple, get_args

from msgspec import Struct
from msgspec.structs import replace

from lowtide.catalog.prices.item_prices import IMPLAUSIBLE, Price
from lowtide.products.offers import Offer

Kind = Literal[
    "undercut", "under_map", "cut", "rise", "sold_out", "back_in_stock", "new", "delisted"
]
KINDS: tuple[Kind, ...] = get_args(Kind)  # as lists are ordered; only rules give the first two
MOVES: tuple[Kind, ...] = ("cut", "rise")


class Baseline(Struct, frozen=True, omit_defaults=True):
    """What a link's next change is measured from. An `unread` one's first price is no news."""

    state: Literal["unread", "new", "in_stock", "sold_out", "delisted"] = "unread"
    cents: int | None = None  # the last price at which it could be bought
    currency: str | None = None
    matches: tuple[str, ...] = ()  # the rules whose owners have heard that it is too cheap


class Difference(NamedTuple):
    kind: Kind
    old_cents: int | None  # for `undercut` and `under_map`, the price that it is under
    new_cents: int | None
    currency: str | None


class LinkChange(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A difference that one run found, with its item as that was described then."""

    run: int
    rule: str | None = None  # if it is a rule's match
    item: str
    sku: str
    name: str
    brand: str | None = None
    category: str | None = None
    shop: str
    url: str
    kind: Kind
    old_cents: int | None = None
    new_cents: int | None = None
    currency: str | None = None
    at: int  # when it was observed
    source: str

    @property
    def percent(self) -> float | None:
        old, new = self.old_cents, self.new_cents
        return round(100 * (new - old) / old, 2) if old and new else None


def advance(before: Baseline, price: Price) -> tuple[Baseline, list[Difference]]:
    """A failed fetch leaves the link's last good offer in place, and so changes nothing."""
    listing, offer = price.listing, price.listing.offer
    if offer is not None and not listing.mapping.matched:
        return Baseline("new"), []  # as it will be to the comparison, once it is matched
    if listing.delisted:
        gone = Difference("delisted", before.cents, None, before.currency)
        return Baseline("delisted"), [gone] if before.state in ("in_stock", "sold_out") else []
    if offer is None or price.excluded == IMPLAUSIBLE:
        return before, []
    if _is_buyable(offer, before):
        after = Baseline("in_stock", offer.cents, offer.currency, before.matches)
    else:
        after = replace(before, state="sold_out")
    return after, _differences(before, after)


def _is_buyable(offer: Offer, before: Baseline) -> bool:
    if offer.source == "list" and offer.availability is None and before.state == "sold_out":
        return False  # many lists say nothing of stock
    return bool(offer.cents) and offer.availability != "out_of_stock"


def _differences(before: Baseline, after: Baseline) -> list[Difference]:
    found = []
    match before.state, after.state:
        case "new" | "delisted", _:
            found.append(Difference("new", None, after.cents, after.currency))
        case "in_stock", "sold_out":
            found.append(Difference("sold_out", before.cents, None, before.currency))
        case "sold_out", "in_stock":
            found.append(Difference("back_in_stock", None, after.cents, after.currency))
    if (pair := comparable(before, after)) and pair[0] != pair[1]:
        found.append(Difference("cut" if pair[1] < pair[0] else "rise", *pair, after.currency))
    return found


def comparable(before: Baseline, after: Baseline) -> tuple[int, int] | None:
    """The old price and the new, if there are both and they are in one currency."""
    if before.cents and after.cents and before.currency == after.currency:
        return before.cents, after.cents
    return None


def corrected(before: Baseline, offer: Offer) -> Baseline:
    """The next change is measured from the true price, not from the misread one."""
    return replace(before, cents=offer.cents, currency=offer.currency) if before.cents else before
