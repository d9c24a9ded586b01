"""A price that goes back and forth is told twice a day, and again only if it beats those told.

An alert's day begins with a firing. Rules that have a cooldown by default need none of this.
"""

from msgspec import Struct

from lowtide.alerts.rules import Rule
from lowtide.changes import PRICE, Change
from lowtide.times import DAY

QUIET_DAY = DAY
FIRINGS_PER_DAY = 2


class Tally(Struct, frozen=True, gc=False):
    """An alert's firings in one day."""

    began: int
    firings: int
    best: int  # the lowest price told, or for a rise the highest

    def is_full(self, at: int) -> bool:
        return self.firings >= FIRINGS_PER_DAY and at < self.began + QUIET_DAY

    def end(self, now: int) -> int:
        return min(self.began, now) + QUIET_DAY  # `began` may be from a clock that ran ahead


def count(tally: Tally | None, rule: Rule, firing: Change) -> Tally | None:
    price = firing.values.get(PRICE)
    if price is None or not rule.beats(price):
        return None
    if tally is None or firing.at >= tally.began + QUIET_DAY:
        return Tally(firing.at, 1, price)
    is_best = any(trigger.holds(firing.values) for trigger in rule.beats(tally.best))
    return Tally(tally.began, tally.firings + 1, price if is_best else tally.best)
