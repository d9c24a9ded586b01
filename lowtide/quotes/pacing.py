"""When a feed is polled: within its trading hours, and within its provider's allowance."""

from math import ceil

from lowtide.quotes.hours import Hours
from lowtide.times import DAY, MINUTE

AFTER_CLOSE = 20 * MINUTE  # many feeds run 15 minutes behind

_CLOSED_DAYS_MAX = 31


def rest_until(hours: Hours, now: int) -> int:
    """`now`, if there is no reason to rest."""
    today = hours.day_at(now)
    for day in filter(hours.trades_on, range(today - 1, today + _CLOSED_DAYS_MAX)):
        session = hours.session_of(day)
        if now < session.stop + AFTER_CLOSE:
            return max(session.start, now)
    return now + DAY


def interval_within(period: int, allowed: int, cost: int) -> int:
    """The least time between rounds of requests that each cost so much."""
    rounds = allowed // cost or allowed / cost
    return ceil(period / rounds)


def daily_interval(hours: Hours, allowed: int, cost: int) -> int:
    """Spreads a day's allowance over a session. A tenth is left for bars and retries."""
    rounds = allowed * 9 // 10 // cost - 2  # one is at the opening, and one ends the day
    if rounds < 1:
        raise ValueError(f"an `allowance` of {allowed:,} a day is too small for so many symbols")
    minutes = (hours.closes - hours.opens - 1) % (DAY // MINUTE) + 1
    return ceil(min(minutes * MINUTE + AFTER_CLOSE, DAY) / rounds)
