"""Which ticks to believe, and what a believed one does to a quote."""

from itertools import groupby

from lowtide.history import Segment
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import FRESH_FOR, Bar, Quote, Tick
from lowtide.quotes.values import AHEAD_MAX
from lowtide.rewinding import Rewind, is_ahead
from lowtide.times import DAY, MINUTE

_AT_ONE_INSTANT_MAX = 100
_DOUBTED_DAYS_MAX = 100
GAP = 5 * DAY  # longer than a weekend with two holidays

_FORWARD = ((3, 2), *((n, 1) for n in (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100)))
_USUAL_SPLITS = (*_FORWARD, *((old, new) for new, old in _FORWARD))
_NEAR_PERCENT = 6


def is_jump(before: int, after: int) -> bool:
    return 4 * abs(after - before) > before


def is_news(quote: Quote, tick: Tick) -> bool:
    """Not late and not a repeat. Feeds that stamp whole seconds give several prices one time."""
    if quote.doubted and (tick.at < quote.doubted[-1].at or tick in quote.doubted):
        return False
    if tick.at != quote.at:
        return tick.at > quote.at
    known = tick.price == quote.price or tick.price in quote.earlier
    return not quote.heard_at or (not known and len(quote.earlier) < _AT_ONE_INSTANT_MAX)


def review(quote: Quote, tick: Tick, hours: Hours) -> tuple[Tick, ...]:
    """The ticks that can now be believed, in order. Any other is kept in `quote.doubted`."""
    doubted = quote.doubted
    if not quote.price or not is_jump(quote.price, tick.price):
        quote.doubted, quote.suspected = (), None
        return (tick,)
    if quote.suspected:
        # A lone wild tick is doubted during a quarantine too.
        if not is_jump(doubted[-1].price, tick.price):
            quote.doubted = _outline((*doubted, tick), hours)
        return ()
    if not doubted or is_jump(doubted[-1].price, tick.price):
        quote.doubted = (tick,)
        return ()
    overnight = hours.day_at(doubted[0].at) > hours.day_at(quote.at) or (
        quote.at < quote.until <= doubted[0].at
    )
    quote.suspected = likely_split(quote.price, doubted[0].price, overnight=overnight)
    quote.doubted = (*doubted, tick) if quote.suspected else ()
    return () if quote.suspected else (*doubted, tick)


def likely_split(before: int, after: int, *, overnight: bool) -> tuple[int, int] | None:
    """Splits take effect between sessions, so within one only a large ratio is suspect."""
    off, (new, old) = min(
        (abs(after * new - before * old) * 1000 // (before * old), (new, old))
        for new, old in _USUAL_SPLITS
    )
    suspect = off <= 10 * _NEAR_PERCENT and (overnight or max(new, old) >= 3 * min(new, old))
    return (new, old) if suspect else None


def _outline(ticks: tuple[Tick, ...], hours: Hours) -> tuple[Tick, ...]:
    """Each day's first, lowest, highest and last, which keep its bar and its crossings."""
    days = []
    for _, group in groupby(ticks, lambda tick: hours.session_at(tick.at) or hours.day_at(tick.at)):
        day = list(group)
        by_price = sorted(day, key=lambda tick: tick.price)
        kept = day[0], by_price[0], by_price[-1], day[-1]
        days.append([tick for tick in day if tick in kept])
    return tuple(tick for day in days[-_DOUBTED_DAYS_MAX:] for tick in day)


def turn_day(quote: Quote, tick: Tick, hours: Hours) -> Bar | None:
    """For a tick past the end of the session. Returns the bar that it closes, if any."""
    session, closed = hours.session_at(tick.at), quote.bar
    if session is None:
        return None
    _, quote.start, quote.until = session
    if closed is not None and closed.day >= session.day:  # the hours were changed
        return None
    quote.bar = Bar(session.day, tick.price, tick.price, tick.price, tick.price)
    return closed


def rewind(quote: Quote, clock: Rewind) -> bool:
    """True if its last tick is in the future, which would make every real one look late."""
    horizon, stamped_ahead = clock.now + AHEAD_MAX, is_ahead(quote.heard_at, clock.now)
    quote.heard_at = clock.stamp(quote.heard_at)
    if any(tick.at > horizon for tick in quote.doubted):
        quote.doubted, quote.suspected = (), None
    if quote.at <= (clock.now if stamped_ahead else horizon):
        return False
    # With `heard_at` cleared it is not fresh, and its bars are asked for again.
    quote.at, quote.heard_at, quote.earlier = clock.now - FRESH_FOR, 0, ()
    return True


def move(quote: Quote, tick: Tick, now: int) -> Segment | None:
    """Returns the segment that it closes. History keeps the last price of each minute."""
    at, price = tick
    closed, bar = None, quote.bar
    gap = at - quote.at > GAP
    later = at // MINUTE > quote.since // MINUTE and at > quote.at
    if not quote.since or (later and (price != quote.price or gap)):
        closed = quote.shown
        quote.since, quote.after_gap = at, gap and closed is not None
    if bar is not None and quote.start <= at < quote.until:
        bar.close = price
        if price > bar.high:
            bar.high = price
        elif price < bar.low:
            bar.low = price
    quote.earlier = (*quote.earlier, quote.price) if at == quote.at else ()
    quote.price, quote.at, quote.heard_at = price, at, now
    quote.number += 1
    return closed
