"""What a run found changed since the one before it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from gateway.api.catalogs.editing import open_catalog
from gateway.api.operation import Call, Id, Label, Problem, operation, view_from
from gateway.api.paging import Paging
from lowtide.catalog.changes.comparing import RunSummary
from lowtide.catalog.changes.links import KINDS, Kind, LinkChange
from lowtide.catalog.changes.rules import CatalogRule
from lowtide.catalog.changes.wording import counts_in_words, overview
from lowtide.catalog.model import Catalog
from lowtide.catalog.runs import run_id
from lowtide.times import to_datetime
from storage.ports import Reader
from storage.queries import find
from storage.tables.catalogs import RUNS
from storage.tables.changes import (
    CATALOG_RULES,
    RUN_SUMMARIES,
    latest_summary,
    listed_changes,
    page_of_changes,
)

RunNumber = Annotated[int, Meta(ge=1, le=10**8)]


class ChangesQuery(Paging):
    run: RunNumber | None = None  # by default, the latest that fetched to its end
    kind: Kind | None = None
    shop: Label | None = None
    rule: Id | None = None  # what one of your rules matched, in place of the changes


class ChangeView(Struct):
    kind: Kind
    item_id: str
    sku: str
    name: str
    brand: str | None
    category: str | None
    shop: str
    url: str
    old_cents: int | None  # for `undercut` and `under_map`, the price that it is under
    new_cents: int | None
    percent: float | None
    currency: str | None
    observed_at: datetime
    source: str


class ChangePage(Struct, kw_only=True):
    overview: str
    run: int | None = None
    previous_run: int | None = None
    compared_at: datetime | None = None
    counts: dict[Kind, int]  # at all shops
    not_compared: dict[str, str]  # shops, with the reason
    changes: list[ChangeView]
    next: str | None = None


@operation("GET", "/catalogs/{id}/changes")
async def list_changes(call: Call, id: str, query: ChangesQuery) -> ChangePage:
    """Cuts, rises, sell-outs, returns, and new and delisted links; the largest of a kind first."""
    catalog, db = await open_catalog(call, id), call.service.db
    rule = await own_rule(call, query.rule) if query.rule else None
    if query.shop and query.shop not in catalog.shops(past=True):
        raise Problem(422, f"`shop`: the catalog has no links at {query.shop}")
    summary = await summary_of(db, id, query.run)
    if summary is None:
        text = "Changes are found by runs, and none has finished yet."
        return ChangePage(overview=text, counts={}, not_compared={}, changes=[])
    listed = listed_changes(summary, query.rule, query.shop, query.kind)
    found, cursor = await page_of_changes(db, *listed, query.cursor, query.limit)
    tally, text = summary.tally(query.rule), overview(summary)
    if rule is not None:
        text = f"{rule.terms.wording}: {counts_in_words(tally) or 'no new match'}."
    return ChangePage(
        overview=text,
        run=summary.run,
        previous_run=summary.previous,
        compared_at=to_datetime(summary.at),
        counts={kind: tally.counts[kind] for kind in KINDS if tally.counts.get(kind)},
        not_compared=await _not_compared(db, catalog, summary),
        changes=list(map(change_view, found)),
        next=cursor,
    )


async def summary_of(db: Reader, catalog: str, run: int | None) -> RunSummary | None:
    if run is None:
        return await latest_summary(db, catalog)
    summary = await find(db, RUN_SUMMARIES, run_id(catalog, run))
    if summary is None or not summary.done:
        raise Problem(404, f"the catalog has no run {run} whose prices were compared")
    return summary


async def own_rule(call: Call, id: str) -> CatalogRule:
    rule = await find(call.service.db, CATALOG_RULES, id)
    if rule is None or rule.user != call.user.id:
        raise Problem(404, f"you have no rule {id}")
    return rule


def change_view(change: LinkChange) -> ChangeView:
    return view_from(ChangeView, change, item_id=change.item, observed_at=to_datetime(change.at))


async def _not_compared(db: Reader, catalog: Catalog, summary: RunSummary) -> dict[str, str]:
    run = await find(db, RUNS, run_id(catalog.id, summary.run))
    if run is None:
        return {}
    left_out = {
        shop: "the run left it out"
        for shop in catalog.shops(past=False)
        if run.scope and shop not in run.scope
    }
    return left_out | {
        name: f"it was quarantined, since {shop.reason}"
        for name, shop in run.shops.items()
        if shop.reason and name in catalog.listings
    }
