"""Stores what a run changed, a page of items at a time, as its prices are published."""

from collections.abc import Mapping

from actors.core.turn import Turn
from lowtide.catalog.changes import index
from lowtide.catalog.changes.comparing import PageComparison, RunSummary, Tally
from lowtide.catalog.changes.index import Group, IndexLevel, IndexPoint
from lowtide.catalog.model import Catalog, Item
from lowtide.catalog.runs import Run, run_id
from storage.tables import changes as tables
from storage.tables.catalogs import ITEM_PRICES
from storage.tables.changes import Baselines, level_key, point_key, read_rules


async def summary_of(turn: Turn, run: Run) -> RunSummary:
    """Only the rules that exist when it begins take part, so that each sees every item."""
    summary = await turn.get(tables.RUN_SUMMARIES, run_id(run.catalog, run.number))
    if summary is None:
        last = await tables.latest_summary(turn.db, run.catalog)
        summary = RunSummary(run.catalog, run.number, turn.now, last.run if last else None)
        summary.rules = {rule.id: Tally() for rule in await read_rules(turn.db, run.catalog)}
    turn.put(tables.RUN_SUMMARIES, summary)
    return summary


async def compare(turn: Turn, catalog: Catalog, run: Run, items: list[Item]) -> None:
    summary = await summary_of(turn, run)
    rules = [rule for rule in await read_rules(turn.db, catalog.id) if rule.id in summary.rules]
    page = PageComparison(catalog, run, summary, rules)
    await turn.load(tables.BASELINES, (item.id for item in items))
    for item in items:
        old = await turn.get(tables.BASELINES, item.id) or Baselines(item.id)
        links = page.add(item, await turn.get(ITEM_PRICES, item.id), old.links)
        if links != old.links:
            turn.put(tables.BASELINES, Baselines(item.id, links))
    for change in page.changes:
        turn.put(tables.LINK_CHANGES, change)
    await add_to_index(turn, summary, page.links, page.log_sums)


async def add_to_index(
    turn: Turn, summary: RunSummary, links: Mapping[Group, int], log_sums: Mapping[Group, int]
) -> None:
    id, run = summary.catalog, summary.run
    await turn.load(tables.INDEX_LEVELS, (level_key(id, group) for group in links))
    await turn.load(tables.INDEX_POINTS, (point_key(id, group, run) for group in links))
    for group, count in links.items():
        level = await turn.get(tables.INDEX_LEVELS, level_key(id, group)) or IndexLevel(id, group)
        point = await turn.get(tables.INDEX_POINTS, point_key(id, group, run))
        point = point or IndexPoint(id, group, run, summary.at)
        index.add(level, point, count, log_sums[group])
        turn.put(tables.INDEX_LEVELS, level)
        turn.put(tables.INDEX_POINTS, point)
