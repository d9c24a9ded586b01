"""When a product is next fetched. Nothing else moves it between lanes."""

from msgspec.structs import replace

from lowtide.products.events import Events, MovesLearned, StandInEnded, WaitMeasured
from lowtide.products.product import Conditions, Product
from lowtide.rewinding import Rewind, is_ahead
from lowtide.scheduling.lanes import (
    TIERS,
    UNTRACKED_INTERVAL,
    Lane,
    due_after,
    promised_interval,
    rest,
)
from lowtide.scheduling.pacing import SchedulePlan, firing_rate
from lowtide.scheduling.volatility import learn
from lowtide.settings import Shop
from lowtide.times import DAY, MINUTE
from lowtide.verification.quarantine import Hold, Verdict

PROMISED_LANES = (Lane.HOT, Lane.TRACKED)

_DEAD_PAGE_WAIT_MAX = 7 * DAY
_RETRY_WAIT_MIN = 250


def retry_wait(shop: Shop) -> int:
    """Before a first retry or a second look: long enough for a passing mistake to be mended."""
    return max(min(shop.min_interval, MINUTE), _RETRY_WAIT_MIN)


def is_awaited(product: Product, now: int) -> bool:
    return product.schedule.lane is Lane.PRIORITY and product.schedule.since <= now


def is_answered(product: Product) -> bool:
    """No request for a priority fetch is left, though a doubtful price may await a second look."""
    schedule = product.schedule
    looked = product.hold is not None and schedule.order >= schedule.wanted
    return schedule.lane is not Lane.PRIORITY or looked


def want_priority(product: Product, conditions: Conditions) -> None:
    if not is_awaited(product, conditions.now):
        want_another(product, conditions)


def want_another(product: Product, conditions: Conditions) -> None:
    """A priority fetch that begins after any that has been ordered so far."""
    _move(product, Lane.PRIORITY, conditions.now)
    product.schedule.wanted = conditions.next_order


def want_in_turn(product: Product, rank: int) -> None:
    """Among first fetches and other bulk work. `rank` is its place there, as a time."""
    if product.schedule.lane is not Lane.PRIORITY:
        _move(product, Lane.NEW, rank)


def leave_turn(product: Product, now: int) -> None:
    """Undoes `want_in_turn`, but for a first fetch that its watchers still wait for."""
    if product.schedule.lane is not Lane.NEW:
        return
    if not product.watchers:
        _move(product, Lane.UNTRACKED, now)
    elif product.confirmed is not None and product.hold is None:
        _move(product, product.schedule.tier, product.confirmed.at)


def want_when_idle(product: Product, at: int, shop: Shop) -> None:
    """From `at` on, with what the promised checks leave of the budget."""
    _move(product, Lane.UNTRACKED, at - rest(Lane.UNTRACKED, shop))


def want_again(product: Product, at: int) -> None:
    """The outcome said nothing that could be used, so the request that it answered still stands."""
    _move(product, Lane.PRIORITY if product.schedule.lane is Lane.PRIORITY else Lane.RETRY, at)


def retry_at(product: Product, at: int) -> None:
    if product.schedule.lane is not Lane.PRIORITY:
        _move(product, Lane.RETRY, at)


def retry_by(product: Product, at: int) -> None:
    """Fetch it no later than this, whatever the back-off."""
    if product.schedule.lane is Lane.RETRY:
        product.schedule.since = min(product.schedule.since, at)


def after_outcome(product: Product, at: int, shop: Shop) -> None:
    schedule, failure, hold = product.schedule, product.failure, product.hold
    if schedule.lane is Lane.PRIORITY and schedule.order < schedule.wanted:
        return
    if failure is not None and (
        product.watchers or product.price.announce or product.merge_in_doubt
    ):
        first, longest = retry_wait(shop), promised_interval(schedule.tier, shop)
        if failure.cause.lasting:
            first, longest = max(shop.min_interval, first), _DEAD_PAGE_WAIT_MAX
        doublings = min(product.verification.failures - 1, 40)
        _move(product, Lane.RETRY, at + min(first << doublings, longest))
    elif failure is None and hold is not None and hold.verdict is Verdict.OPEN:
        look_again(product, hold, at, shop)
    else:
        _move(product, schedule.tier, at)


def look_again(product: Product, hold: Hold, at: int, shop: Shop) -> None:
    matters = product.price.announce or product.would_move_an_alert(hold.cents, None)
    lane = Lane.PRIORITY if matters and hold.may_end_soon else Lane.RETRY
    _move(product, lane, min(hold.look_at, at + promised_interval(product.schedule.tier, shop)))


def after_feed(product: Product, at: int, shop: Shop) -> None:
    """A feed stands in for fetches while it flows."""
    if product.watch.watchers:
        _move(product, Lane.RETRY, at + shop.tracked_interval)
    else:
        _move(product, Lane.UNTRACKED, at)


def after_list(product: Product, at: int, shop: Shop) -> None:
    """A tile has answered a run. Only the product's own page can tell what exactly it sells."""
    if product.confirmed is None:
        want_when_idle(product, at, shop)
    elif product.schedule.lane is Lane.NEW:
        _move(product, Lane.UNTRACKED, at)


def modified(product: Product, modified_at: int, now: int) -> bool:
    """A sitemap's date brings an untracked product's fetch forward. False if it is no news."""
    due, schedule = now - UNTRACKED_INTERVAL, product.schedule
    is_news = schedule.lane is Lane.UNTRACKED and due < schedule.since < modified_at <= now
    if is_news:
        schedule.since = due
    return is_news


def stand_in(product: Product, at: int, shop: Shop) -> None:
    """Count a lead as a check, but never past the time when the product needs its own fetch."""
    schedule, confirmed = product.schedule, product.confirmed
    if schedule.lane is Lane.UNTRACKED and not product.watchers:
        schedule.since = max(schedule.since, at)
    elif confirmed is not None and may_stand_in(product, at, shop):
        tile, own_at = product.leads.tile, _own_fetch_at(confirmed.at, shop)
        schedule.since = at
        schedule.wake_at = min(own_at, tile.until) if tile and tile.covers else own_at


def may_stand_in(product: Product, at: int, shop: Shop) -> bool:
    schedule, confirmed = product.schedule, product.confirmed
    return (
        confirmed is not None
        and schedule.lane in PROMISED_LANES
        and schedule.since < at < _own_fetch_at(confirmed.at, shop)
        and product.hold is None
    )


def wake(product: Product, now: int) -> Events:
    """Leads have stood in long enough: it is due from its last own fetch."""
    if product.confirmed is not None and product.schedule.lane in PROMISED_LANES:
        product.schedule.since = product.confirmed.at
    return end_stand_in(product, now)


def end_stand_in(product: Product, at: int) -> Events:
    if product.leads.tile is not None:
        product.leads.tile.covers = False
    stood_in, product.schedule.wake_at = product.schedule.wake_at is not None, None
    return [StandInEnded(at - product.confirmed.at)] if stood_in and product.confirmed else []


def fetches_saved(stood_in_for: int, usual_wait: float) -> float:
    return max(stood_in_for / max(usual_wait, 1) - 1, 0)


def measure_wait(product: Product, at: int, shop: Shop) -> Events:
    """Before a fetch is confirmed."""
    schedule, confirmed, shown = product.schedule, product.confirmed, product.shown
    if schedule.lane not in PROMISED_LANES or confirmed is None or shown is None:
        return []
    waited = at - schedule.since
    maybe_woken = schedule.wake_at is None and shown.last_seen > confirmed.at
    usual = waited >= rest(schedule.lane, shop) and not maybe_woken
    return [WaitMeasured(schedule.lane, waited)] if usual else []


def learn_moves(product: Product, before: int | None, at: int) -> Events:
    """After a confirmation; `before` was buyable until then."""
    if not product.watch.watchers:
        return []
    product.schedule.moves, pooled = learn(product.schedule.moves, before, product.buyable, at)
    return [MovesLearned(pooled)] if pooled else []


def retier(product: Product, plan: SchedulePlan) -> None:
    schedule = product.schedule
    schedule.firing_rate = firing_rate(
        plan.pool.firings_a_day(schedule.moves, product.buyable, product.aims)
    )
    schedule.tier = plan.cutoffs.tier(product.id, product.popularity)
    schedule.pace = plan.intervals.get((schedule.tier, schedule.firing_rate))
    if product.covered:
        schedule.pace = None
    if schedule.lane in TIERS:
        schedule.lane = schedule.tier


def rewind(product: Product, clock: Rewind, shop: Shop, *, aged: bool) -> None:
    """After the clock has gone back. `aged` is whether its price has been made stale for that."""
    schedule, now = product.schedule, clock.now
    schedule.moves = replace(schedule.moves, until=clock.stamp(schedule.moves.until))
    if schedule.lane in PROMISED_LANES and (aged or is_ahead(schedule.since, now)):
        schedule.since = min(schedule.since, now - due_after(schedule.lane, shop))
    elif schedule.lane is Lane.UNTRACKED:
        schedule.since = clock.stamp(schedule.since)
    elif schedule.lane is not Lane.NEW:  # in that lane, `since` is only a rank
        schedule.since = clock.due(schedule.since, max(_DEAD_PAGE_WAIT_MAX, shop.tracked_interval))
    if schedule.wake_at is not None:
        schedule.wake_at = clock.due(schedule.wake_at, DAY)


def _own_fetch_at(confirmed_at: int, shop: Shop) -> int:
    return confirmed_at + min(shop.tracked_interval, DAY) * 9 // 10


def _move(product: Product, lane: Lane, since: int) -> None:
    product.schedule.lane, product.schedule.since = lane, since
