"""Whether a product's reading is believed, and what is remembered of those that were not."""

from msgspec.structs import replace

from lowtide.changes import STOCK
from lowtide.observations import Failure, Observation, Quoted, Unchanged
from lowtide.products import schedule
from lowtide.products.events import (
    Counted,
    DecisionNeeded,
    Events,
    EvidenceSeen,
    LongHeld,
    LongUnread,
    ReadingTallied,
    RedesignSuspected,
)
from lowtide.products.product import Conditions, Product, series_values
from lowtide.rewinding import Rewind
from lowtide.times import DAY, HOUR
from lowtide.verification.breaker import Tally
from lowtide.verification.corrections import Choice, Earlier, cents_at, was_misread
from lowtide.verification.quarantine import (
    Doubt,
    Hold,
    Known,
    Look,
    Verdict,
    is_reread,
    repeats,
    review,
)

UNREADABLE_FOR = 3 * DAY
ASK_WATCHERS_AFTER = HOUR

STEADY = ReadingTallied(Tally(steady=1))

_TELL_ADMINS_AFTER_REPEATS = 2
_REJECTED_MAX = 50
_FEED = "feed"  # the basis of a price whose page has never been read


def known_about(product: Product, conditions: Conditions) -> Known:
    """A variant that was never fetched is measured against its siblings' list."""
    shown, record = product.shown, product.verification
    return Known(
        product.last_price or (shown.value if shown and product.confirmed is None else None),
        product.currency,
        record.basis or (_FEED if shown and shown.source == "feed" else ""),
        schedule.retry_wait(conditions.shop),
        record.rejected,
        tripped=conditions.breaker.reason is not None,
    )


def doubt_page(product: Product, seen: Observation, at: int, conditions: Conditions) -> Events:
    """Afterwards the product has a hold, unless the reading is to be accepted."""
    record, before = product.verification, product.hold
    known = _known_beside(product, seen, conditions)
    # An outcome that was long on its way may show the same moment as the first look did.
    is_later = before is None or known.cents is None or at - before.at >= known.wait // 2
    hold = review(known, before, seen, conditions.now, can_end=is_later)
    events = _tally(known, seen, before, hold)
    announce = product.price.announce
    is_news = hold or seen.basis != record.basis or seen.cents != known.cents
    if announce or (product.watch.watchers and is_news):
        events.append(EvidenceSeen(at, seen.candidates))
    if hold is None:
        clear(product, seen.cents, conditions.now)
        return events
    record.failures, record.failure = 0, None
    record.lost |= not known.corrected
    return events + put_on_hold(product, hold, conditions)


def _known_beside(product: Product, seen: Observation, conditions: Conditions) -> Known:
    """What is known, with how this reading's way of reading differs from the last accepted one."""
    record, last, hold = product.verification, product.confirmed, product.hold
    as_fed = hold is not None and hold.from_feed and repeats(hold, seen, product.last_price)
    new_hints = seen.hints != record.hints
    # Hints are new only to a page that has been read; a feed's price has none behind it.
    corrected = last is not None and new_hints and bool(record.basis or record.choice)
    looks_elsewhere = (
        seen.learned != record.learned
        and seen.cents != product.last_price
        and cents_at(record.place, seen) == product.last_price
    )
    new_reader = bool(record.basis) and (seen.reader != record.reader or looks_elsewhere)
    stock_moved = (
        last is not None
        and last.cents is not None
        and (
            series_values(last.cents, last.availability)[STOCK]
            != series_values(seen.cents, seen.availability)[STOCK]
        )
    )
    return replace(
        known_about(product, conditions),
        corrected=corrected,
        chosen=record.choice.cents if record.choice and new_hints else None,
        new_reader=new_reader and not corrected,
        stock_matters=stock_moved and product.would_move_an_alert(seen.cents, seen.availability),
        vouched=as_fed or seen.basis in conditions.breaker.vouched,
    )


def corrects(product: Product, seen: Observation, conditions: Conditions) -> bool:
    """Whether this reading, once accepted, shows that the last price was misread."""
    record, last = product.verification, product.last_price
    if last is None or seen.cents in (None, last) or not record.place:
        return False
    known = _known_beside(product, seen, conditions)
    if known.corrected:
        return was_misread(Earlier(last, record.place, record.lost), seen)
    # An admin has released it. A page that strikes out the old price tells of a real sale.
    return is_reread(known, seen) and last not in seen.former


def choose(product: Product, choice: Choice | None, conditions: Conditions) -> Events:
    """The place is read from now on. Only the fetch that this orders can move the price."""
    record, before = product.verification, product.verification.choice
    record.choice = choice
    if choice is not None:
        record.rejected = tuple(each for each in record.rejected if each != choice.cents)
    read_in_full(product)
    if product.fetched:
        schedule.want_another(product, conditions)
    if product.owner is not None or (choice is None and before is None):
        return []  # one user's word is no evidence for other people's products
    right = choice.where if choice else ""
    return [ReadingTallied(Tally(chosen=[(record.place, right)]))] if right != record.place else []


def put_on_hold(product: Product, hold: Hold, conditions: Conditions) -> Events:
    product.verification.hold = hold
    read_in_full(product)
    events: Events = [Counted("failures", ("validation", hold.doubt))]
    stuck = hold.needs_decision and hold.repeats >= _TELL_ADMINS_AFTER_REPEATS
    if stuck and conditions.breaker.reason is None and product.watch.watchers:
        events.append(DecisionNeeded())
    return events


def tally_place(product: Product, seen: Observation, conditions: Conditions) -> Events:
    """Before `note_reading`. Each product counts once for the place that gave its price."""
    record = product.verification
    is_news = seen.place != record.place and not conditions.breaker.places.has_won(seen.place)
    if is_news and seen.place and record.choice is None and not seen.conflict:
        return [ReadingTallied(Tally(won=[seen.place]))]
    return []


def note_reading(product: Product, seen: Observation, at: int) -> None:
    record, shown = product.verification, product.shown
    if seen.cents is not None and (seen.place != record.place or record.place_since is None):
        same = shown is not None and shown.value == seen.cents
        record.place_since = 0 if shown is None else shown.first_seen if same else at
    record.learned, record.lost = seen.learned, False
    record.place, record.hints, record.validators = seen.place, seen.hints, seen.validators
    if seen.validators and product.discovered and not (product.watchers or product.listings.links):
        # Months pass before its next fetch, and a fingerprint is a large part of its record.
        record.validators = replace(seen.validators, fingerprint=None, in_vain=0)
    if seen.cents is not None:
        record.basis, record.reader = seen.basis, seen.reader


def note_unchanged(product: Product, unchanged: Unchanged) -> None:
    if validators := product.verification.validators:
        product.verification.validators = replace(validators, stamps=unchanged.stamps, in_vain=0)


def note_siblings(product: Product, rows: tuple[Quoted, ...]) -> None:
    """An unchanged page then repeats these rows."""
    if validators := product.verification.validators:
        product.verification.validators = replace(validators, siblings=rows)


def read_in_full(product: Product) -> None:
    """The next fetch is unconditional, and no part of its page is skipped."""
    product.verification.validators = None


def clear(product: Product, accepted: int | None, now: int) -> None:
    record = product.verification
    if record.hold is not None and record.hold.cents not in (None, accepted):
        record.passed = Look(record.hold.cents or 0, now)
    record.hold, record.failure, record.failures, record.told = None, None, 0, False


def note_failure(product: Product, failure: Failure) -> Events:
    record, cause = product.verification, failure.cause
    events: Events = [Counted("failures", (cause.stage, cause))]
    if product.confirmed and record.failure is None and cause.stage in ("read", "validation"):
        events.append(ReadingTallied(Tally(failed=1)))
    record.failures += 1
    record.failure = Failure(cause, failure.reason[:500])
    record.lost |= cause.stage == "read"
    return events


def tell_watchers(product: Product, at: int, conditions: Conditions) -> Events:
    """After the next fetch has been set: neither a hold nor a failure goes on in silence."""
    record, hold, last = product.verification, product.hold, product.confirmed
    if hold is not None and not hold.watchers_asked and product.watch.watchers:
        ask_at = hold.at + min(ASK_WATCHERS_AFTER, conditions.shop.tracked_interval // 2)
        if conditions.now >= ask_at:
            record.hold = replace(hold, watchers_asked=True)
            return [LongHeld(hold.at)]
        schedule.retry_by(product, ask_at)
    if last is None or record.told or record.failure is None:
        return []
    if at <= last.at + UNREADABLE_FOR:
        schedule.retry_by(product, last.at + UNREADABLE_FOR + 1)
    # One failure after a long rest, or after Lowtide was off for days, proves nothing.
    elif record.failures > 2:
        record.told = True
        return [LongUnread(last.at or (product.shown.last_seen if product.shown else at))]
    return []


def shows_one_price(product: Product, now: int) -> bool:
    """Whether an admin who has looked at the quarantine lately must have seen the held price."""
    hold, passed = product.hold, product.verification.passed
    assert hold is not None
    lately = [passed] if passed and now - passed.at < DAY else []
    return all(look.cents == hold.cents for look in (*hold.looks, *lately))


def decide(
    product: Product,
    verdict: Verdict,
    cents: int | None,
    conditions: Conditions,
    *,
    was_new: bool = False,
) -> None:
    """Releasing accepts nothing by itself: it orders a fetch, and only that fetch can alert.

    `was_new` means that the admin saw another price as the product's. If this one has been
    accepted since, rejecting still bars its return.
    """
    record, hold = product.verification, product.hold
    if (
        verdict is Verdict.REJECTED
        and cents is not None
        and (was_new or cents != product.last_price)
    ):
        _reject(product, cents)
    if hold is not None and hold.cents == cents:
        record.hold = replace(hold, verdict=verdict)
        if verdict is Verdict.RELEASED:
            record.rejected = tuple(each for each in record.rejected if each != cents)
            schedule.want_another(product, conditions)


def strike(product: Product, cents: int, now: int) -> None:
    record = product.verification
    _reject(product, cents)
    hold = Hold(Doubt.STRUCK, cents, product.currency, record.basis, now)
    record.hold = replace(hold, verdict=Verdict.REJECTED)


def rewind(product: Product, clock: Rewind) -> None:
    """A price that is held has to last from now on."""
    record = product.verification
    if (hold := record.hold) is not None:
        looks = tuple(replace(look, at=clock.stamp(look.at)) for look in hold.looks)
        look_at = hold.look_at if looks == hold.looks else clock.now
        record.hold = replace(hold, at=clock.stamp(hold.at), looks=looks, look_at=look_at)
    if (passed := record.passed) is not None:
        record.passed = Look(passed.cents, clock.stamp(passed.at))


def _reject(product: Product, cents: int) -> None:
    record = product.verification
    record.rejected = tuple(dict.fromkeys((cents, *record.rejected)))[:_REJECTED_MAX]


def _tally(known: Known, seen: Observation, before: Hold | None, hold: Hold | None) -> Events:
    if known.cents is None or seen.cents is None or known.basis in ("", _FEED):
        return []
    if seen.basis == known.basis:
        return [STEADY]
    released = before is not None and before.verdict is Verdict.RELEASED
    if hold is None and (seen.cents == known.cents or released):
        return [ReadingTallied(Tally(agreed=1, bases=[seen.basis]))]
    if hold is not None and hold.doubt is Doubt.REDESIGN and before is None:
        return [ReadingTallied(Tally(shifted=1)), RedesignSuspected()]
    return []
