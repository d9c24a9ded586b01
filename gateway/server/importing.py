"""Carries out an import: checks each entry of a file, and hands the new ones to their owners."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import chain, islice
from typing import IO, NamedTuple

from actors.core.messages import Add, Create, Edit, Message
from actors.shard.products.importing import Imported
from gateway.api.limits import room_in_quota
from gateway.api.links import judge_links
from gateway.api.operation import Call
from gateway.api.uploads import read_apart
from lowtide.importing.cells import SheetError
from lowtide.importing.entries import Entry, Hints, Ignored, Past, Rejected
from lowtide.importing.files import read_batches
from lowtide.importing.plan import ImportPlan, Wanted
from lowtide.products import Product
from storage.ports import Span
from storage.queries import pages
from storage.tables.alerts import ALERTS, ALERTS_BY_USER, user_span
from storage.tables.history import first_segment
from storage.tables.products import PRODUCTS, WAITING_IMPORTS, ids_of_links

ENTRIES_MAX = 1_000_000

_BATCH = 1000


class Progress(NamedTuple):
    step: str
    done: int
    total: int | None


class Import:
    """The whole file is checked before anything is added, so a damaged one adds nothing."""

    def __init__(self, call: Call, *, preview: bool) -> None:
        self._call, self._db = call, call.service.db
        self.plan = ImportPlan(call.user, call.service.clock.now(), preview=preview)
        self.summary = self.plan.summary

    async def run(self, file: IO[bytes], hints: Hints) -> AsyncGenerator[Progress, None]:
        for follows, what in ((False, "alerts"), (True, "products")):
            self.plan.room[follows] = await room_in_quota(self._call, what)
        own = user_span(self._call.user.id, follows=False)
        async for page in pages(self._db, ALERTS_BY_USER, own):
            for alert in page:
                self.plan.own.setdefault(alert.subject, []).append(alert)
        read = 0
        async with aclosing(read_apart(self._call, file, read_batches, hints)) as batches:
            async for batch in batches:
                if (read := read + len(batch)) > ENTRIES_MAX:
                    raise SheetError(f"the file has over {ENTRIES_MAX:,} rows; split it")
                for entry in batch:
                    if isinstance(entry, Ignored):
                        self.summary.ignored_columns = entry.columns
                await self._check([entry for entry in batch if not isinstance(entry, Ignored)])
                yield Progress("reading", read, None)
        self.plan.finish()
        if not read:
            raise SheetError("the file holds no links")
        if not self.summary.preview:
            done, total = 0, len(self.plan.alerts) + len(self.plan.updates) + self.summary.prices
            for messages, size in self._batches():
                await self._call.service.command_sender.submit(messages)
                yield Progress("adding", done := done + size, total)

    async def _check(self, batch: list[Entry]) -> None:
        links = list({entry.link: None for entry in batch if not isinstance(entry, Rejected)})
        urls = dict(zip(links, await judge_links(self._call.service, links), strict=True))
        good = [url for url in urls.values() if isinstance(url, str)]
        subjects = dict(zip(good, await ids_of_links(self._db, good), strict=True))
        products = await self._db.get(PRODUCTS, subjects.values())
        plan, wishes = self.plan, list[Wanted]()
        for entry in batch:
            if isinstance(entry, Rejected):
                plan.reject(entry.where, entry.reason)
            elif not isinstance(url := urls[entry.link], str):
                plan.reject(entry.where, str(url))
            else:
                subject = subjects[url]
                if isinstance(entry, Past) and plan.user.admin and subject not in plan.starts:
                    plan.starts[subject] = await self._start_of(subject, products.get(subject))
                wishes += plan.take(entry, url, subject, products.get(subject))
        stored = await self._db.get(ALERTS, [wanted.id for wanted in wishes])
        for wanted in wishes:
            plan.take_wish(wanted, stored.get(wanted.id))

    async def _start_of(self, subject: str, product: Product | None) -> int:
        own, first = Span.under(subject), await first_segment(self._db, subject)
        starts = [first.first_seen] if first else []
        starts += [w.prices[0].at for w in await self._db.scan(WAITING_IMPORTS, own, limit=1)]
        starts += [product.shown.first_seen] if product and product.shown else []
        return min(starts, default=self.plan.now + 1)

    def _batches(self) -> Iterator[tuple[list[Message], int]]:
        updates = (
            Edit(alert.subject, alert.id, {"imported": terms}, rule)
            for alert, rule, terms in self.plan.updates.values()
        )
        creations = (
            Create(alert.subject, alert, url, place=place)
            for place, (alert, url) in enumerate(self.plan.alerts.values(), 1)
        )
        while batch := list[Message](islice(chain(updates, creations), _BATCH)):
            yield batch, len(batch)
        size = 0
        for subject, (url, by_time) in self.plan.past.items():
            # Added first, or its prices could reach the shard before the product is known.
            batch.append(Add(subject, url, self.plan.now))
            prices = [by_time[at] for at in sorted(by_time)]
            for end in range(len(prices), 0, -_BATCH):
                part = tuple(prices[max(end - _BATCH, 0) : end])
                batch.append(Imported(subject, self._call.user.id, part))
                if (size := size + len(part)) >= _BATCH:
                    yield batch, size
                    batch, size = [], 0
        if batch:
            yield batch, size
