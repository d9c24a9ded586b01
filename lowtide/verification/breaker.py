"""A shop's breaker, which stops price changes while its pages cannot be trusted.

New prices alone never trip it, since a sale across the shop looks just like that. It trips on new
prices that come with a new basis, and on pages that stop being readable.
"""

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.times import MINUTE
from lowtide.verification.places import Places

_WINDOW = 30 * MINUTE
_WINDOW_READINGS = 200  # so that old good readings cannot hide new failures at a busy shop
_SHIFTS_TO_TRIP = 3
_FAILURES_TO_TRIP = 5
_GOOD_TO_RESET = 5
_BASES_KEPT = 100


class Tally(Struct, omit_defaults=True):
    """Fetches of products that had a price."""

    steady: int = 0  # read on their usual basis
    agreed: int = 0  # read on a new basis, at their old price
    shifted: int = 0  # read on a new basis, at a new price
    failed: int = 0  # no longer readable
    bases: list[str] = field(default_factory=list)  # of those that agreed
    # For the shop's `Places`.
    won: list[str] = field(default_factory=list)
    chosen: list[tuple[str, str]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.steady += other.steady
        self.agreed += other.agreed
        self.shifted += other.shifted
        self.failed += other.failed
        self.bases += other.bases
        self.won += other.won
        self.chosen += other.chosen


class Breaker(Struct, frozen=True, omit_defaults=True):
    shop: str
    since: int = 0
    tally: Tally = field(default_factory=Tally)
    vouched: tuple[str, ...] = ()
    reason: str | None = None  # why it has tripped; `since` is then when
    places: Places = field(default_factory=Places)


def weigh(breaker: Breaker, news: Tally, now: int) -> Breaker:
    places = breaker.places.after(news.won, news.chosen)
    return replace(_judge(breaker, replace(news, won=[], chosen=[]), now), places=places)


def _judge(breaker: Breaker, news: Tally, now: int) -> Breaker:
    vouched = tuple(dict.fromkeys([*news.bases, *breaker.vouched]))[:_BASES_KEPT]
    tally, news = replace(breaker.tally, bases=[]), replace(news, bases=[])
    if breaker.reason is not None:
        tally.add(news)
        if news.shifted or news.failed:
            tally = Tally()
        if tally.steady + tally.agreed >= _GOOD_TO_RESET:
            return Breaker(breaker.shop, now, vouched=vouched)
        return replace(breaker, tally=tally, vouched=vouched)

    since = breaker.since
    if now - since > _WINDOW or tally.steady + tally.agreed > _WINDOW_READINGS:
        since, tally = now, Tally()
    tally.add(news)
    reason = None
    if tally.shifted >= max(_SHIFTS_TO_TRIP, tally.agreed + 1, tally.steady // 10):
        reason = "prices changed on several pages together with their layout or the reader"
    elif tally.failed >= max(_FAILURES_TO_TRIP, tally.steady + tally.agreed):
        reason = "many pages that had a price can no longer be read"
    if reason is None:
        return Breaker(breaker.shop, since, tally, vouched)
    return Breaker(breaker.shop, now, Tally(), vouched, reason)
