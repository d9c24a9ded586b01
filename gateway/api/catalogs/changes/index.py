"""The price index of a catalog, and of each shop, brand or category in it."""

import asyncio
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gateway.api.catalogs.editing import open_catalog
from gateway.api.operation import Call, Input, Label, operation
from gateway.api.paging import Cursor
from lowtide.catalog.changes import index
from lowtide.catalog.changes.index import Group, IndexLevel
from lowtide.catalog.model import sku_order
from lowtide.times import to_datetime
from storage.ports import Reader
from storage.queries import find
from storage.tables.changes import (
    INDEX_LEVELS,
    INDEX_POINTS,
    latest_summary,
    level_key,
    levels_span,
    points_span,
)


class IndexQuery(Input):
    by: Literal["shop", "brand", "category"] = "shop"
    name: Label = ""  # only groups whose names start so
    runs: Annotated[int, Meta(ge=1, le=1000)] = 30  # how many of the latest to give
    limit: Annotated[int, Meta(ge=1, le=100)] = 100
    cursor: Cursor | None = None


class IndexPointView(Struct):
    run: int
    at: datetime
    index: float  # 100 at the group's first run
    change_percent: float | None  # in this run
    links: int  # that had a price before this run and after it


class IndexSeries(Struct):
    name: str
    points: list[IndexPointView]  # oldest first


class IndexPage(Struct):
    catalog: IndexSeries | None  # null until a run has found a price
    groups: list[IndexSeries]
    next: str | None


@operation("GET", "/catalogs/{id}/index")
async def get_price_index(call: Call, id: str, query: IndexQuery) -> IndexPage:
    """How rivals' prices have moved from run to run, by the name of each group."""
    catalog, db = await open_catalog(call, id), call.service.db
    summary = await latest_summary(db, id)
    whole = await find(db, INDEX_LEVELS, level_key(id, Group("catalog", "")))
    if summary is None or whole is None:
        return IndexPage(None, [], None)
    span = levels_span(id, query.by, sku_order(query.name, padded=False), query.cursor)
    levels = await db.scan(INDEX_LEVELS, span, limit=query.limit + 1)
    shown, groups = levels[: query.limit], []
    for level in shown:
        if points := await _points(db, level, summary.run, query.runs):
            groups.append(IndexSeries(level.group.name, points))
    points = await _points(db, whole, summary.run, query.runs)
    cursor = shown[-1].group.id if len(levels) > len(shown) else None
    return IndexPage(IndexSeries(catalog.name, points) if points else None, groups, cursor)


async def _points(db: Reader, level: IndexLevel, last_run: int, runs: int) -> list[IndexPointView]:
    """A run that is still being summed is left out."""
    await asyncio.sleep(0)  # SQLite would not let other requests have a turn
    latest = await db.scan(INDEX_POINTS, points_span(level), reverse=True, limit=runs + 1)
    return [
        IndexPointView(p.run, to_datetime(p.at), value, index.percent_change(p), p.links)
        for p, value in index.values(level, latest)
        if p.run <= last_run
    ][-runs:]
