"""What moved, for a run's message; and one message a run to each user whose rules matched."""

from actors.core.notices import tell
from actors.core.turn import Turn
from lowtide.alerts.notification import Statement
from lowtide.catalog.changes.comparing import RunSummary
from lowtide.catalog.changes.links import KINDS
from lowtide.catalog.changes.rules import CatalogRule
from lowtide.catalog.changes.wording import change_line, counts_in_words, overview, rule_trouble
from lowtide.catalog.model import Catalog
from lowtide.catalog.runs import run_id
from storage.tables.changes import RUN_SUMMARIES, listed_changes, read_rules
from storage.tables.server import home_url

_SHOWN_OF_A_KIND = 3
_SHOWN_OF_A_MATCH = 10


async def what_moved(turn: Turn, summary: RunSummary) -> list[str]:
    return [overview(summary), *await _largest(turn, summary, None, _SHOWN_OF_A_KIND)]


async def tell_of_rules(turn: Turn, catalog: Catalog, summary: RunSummary) -> None:
    by_user: dict[str, list[CatalogRule]] = {}
    for rule in await read_rules(turn.db, catalog.id):
        if rule.id in summary.rules:
            by_user.setdefault(rule.user, []).append(rule)
    for user, rules in by_user.items():
        if lines := [line for rule in rules for line in await _news_of(turn, summary, rule)]:
            matches = sum(summary.rules[rule.id].total for rule in rules)
            statement = await _statement(turn, catalog, summary, matches, lines)
            await tell(turn, user, f"{run_id(catalog.id, summary.run)} rules", statement)


async def _news_of(turn: Turn, summary: RunSummary, rule: CatalogRule) -> list[str]:
    """That it cannot fire is told once, and again only after it could."""
    tally, lines = summary.rules[rule.id], []
    if tally.total:
        standing = f" ({tally.standing:,} told before still match)" if tally.standing else ""
        lines.append(f"{rule.terms.wording}: {counts_in_words(tally)}{standing}")
        lines += await _largest(turn, summary, rule.id, _SHOWN_OF_A_MATCH)
    if trouble := rule_trouble(summary.run, tally):
        last = await turn.get(RUN_SUMMARIES, run_id(summary.catalog, summary.previous or 0))
        before = last.rules.get(rule.id) if last else None
        if before is None or not rule_trouble(summary.run, before):
            lines.append(f"{rule.terms.wording}: {trouble}.")
    return [*lines, ""] if lines else []


async def _statement(
    turn: Turn, catalog: Catalog, summary: RunSummary, matches: int, lines: list[str]
) -> Statement:
    home = await home_url(turn.db)
    url = f"{home}/app/catalogs/{catalog.id}/rules" if home else None
    what = f"{matches:,} {'match' if matches == 1 else 'matches'} for your rules"
    title = f"{catalog.name}: {what if matches else 'a rule cannot fire'} in run {summary.run}"
    facts: dict[str, str | int | None] = {
        "event": "rules.matched" if matches else "rules.cannot_fire",
        "catalog_id": catalog.id,
        "run_id": run_id(catalog.id, summary.run),
        "matches": matches,
        "rules_url": url,
    }
    return Statement(catalog.id, title, "\n".join([*lines, url or ""]).strip(), turn.now, facts)


async def _largest(turn: Turn, summary: RunSummary, rule: str | None, limit: int) -> list[str]:
    lines: list[str] = []
    for kind in KINDS:
        if count := summary.tally(rule).counts.get(kind, 0):
            found = await turn.db.scan(*listed_changes(summary, rule, kind=kind), limit=limit)
            lines += map(change_line, found)
            lines += [f"… and {count - limit:,} more"] if count > limit else []
    return lines
