"""What moved between a catalog's runs. Gateways write its rules, and its shard writes the rest."""

from typing import Any

from msgspec import Struct, field

from lowtide.catalog.changes.comparing import RunSummary
from lowtide.catalog.changes.index import Group, Grouping, IndexLevel, IndexPoint
from lowtide.catalog.changes.links import KINDS, Baseline, Kind, LinkChange
from lowtide.catalog.changes.rules import RULES_MAX, CatalogRule
from lowtide.catalog.model import catalog_of, items_prefix
from lowtide.catalog.runs import run_id
from lowtide.ids import digest
from storage.ports import Order, Reader, Span, Table, entry_of, sortable


class Baselines(Struct, frozen=True):
    item: str
    links: dict[str, Baseline] = field(default_factory=dict)


def _list_of(catalog: str, run: int, rule: str | None) -> str:
    return f"{run_id(catalog, run)}|{digest(rule, 6) if rule else 'all'}"


def _place(change: LinkChange) -> str:
    """By kind, and then the largest first."""
    old, new = change.old_cents, change.new_cents
    size = min(abs(new - old) * 10**6 // old, 2**62) if old and new else 0
    return f"{KINDS.index(change.kind)}|{sortable(-size)}|{change.item}|{digest(change.url, 6)}"


def _key(change: LinkChange, shop: str = "") -> str:
    return f"{_list_of(catalog_of(change.item), change.run, change.rule)}|{shop}{_place(change)}"


def level_key(catalog: str, group: Group) -> str:
    return f"{catalog}|{group.by}|{group.id}"


def point_key(catalog: str, group: Group, run: int) -> str:
    return f"{level_key(catalog, group)}|{run:08d}"


CATALOG_RULES = Table("catalog_rules", CatalogRule, lambda r: r.id)
BASELINES = Table("baselines", Baselines, lambda b: b.item)
RUN_SUMMARIES = Table("run_summaries", RunSummary, lambda s: run_id(s.catalog, s.run))
LINK_CHANGES = Table("link_changes", LinkChange, _key)
CHANGES_BY_SHOP = LINK_CHANGES.index("shop", lambda c: _key(c, f"{digest(c.shop, 6)}|"))
CHANGES_BY_ITEM = LINK_CHANGES.index(
    "item", lambda c: f"{c.item}|{sortable(c.at)}|{digest(_key(c))}"
)
INDEX_LEVELS = Table("index_levels", IndexLevel, lambda x: level_key(x.catalog, x.group))
INDEX_POINTS = Table("index_points", IndexPoint, lambda p: point_key(p.catalog, p.group, p.run))


def change_spans(catalog: str) -> dict[Table[Any], Span]:
    own: list[Table[Any]] = [CATALOG_RULES, RUN_SUMMARIES, LINK_CHANGES, INDEX_LEVELS, INDEX_POINTS]
    spans = dict.fromkeys(own, Span.prefix(catalog))
    return spans | {BASELINES: Span.prefix(items_prefix(catalog))}


async def read_rules(db: Reader, catalog: str, user: str | None = None) -> list[CatalogRule]:
    """Oldest first."""
    rules = await db.scan(CATALOG_RULES, Span.prefix(catalog), limit=RULES_MAX)
    return sorted((r for r in rules if user in (None, r.user)), key=lambda r: r.created_at)


async def latest_summary(db: Reader, catalog: str) -> RunSummary | None:
    """Runs never overlap, so only the last may be unfinished."""
    found = await db.scan(RUN_SUMMARIES, Span.prefix(catalog), reverse=True, limit=2)
    return next((summary for summary in found if summary.done), None)


def listed_changes(
    summary: RunSummary, rule: str | None = None, shop: str | None = None, kind: Kind | None = None
) -> tuple[Order[LinkChange], Span]:
    """A run's changes, or one rule's matches in it."""
    parts = [_list_of(summary.catalog, summary.run, rule)]
    parts += [digest(shop, 6)] if shop else []
    parts += [str(KINDS.index(kind))] if kind else []
    return CHANGES_BY_SHOP if shop else LINK_CHANGES, Span.under(*parts)


async def page_of_changes(
    db: Reader, order: Order[LinkChange], span: Span, cursor: str | None, limit: int
) -> tuple[list[LinkChange], str | None]:
    """With a cursor for the next page that is safe in a URL."""
    rest = span.after(cursor and span.start + cursor.replace(".", "|"))
    found = await db.scan(order, rest, limit=limit + 1)
    if len(found) <= limit:
        return found, None
    last = entry_of(order, found[-2]) or ""
    return found[:-1], last.removeprefix(span.start).replace("|", ".")


def changes_between(item: str, since: int, until: int) -> Span:
    """In `CHANGES_BY_ITEM`."""
    return Span(f"{item}|{sortable(since)}", f"{item}|{sortable(until)}")


def levels_span(catalog: str, by: Grouping, start: str, after: str | None) -> Span:
    """The groups whose ids begin with `start`, and follow the id `after`."""
    return Span.prefix(f"{catalog}|{by}|{start}").after(after and f"{catalog}|{by}|{after}")


def points_span(level: IndexLevel) -> Span:
    return Span.under(level_key(level.catalog, level.group))
