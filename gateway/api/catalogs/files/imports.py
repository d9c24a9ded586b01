"""Importing a catalog file, a batch of rows to a commit."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing
from functools import partial
from typing import IO, Annotated, Literal

from aiohttp import web
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from actors.core.shops import read_overridden
from gateway.api.catalogs.editing import Edition, open_catalog
from gateway.api.links import canonical, checked_host
from gateway.api.operation import Call, Input, Label, Problem, operation, refusing
from gateway.api.streams import json_lines
from gateway.api.uploads import read_apart, uploaded
from lowtide.catalog.editing import Flaw, by_sku, only_kept
from lowtide.catalog.files.importing import CatalogFile, Entry, merged
from lowtide.catalog.model import Catalog, Item, item_id, items_prefix
from lowtide.errors import UserError
from lowtide.importing.sheets import FILE_BYTES_MAX
from lowtide.reading.currencies import Market
from lowtide.settings import Settings, Shop
from storage.ports import Conflict, Span, Unavailable
from storage.queries import pages
from storage.tables.catalogs import ITEMS

_LISTINGS_PER_COMMIT = 1000
_PROBLEMS_NAMED = 1000
_SKUS_NAMED = 10
_ORIGINS_KEPT = 1000
_ORIGIN = re.compile(r"[^/]*(?://[^/?#]*)?")

_Batch = tuple[list[Entry], list[str]]  # with the columns that no row has used so far


class CatalogImport(Input):
    encoding: Label = "utf-8"
    decimal: Literal[".", ","] | None = None
    trust_links: bool = False  # the file's links count as confirmed by a person
    replace: bool = False  # remove the items and links that the file does not have
    # If it lacks more items and links than this, none is removed, and `not_removed` counts them.
    remove_at_most: Annotated[int, Meta(ge=0)] | None = None


class Lacking(Struct):
    """What the catalog has and the file does not."""

    items: int = 0
    links: int = 0  # of the items that stay
    skus: list[str] = field(default_factory=list)  # of the first few items


class Summary(Struct):
    rows: int = 0
    added: int = 0
    changed: int = 0
    removed: int = 0
    not_removed: Lacking | None = None
    items: int = 0  # now in the catalog
    listings: int = 0
    edition: int = 0
    ignored_columns: list[str] = field(default_factory=list)
    problem_count: int = 0
    problems: list[Flaw] = field(default_factory=list)


@operation(
    "POST", "/catalogs/{id}/imports", takes="application/octet-stream", gives="application/x-ndjson"
)
async def import_catalog(call: Call, id: str, query: CatalogImport) -> web.StreamResponse:
    """The body is a CSV or XLSX file of items and their links.

    The answer is JSON Lines: any number of `progress` lines, then one `summary` or `problem`.
    """
    catalog = await open_catalog(call, id, "editor")
    async with uploaded(call.request, FILE_BYTES_MAX) as file:
        job = _Import(call, catalog, query)
        async with aclosing(await job.open(file)) as batches:
            with refusing():
                await anext(batches)  # the header is read, while a status can still refuse it
            return await json_lines(call.request, job.lines(batches))


class _Import:
    def __init__(self, call: Call, catalog: Catalog, options: CatalogImport) -> None:
        self._call, self._options = call, options
        self._edition = Edition(call, catalog, bulk=True)
        self._kept = call.service.clock.now() if options.replace else 0
        self._summary = Summary()

    async def open(self, file: IO[bytes]) -> AsyncGenerator[_Batch, None]:
        service, options = self._call.service, self._options
        shops = await read_overridden(service.db, service.settings)
        market = Market(currency=self._edition.catalog.currency, decimal_mark=options.decimal)
        locate = partial(_locate, service.settings, shops, {})
        return read_apart(self._call, file, _batches, market, locate, options.encoding)

    async def lines(self, batches: AsyncIterator[_Batch]) -> AsyncIterator[object]:
        summary = self._summary
        try:
            async for batch, summary.ignored_columns in batches:
                await self._store(batch)
                yield {"progress": {"rows": summary.rows, "line": batch[-1].line}}
            if self._kept and (summary.problem_count or not summary.rows):
                summary.problems.append(Flaw(0, "nothing was removed, since the file has faults"))
                summary.problem_count += 1
            elif self._kept:
                async for _ in self._remove_the_rest():
                    yield {"progress": {"rows": summary.rows, "line": None}}
        except (UserError, Problem, Conflict, Unavailable) as error:
            taken = f"The first {summary.rows:,} rows were imported" if summary.rows else ""
            yield {"problem": f"{error}. {taken or 'Nothing was imported'}."}
            return
        catalog = self._edition.catalog
        totals = {"items": catalog.items, "listings": sum(catalog.listings.values())}
        yield {
            "summary": replace(summary, **self._edition.counts, **totals, edition=catalog.edition)
        }

    async def _store(self, batch: list[Entry]) -> None:
        rows, flaws = by_sku(batch)
        ids = {item_id(self._edition.catalog.id, sku): sku for sku in rows}
        too_many: dict[str, Flaw] = {}

        def edit(stored: dict[str, Item]) -> Iterator[Item]:
            for id, sku in ids.items():
                first, fields, links = rows[sku]
                if self._options.trust_links:
                    by = self._call.user.name
                    links = [replace(link, decision="confirmed", decided_by=by) for link in links]
                try:
                    yield merged(stored.get(id) or Item(id, sku), fields, links, self._kept)
                except ValueError as error:
                    too_many[id] = Flaw(first.line, str(error))

        await self._edition.change(ids, edit)
        flaws = sorted([*flaws, *too_many.values()], key=lambda flaw: flaw.line)
        self._summary.rows += len(batch)
        self._summary.problem_count += len(flaws)
        self._summary.problems += flaws[: _PROBLEMS_NAMED - len(self._summary.problems)]

    async def _remove_the_rest(self) -> AsyncIterator[None]:
        span = Span.prefix(items_prefix(self._edition.catalog.id))
        if (allowed := self._options.remove_at_most) is not None:
            lacking = Lacking()
            async for page in pages(self._call.service.db, ITEMS, span, size=500):
                self._count_lacking(page, lacking)
                await asyncio.sleep(0)
                yield
            if lacking.items + lacking.links > allowed:
                self._summary.not_removed = lacking
                return
        while ids := await self._call.service.db.entries(ITEMS, span, limit=500):
            await self._edition.change(ids, partial(only_kept, self._kept))
            span = span.after(ids[-1])
            await asyncio.sleep(0)
            yield

    def _count_lacking(self, page: list[Item], lacking: Lacking) -> None:
        stored = {item.id: item for item in page if not item.removed}
        for left in only_kept(self._kept, stored):
            if left.removed:
                lacking.items += 1
                lacking.skus = [*lacking.skus, left.sku][:_SKUS_NAMED]
            else:
                lacking.links += len(stored[left.id].links) - len(left.links)


def _batches(
    file: IO[bytes], market: Market, locate: Callable[[str], tuple[str, str]], encoding: str
) -> Iterator[_Batch]:
    entries, batch, size = CatalogFile(file, market, locate, encoding), list[Entry](), 0
    yield [], []
    for entry in entries:
        # Rows of one SKU are checked against each other, so they stay in one batch.
        goes_on = batch and entry.sku == batch[-1].sku
        if size >= _LISTINGS_PER_COMMIT * (2 if goes_on else 1):
            yield batch, entries.ignored_columns
            batch, size = [], 0
        batch.append(entry)
        size += len(entry.links) or 1
    if batch:
        yield batch, entries.ignored_columns


def _locate(
    settings: Settings, controlled: dict[str, Shop], known: dict[str, Shop], link: str
) -> tuple[str, str]:
    origin = link[: found.end()] if (found := _ORIGIN.match(link)) else link
    if (shop := known.get(origin)) is None:
        try:
            shop = settings.shop_at(checked_host(link, "link", settings.network.allow_private))
        except Problem as problem:
            raise ValueError(problem.detail.removeprefix("`link`: ")) from None
        shop = controlled.get(shop.name, shop)
        if len(known) < _ORIGINS_KEPT:
            known[origin] = shop
    if isinstance(url := canonical(settings, shop, link), ValueError):
        raise url
    return url, shop.name
