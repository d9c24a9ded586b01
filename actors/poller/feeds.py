"""How a shop's price feed becomes messages for the log."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from urllib.parse import parse_qsl

import msgspec

from actors.core.messages import Fed
from actors.poller.answer import Answer
from lowtide.ids import product_id
from lowtide.observations import Failure, observe
from lowtide.reading import Evidence, PageKind, Reading
from lowtide.reading.feeds import FeedRow, read_feed
from lowtide.sources.templates import link_for

# Rows that share a link are variants. Taken in turn, they would look like a moving price.
_KEEP = """INSERT INTO rows VALUES (?, ?, ?, NULL)
    ON CONFLICT (subject) DO UPDATE SET differing = ? WHERE says != excluded.says"""
_DECODER = msgspec.msgpack.Decoder(Fed)


def feed_messages(answer: Answer) -> Iterator[Fed | str]:
    """A text says why a row was left out. No row counts until the whole feed has been read."""
    if answer.poll.url != answer.shop.feed:
        return  # it was withdrawn while it waited
    rows = read_feed(
        answer.body, content_type=answer.content_type, hints=answer.shop.hints, now=answer.at
    )
    # A database with no name spills into a temporary file. Threads take turns at this generator.
    with closing(sqlite3.connect("", check_same_thread=False)) as kept:
        kept.execute("CREATE TABLE rows (subject TEXT UNIQUE, says TEXT, message, differing)")
        for row in rows:
            if isinstance(row, str):
                yield row
                continue
            name = (row.url or f"SKU {row.sku}")[:100]
            try:
                fed = _fed(row, answer)
            except ValueError as error:
                yield f"{name}: {error}"
                continue
            seen = fed.observation
            says = f"{seen.cents} {seen.currency} {seen.availability}"
            kept.execute(_KEEP, (fed.subject, says, msgspec.msgpack.encode(fed), name))
        for message, name in kept.execute("SELECT message, differing FROM rows ORDER BY rowid"):
            if name:
                yield f"{name}: rows with this link differ in price or stock"
            else:
                yield _DECODER.decode(message)


def _fed(row: FeedRow, answer: Answer) -> Fed:
    url = _link(row, answer)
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
    observation = observe(reading, url, answer.shop.hints)
    if isinstance(observation, Failure):
        raise ValueError(observation.reason)
    return Fed(product_id(url), answer.at, observation)


def _link(row: FeedRow, answer: Answer) -> str:
    shop = answer.shop
    if not row.url:
        if not shop.feed_link:
            raise ValueError("it has no link; set the shop's feed_link")
        return answer.product_link(link_for(shop.feed_link, row.sku or "", shop.origins[0]))
    try:
        return answer.product_link(row.url)
    except ValueError:
        # An affiliate network's link carries the shop's own in a parameter.
        for _, value in parse_qsl(row.url.partition("?")[2]):
            with suppress(ValueError):
                return answer.product_link(value)
        raise
