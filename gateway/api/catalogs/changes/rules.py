"""A user's rules for a whole catalog. Each member has their own, and sees no one else's."""

import asyncio
import secrets
from datetime import datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

from actors.shard.catalogs.messages import Tend
from gateway.api.catalogs.changes.changes import own_rule
from gateway.api.catalogs.editing import open_catalog, save
from gateway.api.operation import Call, Input, Label, Problem, operation, refusing, view_from
from lowtide.alerts.rules import Direction
from lowtide.catalog.changes.rules import RULES_MAX, CatalogRule, RuleName, Terms
from lowtide.catalog.changes.wording import rule_trouble
from lowtide.catalog.model import Catalog, items_prefix
from lowtide.times import to_datetime
from storage.ports import Commit, Reader, Span
from storage.queries import pages
from storage.tables.catalogs import ITEMS, RUNS
from storage.tables.changes import CATALOG_RULES, latest_summary, read_rules

_RULES_A_USER_MAX = 25
_LISTINGS_SEARCHED_MAX = 50_000  # in a larger catalog, a run finds out what a rule covers


class NewCatalogRule(Input):
    """`undercut` and `move` take a least `percent`, and `move` a `direction`."""

    rule: RuleName
    percent: Annotated[float, Meta(ge=0, le=10_000)] | None = None
    direction: Direction | None = None
    brand: Label | None = None
    category: Label | None = None


class CatalogRuleView(Struct, kw_only=True):
    rule_id: str
    rule: RuleName
    percent: float
    direction: Direction
    brand: str | None
    category: str | None
    wording: str
    created_at: datetime
    problem: str | None  # why it cannot fire, or may miss something
    last_run: int | None = None  # that judged it
    matches: int = 0  # that were new in that run
    standing: int = 0  # that an earlier run told of


class CatalogRulePage(Struct):
    rules: list[CatalogRuleView]
    next: None = None


@operation("POST", "/catalogs/{id}/rules", 201)
async def create_catalog_rule(call: Call, id: str, body: NewCatalogRule) -> CatalogRuleView:
    """Hear after each run of what newly matches, in all items or those of a brand or category.

    Asking for a rule that you already have gives that one.
    """
    catalog, service, user = await open_catalog(call, id), call.service, call.user.id
    scope = ((text or "").strip() or None for text in (body.brand, body.category))
    percent = Decimal(repr(round(body.percent or 0, 4)))
    with refusing():
        terms = Terms(body.rule, percent, body.direction or "any", *scope)
    rules = await read_rules(service.db, id)
    own = [rule for rule in rules if rule.user == user]
    rule = next((r for r in own if r.terms.wording.casefold() == terms.wording.casefold()), None)
    if rule is None:
        if len(own) >= _RULES_A_USER_MAX or len(rules) >= RULES_MAX:
            most = f"{RULES_MAX} rules at most, and {_RULES_A_USER_MAX} of one user's"
            raise Problem(403, f"a catalog can have {most}; delete one first")
        rule = CatalogRule(f"{id}-{secrets.token_hex(4)}", user, service.clock.now(), terms)
        await save(service, Commit().put(CATALOG_RULES, rule), catalog, Tend(id))
    return (await _views(service.db, catalog, [rule]))[0]


@operation("GET", "/catalogs/{id}/rules")
async def list_catalog_rules(call: Call, id: str) -> CatalogRulePage:
    """Your rules for this catalog, oldest first."""
    catalog, db = await open_catalog(call, id), call.service.db
    return CatalogRulePage(await _views(db, catalog, await read_rules(db, id, call.user.id)))


@operation("DELETE", "/rules/{id}", 204)
async def delete_catalog_rule(call: Call, id: str) -> None:
    """Delete one of your rules for a catalog."""
    await own_rule(call, id)
    await call.service.db.commit(Commit().delete(CATALOG_RULES, id))


async def _views(db: Reader, catalog: Catalog, rules: list[CatalogRule]) -> list[CatalogRuleView]:
    summary, lacks = await latest_summary(db, catalog.id), await _lacks(db, catalog, rules)
    of_runs, views = await _trouble_with_runs(db, catalog), []
    for rule in rules:
        view = view_from(
            CatalogRuleView,
            rule.terms,
            rule_id=rule.id,
            percent=float(rule.terms.percent),
            created_at=to_datetime(rule.created_at),
            problem=lacks.get(rule.id),
        )
        if summary is not None and (tally := summary.rules.get(rule.id)):
            view.last_run, view.matches, view.standing = summary.run, tally.total, tally.standing
            view.problem = view.problem or rule_trouble(summary.run, tally)
        view.problem = view.problem or of_runs
        views.append(view)
    return views


async def _lacks(db: Reader, catalog: Catalog, rules: list[CatalogRule]) -> dict[str, str]:
    """The rules that no item could fire, with the reason. The first page usually settles it."""
    if max(catalog.items, catalog.fetched.total()) > _LISTINGS_SEARCHED_MAX:
        return {}
    lacks = {rule.id: f"there is no item in {rule.terms.scope}" for rule in rules}
    span = Span.prefix(items_prefix(catalog.id))
    async for items in pages(db, ITEMS, span, size=catalog.items_holding(1000)):
        for rule in [rule for rule in rules if rule.id in lacks]:
            covered = [item for item in items if not item.removed and rule.terms.covers(item)]
            if any(map(rule.terms.could_judge, covered)):
                del lacks[rule.id]
            elif covered:
                lacks[rule.id] = rule.terms.lack
        if not lacks:
            break
        await asyncio.sleep(0)  # SQLite would not let other requests have a turn
    return lacks


async def _trouble_with_runs(db: Reader, catalog: Catalog) -> str | None:
    latest = await db.scan(RUNS, Span.prefix(catalog.id), reverse=True, limit=20)
    if run := next((run for run in latest if run.stage == "over"), None):
        if run.problem:
            return f"run {run.number} gave it no prices, because {run.problem}"
        if held := [name for name, shop in run.shops.items() if shop.reason]:
            return f"it did not see {', '.join(held)}, which run {run.number} quarantined"
    if catalog.schedule is None:
        return "the catalog has no schedule, so it fires only when someone starts a run"
    if unseen := sorted(catalog.listings.keys() - (catalog.schedule.shops or catalog.listings)):
        return f"scheduled runs leave out {', '.join(unseen)}"
    return None
