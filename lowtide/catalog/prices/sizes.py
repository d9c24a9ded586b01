"""How much an item holds, and which of its listings hold another amount."""

from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

from lowtide.catalog.likeness.traits import fold, measures_in, pack_in
from lowtide.catalog.model import Item
from lowtide.products.offers import Identity

_SLACK = Decimal("0.02")  # converted units are rounded


class Quantity(NamedTuple):
    amount: Decimal
    unit: str  # the one that a unit price is given for


class OwnSize(NamedTuple):
    quantity: Quantity
    differs: bool  # from the item's, so that its price cannot be ranked


def quantity(item: Item) -> Quantity:
    pack = _pack(item)
    measures = measures_in(fold(item.size or item.title or ""))
    for dimension, unit in (("g", "kg"), ("ml", "l")):
        sizes = measures.get(dimension, set())
        if len(sizes) == 1 and (size := min(sizes)):
            return Quantity(size * pack / 1000, unit)
    return Quantity(Decimal(pack), "piece")


def own_sizes(item: Item, pages: Mapping[str, Identity]) -> dict[str, OwnSize]:
    """By link, where the item's quantity would give a page a wrong unit price.

    An item that names no size is taken to be as large as the first page that does.
    """
    found = {url: size for url, page in pages.items() if (size := _of_page(page)).unit != "piece"}
    if not found:
        return {}
    named = quantity(item)
    whole = next(iter(found.values())) if named.unit == "piece" else named
    # A multipack's page may give the size of one piece only.
    amounts = (whole.amount, whole.amount / _pack(item))
    other = {
        url
        for url, size in found.items()
        if size.unit == whole.unit and all(abs(size.amount - a) > a * _SLACK for a in amounts)
    }
    shown = found if other and named.unit == "piece" else other
    return {url: OwnSize(found[url], url in other) for url in shown}


def _pack(item: Item) -> int:
    return item.pack or pack_in(fold(item.size or "")) or pack_in(fold(item.title or "")) or 1


def _of_page(page: Identity) -> Quantity:
    """The title may give the size of the page's first variant, so the variant's name leads."""
    size = quantity(Item("", "", title=page.title, size=page.variant))
    if page.variant and size.unit == "piece":
        return quantity(Item("", "", title=page.title))
    return size
