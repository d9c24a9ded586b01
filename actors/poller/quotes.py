"""How a quote feed's replies become messages for the log."""

from collections.abc import Iterable, Iterator

from actors.core.messages import Backfill, Ticked
from actors.poller.answer import Answer
from lowtide.quotes import feeds
from lowtide.quotes.symbol import Tick
from lowtide.quotes.values import symbol_id
from lowtide.settings import Settings
from lowtide.sources.polls import Poll

BYTES_MAX = 10_000_000


def key(settings: Settings, poll: Poll) -> str | None:
    feed = settings.quotes.feeds.get(poll.shop)
    return feed.key if feed else None


def ticks(answer: Answer) -> Iterator[Ticked | str]:
    if feed := answer.settings.quotes.feeds.get(answer.poll.shop):
        fields = feeds.fields_of(feed)
        yield from as_messages(feeds.read_ticks(answer.body, fields, answer.at, answer.poll.note))


def bars(answer: Answer) -> Iterator[Backfill]:
    feed, name = answer.settings.quotes.feeds.get(answer.poll.shop), answer.poll.note
    if feed and feed.provider:
        provider = feeds.PROVIDERS[feed.provider]
        yield Backfill(symbol_id(name), name, feeds.read_bars(answer.body, provider))


def as_messages(rows: Iterable[tuple[str, Tick] | str]) -> Iterator[Ticked | str]:
    for row in rows:
        yield row if isinstance(row, str) else Ticked(symbol_id(row[0]), row[0], *row[1])
