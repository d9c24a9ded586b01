"""Tells a catalog's members how a run ended, through their inboxes and channels."""

from actors.core.notices import tell
from actors.core.turn import Turn
from actors.shard.catalogs.change_reports import what_moved
from lowtide.alerts.notification import Statement
from lowtide.catalog.changes.comparing import Tally
from lowtide.catalog.changes.wording import counts_in_words, item_label
from lowtide.catalog.model import Catalog, Item
from lowtide.catalog.prices.item_prices import ItemPrices, compare, priced, ranked
from lowtide.catalog.runs import Run, run_id
from lowtide.money import format_money
from lowtide.times import in_words
from storage.ports import Span
from storage.tables.catalogs import ITEM_PRICES, ITEMS_BY_PRIORITY
from storage.tables.changes import RUN_SUMMARIES
from storage.tables.server import home_url

_SHOPS_NAMED = 30
_ITEMS_SHOWN = 25
_PRICES_SHOWN = 5


async def report(turn: Turn, catalog: Catalog, run: Run) -> None:
    id, shops = run_id(catalog.id, run.number), run.shops.values()
    observed, expected = sum(s.observed for s in shops), sum(s.offers for s in shops)
    quarantined = [name for name, shop in run.shops.items() if shop.verdict == "quarantined"]
    matrix = f"/catalogs/{catalog.id}/export?table=matrix"
    changes = f"/catalogs/{catalog.id}/export?table=changes&run={run.number}"
    summary = await turn.get(RUN_SUMMARIES, id)
    moved = summary.changes if summary else Tally()
    if run.problem:
        title = f"{catalog.name}: run {run.number} gave no matrix"
        lines = [f"There is no new matrix, because {run.problem}. The last good prices stand."]
    else:
        title = f"{catalog.name}: the matrix of run {run.number} is ready"
        if moved.total:
            title = f"{catalog.name}: {counts_in_words(moved)} in run {run.number}"
        lines = [*await what_moved(turn, summary), ""] if summary else []
        lines.append(f"{observed:,} of {expected:,} listings were observed.")
    worst = sorted(run.shops.items(), key=lambda s: (not s[1].reason, s[1].observed - s[1].offers))
    for name, shop in worst[:_SHOPS_NAMED]:
        note = f", quarantined: {shop.reason}" if shop.reason else ""
        lines.append(f"{name}: {shop.observed:,} of {shop.offers:,}{note}")
    if home := await home_url(turn.db) or "":
        lines.append(f"{home}/app/catalogs/{catalog.id}{'/changes' if moved.total else ''}")
    if not run.problem:  # last, since a chat cuts a long message short
        lines += ["", *await _matrix(turn, catalog, run)]
        lines += [f"The whole matrix as CSV: {home}{matrix}"] if home else []
    facts: dict[str, str | int | None] = {
        "event": "run.missed" if run.problem else "run.accepted",
        "catalog_id": catalog.id,
        "run_id": id,
        "observed": observed,
        "expected": expected,
        "quarantined_shops": " ".join(quarantined),
        "problem": run.problem,
        "matrix_url": None if run.problem else f"{home}{matrix}",
        "changes": moved.total,
        "changes_url": None if run.problem else f"{home}{changes}",
        "coverage_url": f"{home}/runs/{id}",
    }
    statement = Statement(catalog.id, title, "\n".join(lines), turn.now, facts)
    for user in (catalog.owner, *catalog.members):
        await tell(turn, user, id, statement)


async def _matrix(turn: Turn, catalog: Catalog, run: Run) -> list[str]:
    own = Span.under(catalog.id)
    items = await turn.db.scan(ITEMS_BY_PRIORITY, own, limit=_ITEMS_SHOWN)
    await turn.load(ITEM_PRICES, (item.id for item in items))
    rows = [
        _row(catalog, run, item, await turn.get(ITEM_PRICES, item.id), turn.now) for item in items
    ]
    if catalog.items > len(rows):
        rows.append(f"These are the {len(rows)} most important of {catalog.items:,} items.")
    return rows


def _row(catalog: Catalog, run: Run, item: Item, prices: ItemPrices | None, now: int) -> str:
    """Each shop's ranked price, cheapest first."""
    shops: dict[str, str] = {}
    for price in ranked(compare(catalog, item, prices, now)):
        text = f"{price.link.shop} {format_money(price.total or 0, catalog.currency)}"
        if price.rate:
            text += f" (converted from {price.rate.currency})"
        if (offer := price.listing.offer) and offer.at < (run.started_at or 0):
            text += f" ({in_words(now - offer.at)} old)"
        shops.setdefault(price.link.shop, text)
    cells = list(shops.values())[:_PRICES_SHOWN] or ["no price qualifies"]
    if len(shops) > _PRICES_SHOWN:
        cells.append(f"and {len(shops) - _PRICES_SHOWN} more")
    item = priced(catalog, item, prices)
    own = f" (yours {format_money(item.own_cents, catalog.currency)})" if item.own_cents else ""
    return f"{item_label(item.sku, item.name)}{own}: {', '.join(cells)}"
