"""Carries out an import: checks each entry of a file, and hands the new ones to their owners."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import IO, NamedTuple

from msgspec import Struct, field

from actors.core.messages import Add, Create, Edit, Message
from actors.shard.products.importing import Imported
from gateway.api.limits import room_in_quota
from gateway.api.links import judge_links
from gateway.api.operation import Call
from lowtide.alerts.alert import Alert, Options, State, alert_id, follow_id
from lowtide.alerts.rules import Below, Follow, Priced
from lowtide.ids import digest
from lowtide.importing.changedetection import is_backup, read_backup
from lowtide.importing.entries import Entry, Hints, Ignored, Past, PastPrice, Rejected, Wish
from lowtide.importing.sheets import SheetError
from lowtide.importing.tables import read_table
from lowtide.money import currency_clash
from lowtide.products import Product
from storage.ports import Span
from storage.tables.alerts import ALERTS
from storage.tables.history import SEGMENTS
from storage.tables.products import PRODUCTS, WAITING_IMPORTS, ids_of_links

ENTRIES_MAX = 1_000_000

_BATCH = 1000
_SHOWN_MAX = 20
_REJECTED_LISTED_MAX = 10_000
_EARLIEST = 315_532_800_000  # 1980


class Rejection(Struct):
    where: str
    reason: str


class Sample(Struct):
    where: str
    url: str
    action: str


class Summary(Struct):
    """In a preview, what would be added."""

    preview: bool
    alerts: int = 0
    products: int = 0  # tracked with no alert
    prices: int = 0
    already_there: int = 0
    rejected_count: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    sample: list[Sample] = field(default_factory=list)


class Progress(NamedTuple):
    step: str
    done: int
    total: int | None


class Import:
    """The whole file is checked before anything is added, so a damaged one adds nothing."""

    def __init__(self, call: Call, *, preview: bool) -> None:
        self.summary = Summary(preview)
        self._call, self._db = call, call.service.db
        self._now = call.service.clock.now()
        self._creations: dict[str, Create | Edit] = {}
        self._past: dict[str, dict[int, PastPrice]] = {}  # by product and time
        self._urls: dict[str, str] = {}
        self._starts: dict[str, int] = {}  # where each product's history begins
        self._room: Counter[bool] = Counter()  # in the quotas, by whether it is for follows

    async def run(self, file: IO[bytes], hints: Hints) -> AsyncIterator[Progress]:
        for follows, what in ((False, "alerts"), (True, "products")):
            self._room[follows] = await room_in_quota(self._call, what)
        entries, read = self._entries(file, hints), 0
        while batch := await asyncio.to_thread(list, islice(entries, _BATCH)):
            if (read := read + len(batch)) > ENTRIES_MAX:
                raise SheetError(f"the file has over {ENTRIES_MAX:,} rows; split it")
            await self._check(batch)
            yield Progress("reading", read, None)
        if not read:
            raise SheetError("the file holds no links")
        if not self.summary.preview:
            done, total = 0, len(self._creations) + self.summary.prices
            for messages, size in self._batches():
                await self._call.service.command_sender.submit(messages)
                yield Progress("adding", done := done + size, total)

    def _entries(self, file: IO[bytes], hints: Hints) -> Iterator[Entry]:
        for entry in read_backup(file) if is_backup(file) else read_table(file, hints):
            if isinstance(entry, Ignored):
                self.summary.ignored_columns = entry.columns
            else:
                yield entry

    async def _check(self, batch: list[Entry]) -> None:
        links = list({entry.link: None for entry in batch if not isinstance(entry, Rejected)})
        urls = dict(zip(links, await judge_links(self._call.service, links), strict=True))
        good = [url for url in urls.values() if isinstance(url, str)]
        subjects = dict(zip(good, await ids_of_links(self._db, good), strict=True))
        products = await self._db.get(PRODUCTS, subjects.values())
        wishes: list[tuple[Wish, str, str]] = []
        for entry in batch:
            if isinstance(entry, Rejected):
                self._reject(entry.where, entry.reason)
            elif not isinstance(url := urls[entry.link], str):
                self._reject(entry.where, str(url))
            elif clash := _other_currency(entry, products.get(subjects[url])):
                self._reject(entry.where, clash)
            elif isinstance(entry, Wish):
                wishes.append((entry, url, subjects[url]))
            elif await self._take_past(entry, url, subjects[url], products.get(subjects[url])):
                wishes.append((Wish("", entry.link, Follow()), url, subjects[url]))
        stored = await self._db.get(
            ALERTS, [self._id(wish, subject) for wish, _, subject in wishes]
        )
        for wish, url, subject in wishes:
            self._take_wish(wish, url, subject, stored.get(self._id(wish, subject)))

    def _id(self, wish: Wish, subject: str) -> str:
        """The same for the same wish, so that importing twice adds nothing."""
        rule, user = wish.rule, self._call.user.id
        if not isinstance(rule, Priced):
            return follow_id(subject, user)
        numbers = [rule.amount, rule.percent if isinstance(rule, Below) else None]
        terms = [f"{number.normalize():f}" if number else "" for number in numbers]
        return alert_id(subject, digest(f"{user} {type(rule).__name__} {terms}"))

    def _take_wish(self, wish: Wish, url: str, subject: str, old: Alert | None) -> None:
        id, follows, summary = self._id(wish, subject), isinstance(wish.rule, Follow), self.summary
        if id not in self._creations and old and _failed_on_currency(old) and old.rule != wish.rule:
            self._creations[id] = Edit(subject, id, {}, wish.rule)  # the file has been corrected
            summary.alerts += 1
            return
        if id in self._creations or (old is not None and old.state is not State.DELETED):
            summary.already_there += bool(wish.where)
            return
        if len(wish.note) > 1000 or len(wish.tags) > 20 or any(len(tag) > 40 for tag in wish.tags):
            self._reject(wish.where, "a note may have 1,000 characters, and 20 tags 40 each")
            return
        if self._room[follows] <= 0:
            self._reject(wish.where or url, "it would pass your quota")
            return
        self._room[follows] -= 1
        tags = tuple(dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in wish.tags))))
        options = Options(paused=wish.paused, note=wish.note.replace("\0", ""), tags=tags)
        alert = Alert(
            id,
            subject,
            self._call.user.id,
            wish.rule,
            self._now,
            options=options,
            arming=old.arming + 1 if old else 0,
        )
        self._creations[id] = Create(subject, alert, url, place=len(self._creations) + 1)
        summary.products += follows
        summary.alerts += not follows
        self._show(wish.where, url, _action(wish))

    async def _take_past(self, past: Past, url: str, subject: str, product: Product | None) -> bool:
        """True for a product's first price, since the product must then be tracked too."""
        price = past.price
        if not self._call.user.admin:
            self._reject(past.where, "history is shared, so only an admin may import past prices")
        elif not _EARLIEST <= price.at <= self._now:
            self._reject(past.where, "its date is in the future or before 1980")
        elif price.at >= await self._start_of(subject, product):
            self.summary.already_there += 1
        elif (known := self._past.get(subject, {}).get(price.at)) is None:
            self._past.setdefault(subject, {})[price.at] = price
            self._urls[subject] = url
            self.summary.prices += 1
            self._show(past.where, url, f"past price {price.amount or 'sold out'}")
            return len(self._past[subject]) == 1
        elif known == price:
            self.summary.already_there += 1
        else:
            self._reject(past.where, "an earlier row gives another price for the same time")
        return False

    async def _start_of(self, subject: str, product: Product | None) -> int:
        if subject not in self._starts:
            own = Span.under(subject)
            starts = [segment.first_seen for segment in await self._db.scan(SEGMENTS, own, limit=1)]
            starts += [w.prices[0].at for w in await self._db.scan(WAITING_IMPORTS, own, limit=1)]
            starts += [product.shown.first_seen] if product and product.shown else []
            self._starts[subject] = min(starts, default=self._now + 1)
        return self._starts[subject]

    def _batches(self) -> Iterator[tuple[list[Message], int]]:
        creations = iter(self._creations.values())
        while batch := list[Message](islice(creations, _BATCH)):
            yield batch, len(batch)
        size = 0
        for subject, by_time in self._past.items():
            # Or the prices could reach the shard before the matcher has made the product known.
            batch.append(Add(subject, self._urls[subject], self._now))
            prices = [by_time[at] for at in sorted(by_time)]
            for end in range(len(prices), 0, -_BATCH):
                part = tuple(prices[max(end - _BATCH, 0) : end])
                batch.append(Imported(subject, self._call.user.id, part))
                if (size := size + len(part)) >= _BATCH:
                    yield batch, size
                    batch, size = [], 0
        if batch:
            yield batch, size

    def _reject(self, where: str, reason: str) -> None:
        self.summary.rejected_count += 1
        if len(self.summary.rejected) < _REJECTED_LISTED_MAX:
            self.summary.rejected.append(Rejection(where, reason))

    def _show(self, where: str, url: str, action: str) -> None:
        if where and len(self.summary.sample) < _SHOWN_MAX:
            self.summary.sample.append(Sample(where, url, action))


def _other_currency(entry: Wish | Past, product: Product | None) -> str | None:
    given = entry.rule if isinstance(entry, Wish) else entry.price
    stated = given.currencies if isinstance(given, Priced | PastPrice) else ()
    return currency_clash("it", stated, product.currency if product else None)


def _failed_on_currency(alert: Alert) -> bool:
    rule = alert.rule
    return alert.state is State.FAILED and isinstance(rule, Priced) and bool(rule.currencies)


def _action(wish: Wish) -> str:
    match wish.rule:
        case Below(percent=percent) if percent:
            return f"alert on a drop of {percent.normalize():f}%"
        case Priced(amount=amount, currencies=currencies) if amount:
            side = "at or below" if isinstance(wish.rule, Below) else "above"
            code = f" {currencies[0]}" if len(currencies) == 1 else ""
            return f"alert {side} {amount.normalize():f}{code}"
    return "track"
