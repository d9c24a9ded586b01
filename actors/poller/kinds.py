"""How the body of each kind of poll becomes messages for the log."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace
from yarl import URL

from actors.core.messages import Discovered, ToShard
from actors.poller import quotes
from actors.poller.answer import Answer
from actors.poller.feeds import feed_messages
from lowtide.ids import product_id
from lowtide.settings import Settings
from lowtide.sources.feed_records import FEED_BYTES_MAX
from lowtide.sources.polls import Poll
from lowtide.sources.robots import ROBOTS_BYTES_MAX, Robots, robots_text
from lowtide.sources.sitemaps import SITEMAP_BYTES_MAX, read_sitemap

_INDEXES_DEEP_MAX = 3
_DEEPER = ">"  # added to a sitemap's note for each index above it


# A message for the log, a further poll, or why a record was skipped.
Found = ToShard | Poll | str


class Kind(NamedTuple):
    read: Callable[[Answer], Iterator[Found]]  # a ValueError ends it, and is the poll's problem
    bytes_max: int
    key: Callable[[Settings, Poll], str | None] = lambda settings, poll: None
    may_be_absent: bool = False  # then a page that is gone has an empty body


def _robots(answer: Answer) -> Iterator[Found]:
    links = Robots(robots_text(200, answer.body) or "").sitemaps
    for link in links or [answer.poll.url.replace("/robots.txt", "/sitemap.xml")]:
        yield _further(answer, link, None)


def _sitemap(answer: Answer) -> Iterator[Found]:
    for entry in read_sitemap(answer.body) if answer.shop.discover else ():
        if entry.is_sitemap:
            yield _further(answer, entry.url, entry.modified_at)
            continue
        try:
            url = answer.product_link(entry.url)
        except ValueError as error:
            yield str(error)
            continue
        if not answer.settings.refusal(answer.shop, url):
            modified_at = entry.modified_at and min(entry.modified_at, answer.at)
            yield Discovered(product_id(url), url, modified_at)


def _further(answer: Answer, link: str, modified_at: int | None) -> Poll | str:
    poll = answer.poll
    try:
        answer.product_link(link)
    except ValueError as error:
        return f"a sitemap was left out: {error}"
    if poll.note.count(_DEEPER) == _INDEXES_DEEP_MAX:
        return f"{link[:100]} is under more than {_INDEXES_DEEP_MAX} indexes"
    url, edition = str(URL(link).with_fragment(None)), str(modified_at or "")
    return replace(poll, kind="sitemap", url=url, note=poll.note + _DEEPER, edition=edition)


KINDS = {
    "feed": Kind(feed_messages, FEED_BYTES_MAX),
    "robots": Kind(_robots, 4 * ROBOTS_BYTES_MAX, may_be_absent=True),
    "sitemap": Kind(_sitemap, SITEMAP_BYTES_MAX),
    "quotes": Kind(quotes.ticks, quotes.BYTES_MAX, quotes.key),
    "bars": Kind(quotes.bars, quotes.BYTES_MAX, quotes.key),
}
