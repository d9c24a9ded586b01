"""One user's rule for every item of a catalog, or of a brand or category in it. Runs judge it."""

from decimal import Decimal
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from lowtide.alerts.rules import Direction
from lowtide.catalog.changes.links import MOVES, Difference
from lowtide.catalog.likeness.traits import fold
from lowtide.catalog.model import Item
from lowtide.catalog.prices.item_prices import Price

RULES_MAX = 100  # in one catalog, since a run tries each on every item

RuleName = Literal["undercut", "under_map", "move"]

_NEEDS = {"undercut": "an own price", "under_map": "a minimum advertised price", "move": "a link"}
_MOVE_WORDS = {"down": "cut", "up": "rise", "any": "move"}

_folded = lru_cache(maxsize=4096)(fold)


class Terms(Struct, frozen=True, omit_defaults=True):
    rule: RuleName
    percent: Decimal = Decimal(0)  # the least undercut or move; with zero, any
    direction: Direction = "any"
    brand: str | None = None
    category: str | None = None

    def __post_init__(self) -> None:
        if self.rule == "under_map" and self.percent:
            raise ValueError("`percent` does not go with `under_map`")
        if self.rule != "move" and self.direction != "any":
            raise ValueError("`direction` goes only with `move`")
        if self.percent >= 100 and (self.rule == "undercut" or self.direction == "down"):
            raise ValueError("`percent` must be under 100, since no price falls that far")

    def covers(self, item: Item) -> bool:
        pairs = (self.brand, item.brand), (self.category, item.category)
        return all(not want or _folded(want) == _folded(has or "") for want, has in pairs)

    def limit(self, item: Item) -> int | None:
        """The price that rivals are held to. Give it the item with its current own price."""
        return {"undercut": item.own_cents, "under_map": item.map_cents}.get(self.rule)

    def could_judge(self, item: Item) -> bool:
        has_own_link = self.rule == "undercut" and item.own_link is not None
        return bool(item.links and (self.rule == "move" or self.limit(item) or has_own_link))

    def shortfall(self, limit: int, price: Price, currency: str) -> Difference | None:
        """For a ranked price. The advertised minimum leaves shipping out."""
        if self.rule == "under_map":
            found = Difference("under_map", limit, price.advertised, currency)
        else:
            found = Difference("undercut", limit, price.total, currency)
        return found if (found.new_cents or 0) < limit and self._is_enough(found) else None

    def matches_move(self, found: Difference) -> bool:
        unwanted = {"down": "rise", "up": "cut"}.get(self.direction)
        return found.kind in MOVES and found.kind != unwanted and self._is_enough(found)

    def _is_enough(self, found: Difference) -> bool:
        old, new = found.old_cents or 0, found.new_cents or 0
        return 100 * abs(new - old) >= self.percent * old

    @property
    def wording(self) -> str:
        size = f" {self.percent.normalize():f}% or more" if self.percent else ""
        if self.rule == "move":
            noun = _MOVE_WORDS[self.direction]
            what = f"A {noun} of{size}" if size else f"Any {noun}"
        elif self.rule == "undercut":
            what = f"Undercut by{size}" if size else "Undercut"
        else:
            what = "Under the minimum advertised price"
        return f"{what}, in {self.scope}"

    @property
    def scope(self) -> str:
        parts = (("the brand", self.brand), ("the category", self.category))
        return " and ".join(f"{noun} {name}" for noun, name in parts if name) or "the whole catalog"

    @property
    def lack(self) -> str:
        """Why it cannot fire, when it covers items but can judge none."""
        also = "" if self.rule == "move" else " and a link"
        return f"no item in {self.scope} has {_NEEDS[self.rule]}{also}"


class CatalogRule(Struct, frozen=True):
    id: str  # begins with its catalog's
    user: str
    created_at: int
    terms: Terms
