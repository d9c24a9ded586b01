"""A run's changes in words, for messages."""

from lowtide.catalog.changes.comparing import RunSummary, Tally
from lowtide.catalog.changes.links import KINDS, Kind, LinkChange
from lowtide.delivery.wording import cut
from lowtide.money import format_money

_NAME_MAX = 60

_NOUNS: dict[Kind, tuple[str, str]] = {
    "undercut": ("undercut", "undercuts"),
    "under_map": ("under the minimum", "under the minimum"),
    "cut": ("cut", "cuts"),
    "rise": ("rise", "rises"),
    "sold_out": ("sold out", "sold out"),
    "back_in_stock": ("back in stock", "back in stock"),
    "new": ("new link", "new links"),
    "delisted": ("delisted", "delisted"),
}


def item_label(sku: str, name: str) -> str:
    return cut(sku if name == sku else f"{sku} {name}", _NAME_MAX)


def counts_in_words(tally: Tally) -> str:
    counted = ((tally.counts.get(kind, 0), _NOUNS[kind]) for kind in KINDS)
    return ", ".join(f"{count:,} {nouns[count > 1]}" for count, nouns in counted if count)


def overview(summary: RunSummary) -> str:
    if summary.changes.total:
        return f"Since run {summary.previous}: {counts_in_words(summary.changes)}."
    if summary.changes.judged:
        return f"Nothing has changed since run {summary.previous}."
    return "No price could be compared with an earlier run's."


def change_line(change: LinkChange) -> str:
    old, new = (
        format_money(cents, change.currency) if cents and change.currency else None
        for cents in (change.old_cents, change.new_cents)
    )
    size = f"{abs(change.percent or 0):.1f}%"
    what = {
        "undercut": f"{new}, {size} under your {old}",
        "under_map": f"{new}, {size} under the minimum of {old}",
        "cut": f"cut {size}, from {old} to {new}",
        "rise": f"up {size}, from {old} to {new}",
        "sold_out": "sold out",
        "back_in_stock": "back in stock" + (f" at {new}" if new else ""),
        "new": "new" + (f" at {new}" if new else ""),
        "delisted": "delisted",
    }[change.kind]
    return f"{item_label(change.sku, change.name)} at {change.shop}: {what}"


def rule_trouble(run: int, tally: Tally) -> str | None:
    """What kept a rule from firing in a run."""
    if not tally.judged:
        return f"run {run} had no price that it could judge"
    if tally.from_lists:
        return (
            f"in run {run}, {tally.from_lists:,} of its matches came from shops' lists, which fire"
            " no rule; a continuous catalog reads every page"
        )
    return None
