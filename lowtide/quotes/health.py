"""Whether a symbol's quotes are arriving, and how late."""

from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Quote, Symbol
from lowtide.settings.quotes import Feed, Quotes
from lowtide.times import MINUTE, in_words

SUSPECTED = "its price jumped as if it had split, and an admin must record or release that"


def delay(symbol: Symbol, quote: Quote, settings: Quotes) -> int | None:
    """The age of the last tick when it came in, and the wait for the next poll."""
    feed = settings.feed_of(symbol.name)
    lag = max(quote.heard_at - quote.at, 0)
    return lag + (feed.pace if feed else 0) if quote.heard_at else None


def is_silent(hours: Hours, heard_at: int, patience: int, now: int) -> bool:
    """Only time within trading hours counts."""
    return now - heard_at > patience and all(map(hours.session_at, (now, now - patience)))


def has_rested(feed: Feed | None, patience: int, now: int) -> bool:
    """Then it is not silent, whatever hours its symbols have."""
    return feed is not None and not all(map(feed.polled_hours.session_at, (now, now - patience)))


def problem(symbol: Symbol, quote: Quote, settings: Quotes, now: int) -> str | None:
    if quote.suspected:
        return SUSPECTED
    if not quote.heard_at:
        return "no live quote has come in yet"
    hours, feed = symbol.profile.hours, settings.feed_of(symbol.name)
    patience = settings.silence_for(feed)
    if is_silent(hours, quote.heard_at, patience, now) and not has_rested(feed, patience, now):
        return f"no quote has come in for {in_words(now - quote.heard_at)}"
    late = delay(symbol, quote, settings) or 0
    if late > MINUTE and hours.session_at(now):
        return f"alerts come up to {in_words(late)} after a trade"
    return None
