"""What the outcome of a fetch does to a product: identity, then verification, then acceptance."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lowtide.history import Segment
from lowtide.observations import Cause, Failure, Observation, Unchanged
from lowtide.products import (
    identity,
    leads,
    listings,
    merging,
    price,
    reports,
    schedule,
    verification,
)
from lowtide.products.events import (
    Counted,
    DecisionNeeded,
    Events,
    EvidenceSeen,
    NeverRead,
    ReadingTallied,
    RedesignSuspected,
    SiblingsListed,
    SiblingsUnchanged,
)
from lowtide.products.product import Conditions, Product
from lowtide.reading.model import Availability

# What one user's choice of a place must not cause.
_SHOP_WIDE = (DecisionNeeded, ReadingTallied, RedesignSuspected, SiblingsListed)


class Fetch(NamedTuple):
    order: int
    generation: int
    at: int
    result: Observation | Unchanged | Failure
    namesakes: Mapping[str, Product]  # under the names that `merging.names_to_look_up` gives
    earlier: Sequence[Segment]  # the last closed segments, if `reports.may_be_withdrawn`


def is_new(product: Product, order: int) -> bool:
    return order > product.schedule.order and product.fetched


def on_outcome(product: Product, fetch: Fetch, conditions: Conditions) -> Events:
    """Only for an order that `is_new`."""
    events = _take_outcome(product, fetch, conditions)
    return [e for e in events if not isinstance(e, _SHOP_WIDE)] if product.copy_of else events


def _take_outcome(product: Product, fetch: Fetch, conditions: Conditions) -> Events:
    product.schedule.order = fetch.order
    result = _as_own(product, fetch.result)
    events: Events = [Counted("outcomes", (type(result).__name__.lower(),))]
    match result:
        case Observation() if price.may_be_older(product, result, fetch.order, fetch.generation):
            schedule.want_another(product, conditions)
            return events
        case Observation():
            events += _observed(product, result, fetch, conditions)
        case Unchanged():
            known, last = product.verification.validators, product.confirmed
            if known is None or last is None or known.order != result.order:
                schedule.want_again(product, fetch.at)
                return events
            verification.note_unchanged(product, result)
            if result.stamps.skipped and (product.price.announce or product.leads.claims):
                # An alert or a report needs the page itself, and a cache may have answered.
                schedule.want_again(product, fetch.at)
                return events
            events.append(verification.STEADY)
            events += _accept(product, last.cents, last.availability, fetch, conditions)
            if known.siblings:
                events.append(SiblingsUnchanged(known.siblings, fetch.at))
        case Failure():
            events += _failed(product, result, fetch.at)
    schedule.after_outcome(product, fetch.at, conditions.shop)
    events += verification.tell_watchers(product, fetch.at, conditions)
    if product.listings.links:
        events += listings.fetched(product, result, fetch.at, conditions.shop)
    return events


def _as_own(
    product: Product, result: Observation | Unchanged | Failure
) -> Observation | Unchanged | Failure:
    if isinstance(result, Observation):
        result = identity.own_view(product, result)
    if isinstance(result, Observation) and result.cents == 0 and product.confirmed is None:
        return Failure(Cause.UNREADABLE, "the page gives a price of zero")
    return result


def _observed(product: Product, seen: Observation, fetch: Fetch, conditions: Conditions) -> Events:
    events = verification.doubt_page(product, seen, fetch.at, conditions)
    if product.hold is not None:
        return events
    if merging.is_unjudged(product):
        events += merging.judge(product, seen, fetch.namesakes)
        if product.merged_into:
            return events
    elif product.names_in_doubt:
        events += merging.release_names(product, seen, fetch.namesakes)
    price.describe(product, seen)
    events += verification.tally_place(product, seen, conditions)
    if verification.corrects(product, seen, conditions):
        events += price.correct(product, seen, fetch.at, conditions, "fetch", fetch.generation)
    else:
        verification.note_reading(product, seen, fetch.at)
        events += _accept(product, seen.cents, seen.availability, fetch, conditions)
    if seen.siblings:
        events.append(SiblingsListed(seen, fetch.at))
    return events


def _accept(
    product: Product,
    cents: int | None,
    availability: Availability | None,
    fetch: Fetch,
    conditions: Conditions,
) -> Events:
    at = fetch.at
    return [
        *leads.settle(product, cents, availability, at, conditions.shop),
        *schedule.measure_wait(product, at, conditions.shop),
        *reports.settle(product, cents, at, fetch.earlier, conditions),
        *price.confirm(product, cents, availability, at, conditions, "fetch", fetch.generation),
    ]


def _failed(product: Product, failure: Failure, at: int) -> Events:
    events = verification.note_failure(product, failure)
    if failure.candidates and (product.price.announce or product.watch.watchers):
        events.append(EvidenceSeen(at, failure.candidates))
    if failure.cause.lasting:
        product.merge_in_doubt = False  # nothing more can be learned of it
        if product.confirmed is None and product.price.announce:
            product.price.announce = False
            events.append(NeverRead(Failure(failure.cause, failure.reason)))
    return events
