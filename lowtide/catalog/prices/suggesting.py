"""An item's margin, and the price that its catalog's rule suggests. Nothing sets a shop's price."""

from fractions import Fraction
from math import ceil
from typing import Literal

from msgspec import Struct

from lowtide.catalog.model import Catalog, Item, Pricing
from lowtide.catalog.prices.item_prices import Price
from lowtide.money import format_money, percent_off

Basis = Literal["cheapest", "least_margin", "map"]


class Suggestion(Struct, frozen=True):
    cents: int | None  # null if the rule gives none
    reason: str
    set_by: Basis | None = None
    change_cents: int | None = None  # from the own price
    margin_percent: float | None = None


def margin_percent(cents: int | None, cost: int | None) -> float | None:
    """The share of a price that is left after the cost."""
    return round(100 * (cents - cost) / cents, 2) if cents and cost else None


def suggest(catalog: Catalog, item: Item, order: list[Price]) -> Suggestion:
    """`order` is the ranked prices, and `item` has its current own price."""
    rule, own, cost = catalog.pricing, item.own_cents, item.cost_cents

    def money(cents: int) -> str:
        return format_money(cents, catalog.currency)

    if rule.least_margin and cost is None:
        return Suggestion(None, "it has no cost, so the least margin cannot be kept")
    floor, basis, limit = _floor(rule, item)
    if order:
        cheapest = order[0].total or 0
        aim = percent_off(cheapest, rule.beat_percent) - rule.beat_cents
        rival = f"{money(cheapest)} at {order[0].link.shop}"
        by = money(rule.beat_cents) if rule.beat_cents else f"{rule.beat_percent:f}%"
        matches = not (rule.beat_cents or rule.beat_percent)
        if aim >= max(floor, 1):
            cents, basis = aim, "cheapest"
            reason = f"matches {rival}" if matches else f"beats {rival} by {by}"
        elif floor:
            wish = f"matching {rival}" if matches else f"beating {rival} by {by}"
            cents, reason = floor, f"held at {limit}; {wish} would go under it"
        else:
            return Suggestion(None, f"beating {rival} by {by} leaves no price")
    elif own and own < floor:
        cents, reason = floor, f"raised to {limit}; no rival's price is ranked"
    else:
        return Suggestion(None, "no rival's price is ranked")
    change = cents - own if own else None
    return Suggestion(cents, reason, basis, change, margin_percent(cents, cost))


def _floor(rule: Pricing, item: Item) -> tuple[int, Basis, str]:
    """The lowest price that may be suggested, and what makes it so."""
    # Rounded up, so that the margin is never a fraction of a cent short.
    by_margin = ceil((item.cost_cents or 0) * 100 / (100 - Fraction(rule.least_margin)))
    if (item.map_cents or 0) > by_margin:
        return item.map_cents or 0, "map", "the minimum advertised price"
    words = f"the least margin of {rule.least_margin:f}%" if rule.least_margin else "the cost"
    return by_margin, "least_margin", words
