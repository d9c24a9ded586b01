"""Tells the admins when a source of quotes says nothing during trading hours."""

from heapq import nlargest

from actors.core.context import Context
from actors.core.messages import ToShard
from actors.core.notices import tell_admins
from actors.core.turn import Turn
from lowtide.alerts.notification import Notice
from lowtide.quotes.health import has_rested, is_silent
from lowtide.quotes.hours import Hours
from lowtide.quotes.values import symbol_id
from lowtide.settings.quotes import Feed
from lowtide.times import MINUTE, in_words
from storage.ports import Span
from storage.queries import pages
from storage.tables.symbols import QUOTES, SYMBOLS

_SAMPLE = 50


class Silent(ToShard, frozen=True):
    """A chore. Its subject only leads it to the first shard's handler for symbols."""

    source: str
    heard_at: int


class SilenceCheck:
    """One shard checks for all, since a source's symbols are spread over them."""

    def __init__(self, context: Context) -> None:
        self._db, self._settings = context.db, context.settings.quotes
        self._started_at = self._checked_at = context.clock.now()

    async def chores(self, now: int) -> list[Silent]:
        if abs(now - self._checked_at) < min(self._settings.silence // 2, MINUTE):
            return []
        self._checked_at, self._started_at = now, min(self._started_at, now)
        sources: list[tuple[str, Feed | None]] = [("The source that sends quotes in", None)]
        sources += [(f"The feed {name}", feed) for name, feed in self._settings.feeds.items()]
        chores = []
        for source, feed in sources:
            patience = self._settings.silence_for(feed)
            if now - self._started_at > patience and not has_rested(feed, patience, now):
                heard_at, hours = await self._last_heard(feed, now - patience)
                if any(is_silent(each, heard_at, patience, now) for each in hours):
                    chores.append(Silent("000s", source, heard_at))
        return chores

    async def _last_heard(self, feed: Feed | None, enough: int) -> tuple[int, set[Hours]]:
        """When the source last spoke, and the trading hours of what it spoke of."""
        if feed and feed.symbols:
            quotes = await self._db.get(QUOTES, map(symbol_id, feed.names))
            latest = nlargest(_SAMPLE, ((q.heard_at, id) for id, q in quotes.items()))
        else:
            polled, latest = set(map(symbol_id, self._settings.feed_names)), []
            async for page in pages(self._db, QUOTES, Span()):
                others = [(q.heard_at, q.id) for q in page if q.heard_at and q.id not in polled]
                latest = nlargest(_SAMPLE, latest + others)
                if latest and latest[0][0] > enough:
                    break
        symbols = await self._db.get(SYMBOLS, [id for _, id in latest])
        hours = {symbol.profile.hours for symbol in symbols.values()}
        # Quotes that were sent in with no trading hours promise nothing.
        hours = (hours or {feed.profile.hours}) if feed else hours - {Hours()}
        return latest[0][0] if latest else 0, hours


async def report(turn: Turn, silent: Silent) -> None:
    length = f"for {in_words(turn.now - silent.heard_at)}" if silent.heard_at else "at all"
    text = (
        f"{silent.source} has given no new quote {length}, though its symbols are in trading"
        " hours. Their alerts cannot fire until it does."
    )
    event = f"silence {silent.source} {silent.heard_at}"
    await tell_admins(turn, event, Notice(f"{silent.source} is silent", text))
