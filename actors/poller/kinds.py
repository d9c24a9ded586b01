"""How the body of each kind of poll becomes messages for the log."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace
from yarl import URL

from actors.core.messages import Discovered, Fed, ToShard
from actors.poller import quotes
from actors.poller.answer import Answer
from lowtide.ids import product_id
from lowtide.observations import Failure, observe
from lowtide.reading import Evidence, PageKind, Reading
from lowtide.reading.feeds import FEED_BYTES_MAX, FeedRow, parse_feed
from lowtide.settings import Settings
from lowtide.sources.polls import Poll
from lowtide.sources.robots import ROBOTS_BYTES_MAX, Robots, robots_text
from lowtide.sources.sitemaps import SITEMAP_BYTES_MAX, read_sitemap
from lowtide.sources.templates import link_for

_INDEXES_DEEP_MAX = 3
_DEEPER = ">"  # added to a sitemap's note for each index above it


# A message for the log, a further poll, or why a record was skipped.
Found = ToShard | Poll | str


class Kind(NamedTuple):
    read: Callable[[Answer], Iterator[Found]]  # a ValueError ends it, and is the poll's problem
    bytes_max: int
    key: Callable[[Settings, Poll], str | None] = lambda settings, poll: None
    may_be_absent: bool = False  # then a page that is gone has an empty body


def _feed(answer: Answer) -> Iterator[Found]:
    if answer.poll.url != answer.shop.feed:
        return  # it was withdrawn while it waited
    feed = parse_feed(
        answer.body, content_type=answer.content_type, hints=answer.shop.hints, now=answer.at
    )
    yield from feed.problems
    # Rows that share a link are variants. Taken in turn, they would look like a moving price.
    found: dict[str, Fed | str] = {}
    for row in feed.rows:
        try:
            fed = _fed(row, answer)
        except ValueError as error:
            yield f"{_name(row)}: {error}"
            continue
        first = found.setdefault(fed.subject, fed)
        if not isinstance(first, Fed) or _says(first) != _says(fed):
            found[fed.subject] = f"{_name(row)}: rows with this link differ in price or stock"
    yield from found.values()


def _name(row: FeedRow) -> str:
    return (row.url or f"SKU {row.sku}")[:100]


def _says(fed: Fed) -> tuple[object, ...]:
    return fed.observation.cents, fed.observation.currency, fed.observation.availability


def _fed(row: FeedRow, answer: Answer) -> Fed:
    shop = answer.shop
    if not (row.url or shop.feed_link):
        raise ValueError("it has no link; set the shop's feed_link")
    url = answer.product_link(row.url or link_for(shop.feed_link, row.sku or "", shop.origins[0]))
    reading = Reading(
        PageKind.PRODUCT,
        row.price,
        row.currency,
        row.availability,
        row.sku,
        evidence={"price": Evidence("feed", "row", str(row.price))},
        support=1,
        problem="it has no price, though it is not sold out",
    )
    observation = observe(reading, url, shop.hints)
    if isinstance(observation, Failure):
        raise ValueError(observation.reason)
    return Fed(product_id(url), answer.at, observation)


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
    "feed": Kind(_feed, FEED_BYTES_MAX),
    "robots": Kind(_robots, 4 * ROBOTS_BYTES_MAX, may_be_absent=True),
    "sitemap": Kind(_sitemap, SITEMAP_BYTES_MAX),
    "quotes": Kind(quotes.ticks, quotes.BYTES_MAX, quotes.key),
    "bars": Kind(quotes.bars, quotes.BYTES_MAX, quotes.key),
}
