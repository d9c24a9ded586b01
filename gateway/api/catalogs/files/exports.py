"""Streams a catalog's tables, a page of records at a time."""

import asyncio
import datetime as dt
from collections.abc import AsyncIterator
from importlib.util import find_spec
from typing import Annotated, Literal

from aiohttp import web
from msgspec import Meta

from gateway.api.catalogs.changes.changes import RunNumber, own_rule, summary_of
from gateway.api.catalogs.editing import open_catalog
from gateway.api.catalogs.items import moment
from gateway.api.operation import Call, Id, Input, Problem, operation
from lowtide.catalog.changes.comparing import RunSummary
from lowtide.catalog.files import rows
from lowtide.catalog.files.changes import CHANGES, change_row
from lowtide.catalog.files.formats import WRITERS
from lowtide.catalog.files.suggestions import SUGGESTIONS, suggestion_row
from lowtide.catalog.model import Catalog, items_prefix
from lowtide.catalog.runs import Run, run_id
from storage.ports import Reader, Span
from storage.queries import find, pages
from storage.tables.catalogs import (
    CATALOG_STATES,
    ITEMS,
    OBSERVED_BY_NUMBER,
    RUNS,
    PricedItems,
    items_with_prices,
    observed_span,
    without_misread,
)
from storage.tables.changes import listed_changes

_ROWS_PER_PAGE = 2000
_GOES_WITH = {
    "since": ("observations",),
    "date": ("listings", "matrix", "suggestions"),
    "run": ("changes",),
    "rule": ("changes",),
}


class ExportQuery(Input):
    table: Literal["listings", "matrix", "changes", "suggestions", "observations"] = "listings"
    format: Literal["csv", "jsonl", "parquet"] = "csv"
    since: Annotated[int, Meta(ge=0, le=2**62)] | None = None  # an earlier export's cursor
    date: dt.date | None = None
    run: RunNumber | None = None  # whose changes; by default, the latest's
    rule: Id | None = None  # what one of your rules matched in it, in place of its changes


@operation("GET", "/catalogs/{id}/export", gives="text/csv")
async def export_catalog(call: Call, id: str, query: ExportQuery) -> web.StreamResponse:
    """A table as a file. For observations, the header `Lowtide-Cursor` is the next `since`."""
    catalog, db = await open_catalog(call, id), call.service.db
    if query.format == "parquet" and not find_spec("pyarrow"):
        raise Problem(422, "Parquet needs `pip install 'lowtide[parquet]'` on the server")
    for name, tables in _GOES_WITH.items():
        if getattr(query, name) is not None and query.table not in tables:
            raise Problem(422, f"`{name}` goes only with {', '.join(tables)}")
    headers = {"Content-Disposition": f'attachment; filename="{query.table}.{query.format}"'}
    if query.table == "observations":
        state = await find(db, CATALOG_STATES, id)
        since, until = query.since or 0, state.settled if state else 0
        headers |= {"Lowtide-Cursor": str(until), "Lowtide-Rows": str(max(until - since, 0))}
        columns, found = rows.OBSERVATIONS, _observations(db, id, since, until)
    elif query.table == "changes":
        rule = (await own_rule(call, query.rule)).id if query.rule else None
        summary = await summary_of(db, id, query.run)
        headers |= {"Lowtide-Rows": str(summary.tally(rule).total if summary else 0)}
        columns, found = CHANGES, _changes(db, summary, rule)
    elif query.table == "suggestions":
        headers |= {} if query.date else {"Lowtide-Rows": str(catalog.items)}
        now = moment(call, catalog, query.date)
        columns, found = SUGGESTIONS, _suggestions(db, catalog, query.date, now)
    else:
        shops = catalog.shops(past=bool(query.date)) if query.table == "matrix" else None
        columns = rows.LISTINGS if shops is None else rows.matrix_columns(shops)
        found = _prices(db, catalog, query.date, moment(call, catalog, query.date), shops)
        count = sum(catalog.listings.values()) if shops is None else catalog.items
        headers |= {} if query.date else {"Lowtide-Rows": str(count)}

    writer = await asyncio.to_thread(WRITERS[query.format], columns)  # Parquet is slow to load
    response = web.StreamResponse(headers=headers | {"Content-Type": writer.content_type})
    await response.prepare(call.request)
    async for page in found:
        await response.write(writer.write(page))
        await asyncio.sleep(0)  # neither SQLite nor a fast client would let others have a turn
    await response.write(writer.close())
    return response


async def _prices(
    db: Reader, catalog: Catalog, day: dt.date | None, now: int, shops: list[str] | None
) -> AsyncIterator[list[rows.Row]]:
    async for found in _priced_items(db, catalog, day):
        if shops is None:
            yield [row for each in found for row in rows.listing_rows(catalog, *each, now)]
        else:
            yield [rows.matrix_row(catalog, *each, now, shops) for each in found]


async def _changes(
    db: Reader, summary: RunSummary | None, rule: str | None
) -> AsyncIterator[list[rows.Row]]:
    if summary is not None:
        async for page in pages(db, *listed_changes(summary, rule), size=_ROWS_PER_PAGE):
            yield list(map(change_row, page))


async def _suggestions(
    db: Reader, catalog: Catalog, day: dt.date | None, now: int
) -> AsyncIterator[list[rows.Row]]:
    async for found in _priced_items(db, catalog, day):
        yield [suggestion_row(catalog, *each, now) for each in found]


async def _priced_items(
    db: Reader, catalog: Catalog, day: dt.date | None
) -> AsyncIterator[PricedItems]:
    size = catalog.items_holding(_ROWS_PER_PAGE)
    async for items in pages(db, ITEMS, Span.prefix(items_prefix(catalog.id)), size=size):
        yield await items_with_prices(db, catalog, items, day)


async def _observations(
    db: Reader, catalog: str, since: int, until: int
) -> AsyncIterator[list[rows.Row]]:
    span = observed_span(catalog, since, until)
    async for page in pages(db, OBSERVED_BY_NUMBER, span, size=_ROWS_PER_PAGE):
        found = await db.get(RUNS, {run_id(catalog, each.run) for each in page if each.run})
        runs: dict[int | None, Run] = {run.number: run for run in found.values()}
        true = await without_misread(db, catalog, page)
        yield [rows.observation_row(each, runs.get(each.run)) for each in true]
