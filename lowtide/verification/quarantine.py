"""Which readings are doubtful, and what lets one out of quarantine.

A surprising price may be a mistake that the shop soon mends, so it has to last: a later reading
must agree on the move. A reading's *basis* is how it was read: the reader's version, the place, and
the markup around the price. A new price on a new basis may be a redesign being misread, which lasts
just as well. So it has to last longer, and if it looks like an instalment, something must vouch for
it.
"""

from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from lowtide.money import VALUE_MAX, to_cents
from lowtide.observations import Observation
from lowtide.verification.corrections import is_rescaled

BIG_MOVE_PERCENT = 30

# How many waits for a second look a price must last. Others of the shop's products are fetched
# meanwhile, and may vouch for a new basis or trip the breaker.
_WAITS_ON_A_NEW_BASIS = 3
_WAITS_WHILE_TRIPPED = 15
_PROMPT_LOOKS = 3  # a page that shows more prices than this is looked at less and less often
_LOOKS_KEPT = 8
_WAVER_PERCENT = 2
_INSTALMENT_PERCENT_MAX = 55  # one of two payments, with interest
_PAYMENTS = (3, 4, 5, 6, 8, 9, 10, 12, 18, 24, 36, 48)


class Doubt(StrEnum):
    ZERO = "zero"
    CURRENCY = "currency"
    CONFLICT = "conflict"
    JUMP = "jump"
    REDESIGN = "redesign"
    STOCK = "stock"
    BREAKER = "breaker"
    STRUCK = "struck"
    REJECTED = "rejected"


REASONS = {
    Doubt.ZERO: "the page gives a price of zero",
    Doubt.CURRENCY: "the price is in another currency",
    Doubt.CONFLICT: "the page's signals disagree about the price",
    Doubt.JUMP: f"the price moved over {BIG_MOVE_PERCENT}% and needs a second look",
    Doubt.REDESIGN: "the price changed together with the page's layout or the reader",
    Doubt.STOCK: "its stock changed together with the reader",
    Doubt.BREAKER: "the shop's breaker has stopped price changes",
    Doubt.STRUCK: "an admin struck this price from the history",
    Doubt.REJECTED: "an admin has rejected this price",
}


class Verdict(StrEnum):
    OPEN = "open"
    RELEASED = "released"  # by an admin; the next fetch that gives this price is accepted
    REJECTED = "rejected"  # by an admin; this price is not accepted however often it returns


class Look(Struct, frozen=True, array_like=True):
    cents: int
    at: int
    firm: bool = False  # it may be an instalment, say, and so bears out no other price


class Hold(Struct, frozen=True, omit_defaults=True):
    """An unbroken run of doubtful readings. The doubt, price and verdict are the latest one's."""

    doubt: Doubt
    cents: int | None
    currency: str | None
    basis: str
    at: int
    repeats: int = 0
    firm: bool = False  # it is not accepted however long it lasts
    verdict: Verdict = Verdict.OPEN
    looks: tuple[Look, ...] = ()  # each price, and when it was first seen
    look_at: int = 0  # when it is worth fetching again
    from_feed: bool = False
    watchers_asked: bool = False

    @property
    def needs_decision(self) -> bool:
        return self.firm and self.verdict is Verdict.OPEN

    @property
    def may_end_soon(self) -> bool:
        return not self.firm and len(self.looks) <= _PROMPT_LOOKS


class Known(Struct, frozen=True):
    """What is believed so far about the product and its shop."""

    cents: int | None
    currency: str | None
    basis: str  # empty if no page has been read
    wait: int  # before a second look
    rejected: tuple[int, ...] = ()
    tripped: bool = False
    corrected: bool = False  # the shop's hints or the product's choice have changed since
    chosen: int | None = None  # the price that a person has just named on the page
    new_reader: bool = False  # Lowtide has been upgraded since, or has learned to look elsewhere
    stock_matters: bool = False  # its stock reads differently, and that would move an alert
    vouched: bool = False  # the new reading's basis has agreed with history elsewhere in the shop


def review(
    known: Known, hold: Hold | None, seen: Observation, now: int, *, can_end: bool = True
) -> Hold | None:
    """The hold that the product is under after this reading; None accepts it.

    Without `can_end`, the reading is no second look at an earlier one.
    """
    same = hold is not None and (hold.cents, hold.currency) == (seen.cents, seen.currency)
    if is_rejected(known, seen):
        doubt = hold.doubt if hold and same else Doubt.REJECTED
        return replace(_continued(hold, doubt, seen, now), verdict=Verdict.REJECTED)
    found = _doubt(known, seen, released=same and bool(hold and hold.verdict is Verdict.RELEASED))
    if found is None:
        return None
    firm = found in (Doubt.ZERO, Doubt.CURRENCY, Doubt.STOCK) or (
        found is Doubt.REDESIGN and (may_be_instalment(known, seen) or is_reread(known, seen))
    )
    held = _continued(hold, found, seen, now, firm=firm)
    since = min(look.at for look in held.looks if agrees(known, look, seen))
    if hold and can_end and not firm and now - since >= _must_last(known, found) and since < now:
        return None
    held = replace(held, firm=firm)
    if hold and hold.doubt is found is Doubt.STOCK:
        held = replace(held, verdict=hold.verdict)  # a rejected stock has no price to be known by
    if known.cents is None and held.may_end_soon:
        # A person may be waiting for a first price, and there is no older one to protect.
        return replace(held, look_at=now)
    if firm:
        since = min(held.at, now)  # no look ends it, so a new price is no reason to hurry
    # Looks fall 1, 3, 7, ... waits after the price was first seen, whatever came between.
    waits = (2 << ((now - since) // known.wait + 1).bit_length() - 1) - 1
    waits = max(waits, 1 << max(len(held.looks) - _PROMPT_LOOKS, 0))
    return replace(held, look_at=since + waits * known.wait)


def is_big(before: int | None, after: int | None) -> bool:
    if before is None or after is None:
        return False
    return 100 * abs(after - before) > BIG_MOVE_PERCENT * before


def is_rejected(known: Known, seen: Observation) -> bool:
    return seen.cents in known.rejected and seen.cents != known.cents


def agrees(known: Known, look: Look, seen: Observation) -> bool:
    """Whether two readings show the same move, though the price may waver."""
    before, cents = known.cents or 0, seen.cents or 0
    if look.firm:
        return _wavers(look.cents, cents, before)
    if is_big(before, cents) and not is_big(before, look.cents):
        return False
    return (look.cents < before) == (cents < before) and not is_big(look.cents, cents)


def repeats(hold: Hold, seen: Observation, before: int | None) -> bool:
    """Whether a reading gives the held price. It may waver between a feed's row and a page."""
    if hold.cents == seen.cents:
        return True
    if not (hold.cents and seen.cents and before) or hold.currency != seen.currency:
        return False
    return _wavers(hold.cents, seen.cents, before) and hold.verdict is not Verdict.REJECTED


def _wavers(held: int, cents: int, before: int) -> bool:
    """The difference is small beside both the held price and the move to it."""
    return 100 * abs(cents - held) <= _WAVER_PERCENT * min(held, abs(before - held))


def may_be_instalment(known: Known, seen: Observation) -> bool:
    before, cents = known.cents or 0, seen.cents or 0
    if seen.support > 1:
        return any(100 * abs(cents * payments - before) <= before for payments in _PAYMENTS)
    is_small = 100 * cents <= _INSTALMENT_PERCENT_MAX * before
    return is_small or (is_big(before, cents) and _shows(seen, before, "current"))


def is_reread(known: Known, seen: Observation) -> bool:
    """What was read before is still on the page, so it may be only the reader that has changed."""
    if not (known.new_reader and known.cents and seen.cents) or seen.cents == known.cents:
        return False
    return _shows(seen, known.cents) or is_rescaled(known.cents, seen.cents)


def _shows(seen: Observation, cents: int, label: str | None = None) -> bool:
    amounts = (c.amount for c in seen.candidates if label in (None, c.label))
    return any(to_cents(each, seen.currency or "") == cents for each in amounts if each < VALUE_MAX)


def _continued(
    hold: Hold | None, doubt: Doubt, seen: Observation, now: int, *, firm: bool = False
) -> Hold:
    look = Look(seen.cents or 0, now, firm)
    if hold is None:
        return Hold(doubt, seen.cents, seen.currency, seen.basis, now, looks=(look,))
    # What was in another currency, or like a price that an admin rejected, is no confirmation.
    earlier = hold.looks if hold.currency == seen.currency else ()
    if hold.verdict is Verdict.REJECTED:
        earlier = tuple(each for each in earlier if is_big(hold.cents or 0, each.cents))
    # A time in the future comes from a clock that was set back, or from another machine.
    looks = tuple(replace(each, at=min(each.at, now)) for each in earlier)
    if all(each.cents != look.cents for each in looks):
        looks = (*looks, look)[-_LOOKS_KEPT:]
    return Hold(
        doubt,
        seen.cents,
        seen.currency,
        seen.basis,
        hold.at,
        hold.repeats + 1,
        looks=looks,
        watchers_asked=hold.watchers_asked,
    )


def _must_last(known: Known, doubt: Doubt) -> int:
    if known.cents is None:
        return 0
    if known.tripped:
        return _WAITS_WHILE_TRIPPED * known.wait
    return known.wait * (_WAITS_ON_A_NEW_BASIS if doubt is Doubt.REDESIGN else 1)


def _doubt(known: Known, seen: Observation, *, released: bool) -> Doubt | None:
    if seen.cents == 0:
        return Doubt.ZERO
    if seen.cents is not None and known.currency not in (None, seen.currency):
        # The same number under a corrected name is no change of currency.
        renamed = (released or known.corrected) and seen.cents == known.cents
        return None if renamed else Doubt.CURRENCY
    if released:
        return None
    if seen.cents in (None, known.cents):
        return Doubt.STOCK if known.new_reader and known.stock_matters else None
    if seen.cents == known.chosen:
        return None
    if is_reread(known, seen):
        return Doubt.REDESIGN
    if known.cents is None:
        return Doubt.CONFLICT if seen.conflict else None
    # A page that strikes out the old price says in its own words that this is a sale.
    explained = known.corrected or known.vouched or known.cents in seen.former
    on_new_basis = known.basis not in ("", seen.basis) and not explained
    if on_new_basis and (seen.support < 2 or may_be_instalment(known, seen)):
        return Doubt.REDESIGN
    if seen.conflict and not known.corrected:
        return Doubt.CONFLICT
    # However many signals give it, since they all come from one field of the shop's database.
    if is_big(known.cents, seen.cents):
        return Doubt.JUMP
    return Doubt.BREAKER if known.tripped and not known.corrected else None
