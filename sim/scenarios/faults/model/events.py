"""What the world tells the model. Printed, these are the trace. A process is "name#life"."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from sim.oracle import changes

START = 1_800_000_000_000  # the true time, in milliseconds, at which every run begins

Message = changes.Message


class PriceAndStock(NamedTuple):
    cents: int
    in_stock: bool


class Event(Struct, frozen=True, dict=True):
    """The `dict` is for cached properties."""


class Spans(changes.Spans, Event, frozen=True):
    """The run has shortened the lengths of time that the rules name."""


class Fault(Event, frozen=True):
    kind: str
    victim: str
    for_s: float


class Started(Event, frozen=True):
    process: str


class Failed(Event, frozen=True):
    """An actor raised or logged an error."""

    text: str


class Committed(Event, frozen=True):
    process: str
    writes: dict[str, dict[str, Any]]  # by table and key; None deletes
    at: int  # when the process last read its clock, by that clock
    began_s: float  # and in truth

    def table(self, name: str) -> dict[str, Any]:
        return self.writes.get(name, {})

    @cached_property
    def posted(self) -> dict[str, list[Message]]:
        posts = self.table("hand_offs").items()
        return {key: json.loads(record.messages) for key, record in posts if record}

    @property
    def consumed(self) -> list[str]:
        return [key for key, record in self.table("hand_offs").items() if record is None]

    def messages(self, kind: str) -> Sequence[Message]:
        return self._by_kind.get(kind, ())

    @cached_property
    def _by_kind(self) -> dict[str, list[Message]]:
        kinds: dict[str, list[Message]] = {}
        for messages in self.posted.values():
            for message in messages:
                kinds.setdefault(message["type"], []).append(message)
        return kinds

    def __str__(self) -> str:
        keys = "; ".join(
            f"{name} " + " ".join(("+" if record else "-") + key for key, record in rows.items())
            for name, rows in self.writes.items()
        )
        posts = "".join(f" {post.messages}" for post in self.table("hand_offs").values() if post)
        return f"{self.process} commits {keys}{posts}"


class Appended(Event, frozen=True):
    process: str
    reader: str
    log: str
    offset: str
    body: bytes

    @cached_property
    def messages(self) -> list[Message]:
        return list(json.loads(self.body))


class Wiped(Event, frozen=True):
    pass


class ShopOpened(Event, frozen=True):
    host: str
    rate: float
    crawl_delay_s: float
    disallowed: str


class Stocked(Event, frozen=True):
    page: str  # the subject of its own link
    host: str
    links: dict[str, str]  # every link that leads to it, with the subject that it first gets
    fresh_for: int  # the shop's `min_interval`
    members_only: bool


class Listed(Event, frozen=True):
    page: str
    version: int
    offer: PriceAndStock | None  # None if the page is gone, disallowed or for members
    template: str
    since: int  # the first version of a price that wavers; otherwise this one


class Served(Event, frozen=True):
    page: str
    version: int
    via: str  # "page", "304", "feed" or "sibling"
    flaw: str | None  # why it did not give the true price
    false_cents: int | None  # what it gave in its place


class Enrolled(Event, frozen=True):
    install: str
    score: int


class Catalogued(Event, frozen=True):
    item: str
    links: dict[str, str]  # with the shop of each


class Floated(Event, frozen=True):
    """A symbol, with the bars that it starts from. Each opened at its close."""

    subject: str
    closes: tuple[int, ...]
    days: tuple[int, ...]  # when each later one begins


class Quoted(Event, frozen=True):
    at: int
    price: int
    wild: bool  # no trade was made at this price
    split: bool  # it is a price of the new shares


class Requested(Event, frozen=True):
    process: str
    host: str
    path: str
    status: int


class TurnedAway(Event, frozen=True):
    """A shop refused a request for what it would serve at other times."""

    host: str


class ToldToWait(Event, frozen=True):
    """A Retry-After header reached a fetcher."""

    process: str
    host: str
    for_s: int


class Subscribed(Event, frozen=True):
    user: str
    channel: str


class Received(Event, frozen=True):
    process: str
    channel: str
    notification: str
    alert: str
    cents: int | None
    reply_lost: bool


def suffix_of(alert: str) -> str:
    """What is left of an alert's id when a merge moves it."""
    return alert.rpartition("-")[2]


def offer_of(change: Message) -> PriceAndStock:
    return PriceAndStock(change["price"], "price" in change["values"])


def offer_at(cents: int, availability: str | None) -> PriceAndStock:
    return PriceAndStock(cents, availability != "out_of_stock")
