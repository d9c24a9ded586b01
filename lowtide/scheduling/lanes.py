"""The order in which a shop's budget is spent.

Every product waits in one lane, ordered by a time called `since`. In the three tiers that is its
last check, so a change of interval in the settings applies to every product at once. In the other
lanes it is the time from which a fetch is wanted.
"""

from collections.abc import Mapping
from enum import StrEnum

from lowtide.settings import Shop
from lowtide.times import DAY

UNTRACKED_INTERVAL = 90 * DAY

# A check falls due a little early, so that time spent in queues does not break the promise.
_DUE_AT = 0.95
_OTHERS_PER_PRIORITY = 9


class Lane(StrEnum):
    PRIORITY = "priority"  # a single add, or a price to confirm
    NEW = "new"  # added in bulk, and never fetched
    RETRY = "retry"
    HOT = "hot"
    TRACKED = "tracked"
    UNTRACKED = "untracked"
    EXTRA = "extra"  # a second place for a product in a tier, where an early check pays most


TIERS = (Lane.HOT, Lane.TRACKED, Lane.UNTRACKED)


def promised_interval(lane: Lane, shop: Shop) -> int:
    if lane is Lane.UNTRACKED:
        return UNTRACKED_INTERVAL
    return (
        min(shop.hot_interval, shop.tracked_interval) if lane is Lane.HOT else shop.tracked_interval
    )


def due_after(tier: Lane, shop: Shop) -> int:
    return max(int(promised_interval(tier, shop) * _DUE_AT), 1)


def rest(lane: Lane, shop: Shop) -> int:
    """How long after `since` a product may be fetched, given budget to spare."""
    if lane not in TIERS:
        return 0
    due = due_after(lane, shop)
    return due if lane is Lane.UNTRACKED else min(due, shop.min_interval)


def survey_interval(shop: Shop, *, watched: bool) -> int:
    """Between readings of a list that saves no delay: soon enough to check untracked products."""
    longest = UNTRACKED_INTERVAL // 3
    return min(7 * shop.tracked_interval, longest) if watched else longest


def urgency(lane: Lane, since: int, now: int, shop: Shop) -> float:
    """Promised intervals waited. Serving the highest stretches all intervals by one factor."""
    waited = (now - since) / promised_interval(lane, shop)
    return 1 + max(waited, 0) if lane is Lane.RETRY else waited


class Spender:
    """Chooses the lane for each of one shop's tokens."""

    def __init__(self) -> None:
        self._others_since_priority = _OTHERS_PER_PRIORITY
        self._new_had_last_turn = False

    def choose(self, heads: Mapping[Lane, int], now: int, shop: Shop) -> Lane:
        """`heads` holds the earliest `since` of each lane that has an order waiting."""
        urgencies: dict[Lane, float] = {
            lane: urgency(lane, since, now, shop)
            for lane, since in heads.items()
            if lane in (Lane.HOT, Lane.TRACKED, Lane.RETRY)
        }
        most_urgent = max(urgencies, key=urgencies.__getitem__, default=None)
        due = most_urgent if most_urgent and urgencies[most_urgent] >= _DUE_AT else None
        # First fetches and promised checks take turns, so a bulk add starves nobody.
        if Lane.NEW in heads and not (due and self._new_had_last_turn):
            due = Lane.NEW
        if due is None and Lane.UNTRACKED in heads:
            due = Lane.UNTRACKED

        if Lane.PRIORITY in heads and (
            due is None or self._others_since_priority >= _OTHERS_PER_PRIORITY
        ):
            self._others_since_priority = 0
            return Lane.PRIORITY
        chosen = due or (Lane.EXTRA if Lane.EXTRA in heads else most_urgent)
        assert chosen is not None
        self._others_since_priority += 1
        self._new_had_last_turn = chosen is Lane.NEW
        return chosen
