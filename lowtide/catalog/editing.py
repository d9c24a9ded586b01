"""What an edit or an import does to a catalog and its items. A refusal is a ValueError."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.alerts.rules import Below, Compare, Rule
from lowtide.catalog.files.importing import Entry, merged
from lowtide.catalog.likeness.traits import fold
from lowtide.catalog.model import LINKS_AN_ITEM_MAX, SHOPS_MAX, Catalog, Item, Link
from lowtide.catalog.prices.item_prices import UNDER_MAP, UNDERCUT
from lowtide.changes import UNIT

_DEFINING = ("gtin", "size", "colour", "pack", "mpn", "brand", "model", "title")
_OWN = {
    "own_cents": "own price",
    "map_cents": "minimum advertised price",
    "cost_cents": "cost",
    "own_link": "own url",
}

Rows = dict[str, tuple[Entry, dict[str, Any], list[Link]]]  # a SKU's first row, fields and links


class Flaw(Struct):
    line: int
    reason: str


class AppliedEdit(NamedTuple):
    catalog: Catalog
    items: list[Item]  # to store
    replaced: list[Item]  # earlier editions, to keep
    counts: Counter[str]  # items added, changed and removed
    grew: bool


def apply_edit(
    catalog: Catalog, stored: dict[str, Item], items: Iterable[Item], edition: int, now: int
) -> AppliedEdit:
    """One edition may be applied in many parts, and replaces each item's earlier version once."""
    written, replaced = [], []
    counts, listings = Counter[str](), Counter(catalog.listings)
    own = Counter(catalog.own_listings)
    for item in items:
        old = stored.get(item.id)
        if item == old:
            continue
        if old is not None and item.kept != old.kept and _unmarked(item) == _unmarked(old):
            written.append(item)
            continue
        written.append(replace(item, since=now, edition=edition))
        listings.update(link.shop for link in item.links)
        listings.subtract(link.shop for link in (old.links if old else ()))
        own.update([item.own_link.shop] if item.own_link else [])
        own.subtract([old.own_link.shop] if old and old.own_link else [])
        earlier = old is not None and (old.since, old.edition) != (now, edition)
        if old is not None and earlier:
            replaced.append(old)
        is_new = old is None or old.removed
        counts["added" if is_new else "removed" if item.removed else "changed"] += is_new or earlier
    gone = (shop for shop, count in listings.items() if count <= 0)
    changed = replace(
        catalog,
        former_shops=tuple(dict.fromkeys((*gone, *catalog.former_shops)))[:SHOPS_MAX],
        items=catalog.items + counts["added"] - counts["removed"],
        listings=dict(+listings),
        own_listings=dict(+own),
        edition=max(catalog.edition, edition if counts else 0),
    )
    grew = changed.fetched.total() > catalog.fetched.total() or counts["added"] > 0
    return AppliedEdit(changed, written, replaced, counts, grew)


def by_sku(batch: list[Entry]) -> tuple[Rows, list[Flaw]]:
    """Joins the rows that share a SKU, and leaves out any that describes another variant.

    A price on which they disagree is left out, since nothing says which row is right.
    """
    rows: Rows = {}
    disputed: set[tuple[str, str]] = set()
    flaws = [Flaw(entry.line, reason) for entry in batch for reason in entry.problems]
    for entry in batch:
        if entry.sku is None:
            continue
        (first, fields, links), given = rows.setdefault(entry.sku, (entry, {}, [])), entry.fields
        if entry is first or given is not first.fields:
            clashes = [n for n in _DEFINING if _differ(fields.get(n), given.get(n))]
            if clashes:
                reason = f"line {first.line} gives this SKU another {clashes[0]}"
                flaws.append(Flaw(entry.line, f"{reason}; each variant needs its own SKU"))
                continue
            for name, words in _OWN.items():
                if _differ(fields.get(name), given.get(name)):
                    disputed.add((entry.sku, name))
                    reason = f"an earlier row gives this SKU another {words}, so neither is taken"
                    flaws.append(Flaw(entry.line, reason))
            fields.update(given)
        links += entry.links
    for sku, name in disputed:
        del rows[sku][1][name]
    return rows, flaws


def _differ(one: object, other: object) -> bool:
    if one is None or other is None or one == other:
        return False
    return fold(str(one)) != fold(str(other))


def only_kept(mark: int, stored: dict[str, Item]) -> Iterator[Item]:
    """Removes the items and links that a replacing import did not mark as being in its file."""
    for item in stored.values():
        links = tuple(link for link in item.links if link.kept == mark or link.found)
        rejected = [x.url for x in item.links if x.decision == "rejected" and x not in links]
        item = _dismissing(item, rejected)
        yield replace(item, links=links) if item.kept == mark else removed(item)


def decided(item: Item, link: Link, answer: str, by: str) -> Item:
    """The item after a person has said whether the link sells it."""
    if item.own_link and item.own_link.url == link.url:
        raise ValueError("that is the item's own link, not a rival's")
    if answer == "removed":
        item = _dismissing(item, [each.url for each in item.links if each.url == link.url])
        return replace(item, links=tuple(each for each in item.links if each.url != link.url))
    said = {"decision": answer, "decided_by": by}
    given = dict.fromkeys(said) if answer == "open" else said
    links = merged(item, {}, [link]).links
    return replace(
        item, links=tuple(replace(x, **given) if x.url == link.url else x for x in links)
    )


def undone(item: Item, before: Item, after: Item) -> Item:
    """Takes back the edit that turned `before` into `after`, and keeps what was changed since."""
    if item.removed != after.removed:
        raise ValueError(f"the item has been {'deleted' if item.removed else 'made again'} since")
    names = set(Item.__struct_fields__) - {"since", "edition", "kept", "links"}
    fields = {
        name: getattr(before, name)
        for name in names
        if getattr(item, name) == getattr(after, name) != getattr(before, name)
    }
    old, new, now = ({x.url: x for x in _unmarked(each).links} for each in (before, after, item))
    links = ((old if now.get(url) == new.get(url) else now).get(url) for url in old | now)
    return merged(replace(item, **fields, links=()), {}, [link for link in links if link])


def _dismissing(item: Item, urls: list[str]) -> Item:
    return replace(
        item, dismissed=tuple(dict.fromkeys((*urls, *item.dismissed)))[:LINKS_AN_ITEM_MAX]
    )


def item_rule(item: Item, name: str, target: int | None, percent: float | None) -> Rule:
    match name, target, percent:
        case "cheapest", int(), None:
            return Below(target)
        case "undercut", None, float() if item.own_cents:
            # "Above" is strict, and undercutting by exactly this much counts.
            return Compare(UNDERCUT, "above", int(Decimal(repr(percent)) * UNIT) - 1, "percent")
        case "under_map", None, None if item.map_cents:
            return Compare(UNDER_MAP, "above", 0, "index")
        case "undercut", None, float():
            raise ValueError("the item has no own price to undercut")
        case "under_map", None, None:
            raise ValueError("the item has no minimum advertised price")
    raise ValueError("`cheapest` takes `target_cents`, and `undercut` takes `percent`")


def removed(item: Item) -> Item:
    return Item(item.id, item.sku, removed=True)


def _unmarked(item: Item) -> Item:
    return replace(item, kept=0, links=tuple(replace(link, kept=0) for link in item.links))
