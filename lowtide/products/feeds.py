"""What a row of an admin's price feed does to a product.

A row is verified as a page is. A feed repeats a mistake until somebody mends it, so the second look
at a doubtful row is a fetch of the product's own page.
"""

from msgspec.structs import replace

from lowtide.observations import Cause, Observation
from lowtide.products import listings, price, schedule, verification
from lowtide.products.events import Counted, Events
from lowtide.products.product import Conditions, Product
from lowtide.verification.quarantine import Hold, Verdict, repeats, review

_LEAST_SHARE_WITH_NO_PAGE = 3  # under a third of the old price may be a misplaced decimal point


def on_feed_row(product: Product, seen: Observation, at: int, conditions: Conditions) -> Events:
    shop, before = conditions.shop, product.hold
    if product.confirmed is not None and at <= product.confirmed.at:
        return []
    if seen.cents == 0 or (seen.cents and product.currency not in (None, seen.currency)):
        return [Counted("failures", ("validation", "feed"))]
    if before and not (before.from_feed or product.failure or _page_agrees(product, seen)):
        return []  # only a page can take back what a page has shown
    is_repeat = before and before.from_feed and before.cents == seen.cents
    if before and is_repeat and before.verdict is Verdict.RELEASED and not product.failure:
        return []  # the held row may have been logged twice, so the ordered fetch decides
    if hold := doubt_row(product, seen, conditions):
        events = verification.put_on_hold(product, replace(hold, from_feed=True), conditions)
        if hold.verdict is Verdict.OPEN and (before is None or before.looks != hold.looks):
            if product.watchers or product.price.announce:
                schedule.look_again(product, hold, at, shop)
            else:
                schedule.want_when_idle(product, hold.look_at, shop)
        return events + verification.tell_watchers(product, at, conditions)

    product.price.currency = product.currency or seen.currency
    if product.confirmed is None and product.details.title is None:
        product.details = seen.details
    verification.read_in_full(product)
    events = price.confirm(product, seen.cents, seen.availability, at, conditions, "feed")
    schedule.after_feed(product, at, shop)
    return events + listings.fed(product, shop)


def doubt_row(product: Product, seen: Observation, conditions: Conditions) -> Hold | None:
    # The breaker and the basis are about how pages are read.
    known = replace(verification.known_about(product, conditions), basis="", tripped=False)
    failure = product.failure
    has_no_page = failure is not None and (failure.cause.lasting or failure.cause is Cause.BLOCKED)
    plausible = (seen.cents or 0) * _LEAST_SHARE_WITH_NO_PAGE > (known.cents or 0)
    can_end = _page_agrees(product, seen) or (has_no_page and plausible)
    return review(known, product.hold, seen, conditions.now, can_end=can_end)


def _page_agrees(product: Product, seen: Observation) -> bool:
    hold = product.hold
    return hold is not None and not hold.from_feed and repeats(hold, seen, product.last_price)
