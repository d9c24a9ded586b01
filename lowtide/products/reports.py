"""What the crowd's reports do to a product, and how a fetch settles them. Each is a lead."""

from collections.abc import Sequence

from msgspec.structs import replace

from lowtide.changes import PRICE, TIME, Change
from lowtide.crowd.claims import PROMPT, Claim, add_claim, findings, seconded
from lowtide.crowd.trust import Finding
from lowtide.history import Segment
from lowtide.observations import Cause
from lowtide.products import price, schedule
from lowtide.products.events import (
    CheckWanted,
    Events,
    InstallJudged,
    PriceAgreed,
    SegmentReopened,
    Want,
)
from lowtide.products.leads import Lead, follow
from lowtide.products.product import Conditions, Confirmed, Product
from lowtide.reading.model import Availability
from lowtide.scheduling.lanes import Lane, rest
from lowtide.settings import Shop
from lowtide.times import MINUTE, SECOND

SMALL_CHANGE_PERCENT = 10
AUDIT_SHARE = 0.05
REPORT_AGE_MAX = 10 * MINUTE
REPORT_AHEAD_MAX = MINUTE
WITHDRAWN_MAX = 50

_CLOCK_SLACK = 5 * SECOND
_CACHES_LAG = MINUTE


def is_timely(seen_at: int, now: int) -> bool:
    return -REPORT_AHEAD_MAX <= now - seen_at <= REPORT_AGE_MAX


def is_usable(product: Product, currency: str, seen_at: int) -> bool:
    confirmed = product.confirmed
    if confirmed is None or product.shown is None or currency != product.currency:
        return False
    return seen_at >= confirmed.at - _CLOCK_SLACK


def on_report(
    product: Product, claim: Claim, availability: Availability | None, shop: Shop, *, audit: bool
) -> Events:
    """`audit` is true for a random share of reports, which are fetched whatever they say."""
    confirmed, shown, leads = product.confirmed, product.shown, product.leads
    assert confirmed is not None and shown is not None
    claim = replace(claim, public=claim.cents in (confirmed.cents, shown.value))
    # Stock is hard to read from a page's fragments, so a report only prompts a look at it.
    restocked = availability is not None and (availability == "out_of_stock") != (
        confirmed.availability == "out_of_stock"
    )
    just_moved = shown.value == confirmed.cents and claim.at - shown.first_seen <= _CACHES_LAG
    if just_moved and not claim.public and claim.cents == confirmed.previous:
        # The page may have been served just before the price moved: no lie, and no proof.
        return [_check(product, replace(claim, trusted=False), availability)]

    believed = not restocked and _is_believed(product, confirmed, claim, shop)
    news = restocked or claim.cents != confirmed.cents
    if news or audit or _stands_in_for_fetches(product):
        leads.claims = add_claim(leads.claims, claim)
    proven = (
        not news
        and claim.trusted
        and schedule.may_stand_in(product, claim.at, shop)
        and all(each.cents == confirmed.cents for each in leads.claims)
    )
    lead = Lead("crowd", claim.cents, shown.availability, claim.at, believed, proven and not audit)
    events = follow(product, lead, shop)
    if _stands_in_for_fetches(product) and not restocked and seconded(leads.claims, claim):
        events += _agree(product, claim)

    age = claim.at - confirmed.at
    just_refuted = leads.refuted == claim.cents and age < min(shop.min_interval, PROMPT)
    if news and (claim.trusted or not just_refuted):
        events.append(_check(product, claim, availability))
    elif proven and audit and age >= rest(product.schedule.lane, shop):
        events.append(CheckWanted(Want.AUDIT))
    return events


def _stands_in_for_fetches(product: Product) -> bool:
    """The shop refuses Lowtide, and some alert has asked for the crowd's word in that case."""
    failure = product.failure
    refused = failure is not None and failure.cause in (Cause.BLOCKED, Cause.FORBIDDEN)
    return refused and product.watch.unconfirmed > 0 and product.buyable is not None


def _agree(product: Product, claim: Claim) -> Events:
    values = {PRICE: claim.cents, TIME: claim.at}
    if not product.watch.reached(values):
        return []
    # If the crowd was wrong, the next fetch must re-arm these alerts although nothing has moved.
    product.price.announce = True
    number, currency, was = product.price.change, product.currency, product.buyable
    change = Change(product.id, number, claim.at, values, currency, claim.cents, was)
    return [PriceAgreed(replace(change, unconfirmed=True))]


def may_be_withdrawn(product: Product) -> bool:
    confirmed, shown = product.confirmed, product.shown
    return bool(confirmed and shown and shown.source == "crowd" and shown.first_seen > confirmed.at)


def settle(
    product: Product,
    fetched: int | None,
    at: int,
    earlier: Sequence[Segment],
    conditions: Conditions,
) -> Events:
    """Before the fetched price is confirmed. `earlier` ends with the last closed segment."""
    before, product.leads.refuted = product.confirmed, None
    if before is None:
        return []
    events = _judge(product, before.cents, fetched, at, conditions) if product.leads.claims else []
    for segment in reversed(earlier):
        if not (product.shown and is_withdrawn(product.shown, before, fetched, at)):
            break
        product.price.shown = segment
        events.append(SegmentReopened(segment))
    return events


def is_withdrawn(segment: Segment, before: Confirmed, fetched: int | None, at: int) -> bool:
    """Whether a fetch withdraws the segment at the end of the history."""
    if segment.source != "crowd" or fetched != before.cents:
        return False
    if segment.value == fetched:
        # A return to the true price is withdrawn too, or the false segment before it would stay.
        return segment.first_seen > before.at and at - segment.first_seen <= PROMPT
    return at - segment.last_seen <= PROMPT


def _judge(
    product: Product, before: int | None, fetched: int | None, at: int, conditions: Conditions
) -> Events:
    leads, order = product.leads, product.schedule.order
    # A fetch that was ordered before a report was made can bear it out, but not disprove it.
    due = tuple(c for c in leads.claims if c.order <= order or c.cents == fetched)
    leads.claims = tuple(claim for claim in leads.claims if claim not in due)
    leads.refuted = next((claim.cents for claim in due if claim.cents != fetched), None)
    reader_in_doubt = conditions.breaker.reason is not None
    events: Events = [
        InstallJudged(install, finding)
        for install, finding in findings(due, before, fetched, at)
        if not (reader_in_doubt and finding is Finding.CONTRADICTED)
    ]
    # News that came while this fetch was out was merged into it, and is still unanswered.
    news = next((claim for claim in leads.claims if not claim.public), None)
    if news and product.schedule.lane is Lane.PRIORITY:
        events.append(_check(product, news, None))
    return events


def _check(product: Product, claim: Claim, availability: Availability | None) -> CheckWanted:
    if claim.trusted:
        return CheckWanted(Want.VOUCHED)
    stock = availability or (product.confirmed.availability if product.confirmed else None)
    alerting = product.would_move_an_alert(claim.cents, stock)
    return CheckWanted(Want.ALERTING if alerting else Want.RUMOUR)


def _is_believed(product: Product, confirmed: Confirmed, claim: Claim, shop: Shop) -> bool:
    assert product.shown is not None
    readable = product.failure is None and product.hold is None
    if claim.cents == product.shown.value:
        # An untrusted report must not refresh a price that fetches no longer confirm.
        recent = claim.at - confirmed.at <= product.price.promised
        backed = readable and recent and claim.cents == confirmed.cents
        return claim.trusted or (backed and not price.would_leave_gap(product, claim.at, shop))
    if confirmed.cents is None:
        return False
    if readable and product.watch.series and claim.cents < confirmed.cents:
        return False  # a false low in history would keep "a new low" from firing at a true one
    near = 100 * abs(claim.cents - confirmed.cents) <= SMALL_CHANGE_PERCENT * confirmed.cents
    return (claim.trusted and near) or seconded(product.leads.claims, claim)
