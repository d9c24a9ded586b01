"""A product's confirmed price, which alerts follow, and its shown price, which history follows."""

from msgspec.structs import replace

from lowtide import history
from lowtide.history import Segment, Source
from lowtide.observations import Observation
from lowtide.products import schedule, verification
from lowtide.products.events import Events, PriceConfirmed, PricesMisread, SegmentClosed
from lowtide.products.offers import public_of
from lowtide.products.product import Conditions, Confirmed, Leads, Product, series_values
from lowtide.reading.model import Availability
from lowtide.scheduling.lanes import promised_interval
from lowtide.settings import Shop

_SILENT_INTERVALS = 3


def may_be_older(product: Product, seen: Observation, order: int, generation: int) -> bool:
    """Two orders that were out together disagree, and either may have reached the shop first."""
    price, last = product.price, product.price.confirmed
    if last is None or order >= price.later or 0 != generation == price.fetch_generation:
        return False
    return (last.cents, last.availability) != (seen.cents, seen.availability)


def describe(product: Product, seen: Observation) -> None:
    product.details, product.public = seen.details, public_of(product.url, seen)
    if seen.cents is not None:
        product.price.currency = seen.currency


def confirm(
    product: Product,
    cents: int | None,
    availability: Availability | None,
    at: int,
    conditions: Conditions,
    source: Source = "fetch",
    generation: int = 0,
) -> Events:
    """Accept what the shop itself said. Only this moves a series, and so an alert."""
    price, before, was_buyable = product.price, product.price.confirmed, product.buyable
    events = schedule.end_stand_in(product, at)
    previous = None
    if before is not None:
        previous = before.previous if before.cents in (None, cents) else before.cents
    price.confirmed = Confirmed(cents, availability, at, previous)
    price.later, price.fetch_generation = conditions.next_order, generation
    verification.clear(product, cents, conditions.now)
    events += show(product, cents, availability, at, conditions.shop, source)
    events += schedule.learn_moves(product, was_buyable, at)
    moved = (
        before is None
        or before.cents != cents
        or series_values(cents, before.availability) != series_values(cents, availability)
    )
    if moved:
        price.derived = {}
    if moved or price.announce:
        price.change += 1
        price.announce = False
        events.append(PriceConfirmed(moved))
    return events


def correct(
    product: Product,
    seen: Observation,
    at: int,
    conditions: Conditions,
    source: Source = "fetch",
    generation: int = 0,
) -> Events:
    """Accept a reading as the first true one since the price began to be read at its old place."""
    price, shown, record = product.price, product.shown, product.verification
    since = record.place_since
    if since is None:  # not recorded, so only the latest price is known to be wrong
        since = shown.first_seen if shown else at
    at = max(at, shown.last_seen + 1) if shown else at
    events: Events = [PricesMisread(since, at), *schedule.end_stand_in(product, at)]
    price.shown, price.derived, price.announce = None, {}, False
    price.confirmed = Confirmed(seen.cents, seen.availability, at)
    price.later, price.fetch_generation = conditions.next_order, generation
    price.change += 1
    product.leads = Leads()  # they were compared with the misread price
    verification.clear(product, seen.cents, conditions.now)
    verification.note_reading(product, seen, at)
    record.place_since = 0 if since == 0 else at
    show(product, seen.cents, seen.availability, at, conditions.shop, source)
    price.shown = product.shown and replace(product.shown, after_gap=since > 0)
    return [*events, PriceConfirmed(moved=True, misread_since=since)]


def show(
    product: Product,
    cents: int | None,
    availability: Availability | None,
    at: int,
    shop: Shop,
    source: Source,
) -> Events:
    """Put an observation in the history."""
    price, seen = product.price, Segment(product.id, at, at, cents, availability, source)
    price.shown, closed = history.extend(price.shown, seen, _silence(product, shop))
    price.promised = int(promised_interval(product.schedule.tier, shop))
    return [] if closed is None else [SegmentClosed(closed)]


def would_leave_gap(product: Product, at: int, shop: Shop) -> bool:
    return product.shown is not None and at - product.shown.last_seen > _silence(product, shop)


def strike_open(product: Product, earlier: Segment | None, conditions: Conditions) -> None:
    """Take back the open segment, and open the one before it again."""
    price, struck, confirmed = product.price, product.shown, product.confirmed
    assert struck is not None
    price.shown = earlier
    if confirmed is None or struck.value != confirmed.cents:
        return
    # No change is emitted: alerts move again only on what the next fetch says.
    is_lead = earlier is None or earlier.source in history.LEAD_SOURCES
    cents = confirmed.previous if earlier is None or is_lead else earlier.value
    price.confirmed = Confirmed(cents, earlier.availability if earlier else None, 0)
    price.derived, price.announce = {}, True
    verification.read_in_full(product)
    if struck.value is not None and cents != struck.value:
        verification.strike(product, struck.value, conditions.now)
    schedule.want_priority(product, conditions)


def strike_closed(product: Product, struck: Segment, *, is_last: bool) -> None:
    """What it covered becomes a gap, since the true price then is not known."""
    price = product.price
    if is_last and price.shown is not None:
        price.shown = replace(price.shown, after_gap=True)
    if price.confirmed and price.confirmed.previous == struck.value:
        price.confirmed = replace(price.confirmed, previous=None)


def _silence(product: Product, shop: Shop) -> int:
    promised = product.price.promised
    if product.watchers:
        promised = min(promised, shop.tracked_interval)
    return _SILENT_INTERVALS * promised
