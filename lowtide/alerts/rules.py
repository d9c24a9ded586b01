"""Each kind of rule, compiled to triggers. The matcher knows triggers and nothing of kinds."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import ClassVar, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from lowtide.changes import PRICE, STOCK, TIME, UNIT, Change, Trigger, Values, low_series
from lowtide.money import VALUE_MAX, percent_off, to_cents
from lowtide.times import HOUR, MINUTE

Triggers = tuple[Trigger, ...]  # at most one on each side
Direction = Literal["down", "up", "any"]

ANY_CHANGE = (Trigger(TIME, ">=", 0),)


class BaseRule(Struct, frozen=True, omit_defaults=True, tag_field="kind", tag=str.lower):
    margin: ClassVar[Decimal] = Decimal(5)  # percent; an alert may have its own
    cooldown: ClassVar[int] = 0
    fires_if_already_true: ClassVar[bool] = True  # on the price that it is set at

    @property
    def derived(self) -> str | None:
        """A series that the shard computes only while some alert needs it."""
        return None

    @property
    def has_sides(self) -> bool:
        """Whether its trigger depends on which side of the level the value is on."""
        return False

    def resolve(self, change: Change) -> Self | None:
        """The rule in fixed numbers, or None while `change` does not say enough."""
        return self

    def awaits(self) -> Triggers:
        """What an unresolved rule waits for."""
        return ANY_CHANGE

    def fires(self, values: Values) -> Triggers:
        """`values` is where the series stand as it is armed."""
        return ()

    def rearms(self, margin: Decimal) -> Triggers:
        return ()

    def beats(self, told: int) -> Triggers:
        """What is better news than a price that was told. Empty if the rule never goes quiet."""
        return ()

    def without_base(self) -> Self:
        """The rule without the numbers that `resolve` took from a price, which was misread."""
        return self

    def is_news(self, trigger: Trigger) -> bool:
        """Whether reaching one of the triggers that `fires` gave is told, or only followed."""
        return True

    def following(self, change: Change) -> Self:
        """The rule from now on, once one of those triggers has been reached."""
        return self

    def rescaled(self, factor: Fraction) -> Self:
        return self


class Follow(BaseRule, frozen=True):
    """Keeps a product tracked, and never fires."""


class Priced(BaseRule, frozen=True):
    """A rule with an amount of money, which is `target` once the currency is known."""

    target: int | None = None
    amount: Decimal | None = None
    currencies: tuple[str, ...] = ()  # that `amount` may be in; none means the product's

    def resolve(self, change: Change) -> Self | None:
        if self.amount is None:
            return self
        if change.currency is None:
            return None
        target = to_cents(self.amount, change.currency)
        return replace(self, target=target, amount=None, currencies=())


class Below(Priced, frozen=True):
    percent: Decimal | None = None  # off the price at creation
    further: bool = False  # after firing and a wait, watch for a further drop

    def resolve(self, change: Change) -> "Below | None":
        if self.percent is None or self.target is not None:
            return super().resolve(change)
        if change.price is None:
            return None
        return replace(self, target=percent_off(change.price, self.percent))

    def without_base(self) -> "Below":
        return self if self.percent is None else replace(self, target=None)

    def fires(self, values: Values) -> Triggers:
        return (Trigger(PRICE, "<=", self.target or 0),)

    def rearms(self, margin: Decimal) -> Triggers:
        target = self.target or 0
        return (_over(PRICE, target + _share(target, margin)),)

    def beats(self, told: int) -> Triggers:
        return (_under(PRICE, told),)


class Rise(Priced, frozen=True):
    def fires(self, values: Values) -> Triggers:
        return (_over(PRICE, self.target or 0),)

    def rearms(self, margin: Decimal) -> Triggers:
        target = self.target or 0
        return (_under(PRICE, target - _share(target, margin)),)

    def beats(self, told: int) -> Triggers:
        return (_over(PRICE, told),)


class Stock(Priced, frozen=True):
    """Back in stock, at no more than the target if there is one."""

    cooldown = 6 * HOUR
    after_selling_out: bool = False  # being in stock when it is set is no news

    def resolve(self, change: Change) -> "Stock | None":
        if not self.after_selling_out:
            return super().resolve(change)
        sold_out = change.values.get(STOCK) == 0
        return replace(self, after_selling_out=False) if sold_out else None

    def fires(self, values: Values) -> Triggers:
        return (Trigger(PRICE, "<=", self.target) if self.target else Trigger(STOCK, ">=", 1),)

    def rearms(self, margin: Decimal) -> Triggers:
        return (Trigger(STOCK, "<=", 0),)


class Low(BaseRule, frozen=True):
    """Below the lowest price of the last `days`, or of all time."""

    fires_if_already_true = False  # a low from before the alert was made is not news
    days: int | None = None

    @property
    def derived(self) -> str:
        return low_series(self.days)

    def fires(self, values: Values) -> Triggers:
        return (_under(self.derived, 0),)

    def rearms(self, margin: Decimal) -> Triggers:
        return (_over(self.derived, int(margin * UNIT)),)


class SoldOut(BaseRule, frozen=True):
    def fires(self, values: Values) -> Triggers:
        return (Trigger(STOCK, "<=", 0),)

    def rearms(self, margin: Decimal) -> Triggers:
        return (Trigger(STOCK, ">=", 1),)


class Move(BaseRule, frozen=True):
    """A move of at least `percent` from `base`, the price last told. Small steps add up.

    `base` also follows every move the other way, so that a drop is measured from the last peak.
    """

    direction: Direction = "any"
    percent: Decimal | None = None
    base: int | None = None

    def resolve(self, change: Change) -> "Move | None":
        if self.base is not None:
            return self
        return None if change.price is None else self.following(change)

    def without_base(self) -> "Move":
        return replace(self, base=None)

    def fires(self, values: Values) -> Triggers:
        base = self.base or 0
        least = max(math.ceil(base * (self.percent or 0) / Decimal(100)), 1)
        return (
            Trigger(PRICE, "<=", base - (1 if self.direction == "up" else least)),
            Trigger(PRICE, ">=", base + (1 if self.direction == "down" else least)),
        )

    def is_news(self, trigger: Trigger) -> bool:
        return self.direction in ("any", "down" if trigger.side == "<=" else "up")

    def following(self, change: Change) -> "Move":
        return replace(self, base=change.price or self.base)

    def rearms(self, margin: Decimal) -> Triggers:
        return ANY_CHANGE  # the very change that fired it


class Compare(BaseRule, frozen=True):
    """Any series against a level: the rules on quotes and on items."""

    margin = Decimal(1)
    cooldown = 15 * MINUTE

    series: str
    comparator: Literal["above", "below", "equal"]
    level: int
    # Only prices follow a split, and for percentages the margin is in points.
    scale: Literal["price", "index", "percent"] = "price"

    @property
    def derived(self) -> str | None:
        return None if self.series == PRICE else self.series

    @property
    def has_sides(self) -> bool:
        return self.comparator == "equal"  # it fires on touching or crossing

    def resolve(self, change: Change) -> "Compare | None":
        return None if self.has_sides and self.series not in change.values else self

    def awaits(self) -> Triggers:
        return (Trigger(self.series, ">=", -VALUE_MAX),)

    def fires(self, values: Values) -> Triggers:
        if self.comparator == "equal":
            from_below = values.get(self.series, self.level) < self.level
            return (Trigger(self.series, ">=" if from_below else "<=", self.level),)
        return ((_over if self.comparator == "above" else _under)(self.series, self.level),)

    def rearms(self, margin: Decimal) -> Triggers:
        buffer = int(margin * UNIT) if self.scale == "percent" else _share(self.level, margin)
        over, under = (
            _over(self.series, self.level + buffer),
            _under(self.series, self.level - buffer),
        )
        return {"above": (under,), "below": (over,), "equal": (under, over)}[self.comparator]

    def rescaled(self, factor: Fraction) -> "Compare":
        if self.scale != "price":
            return self
        return replace(self, level=min(round(self.level * factor), VALUE_MAX))


Rule = Follow | Below | Rise | Stock | SoldOut | Low | Move | Compare


@lru_cache(maxsize=4096)
def _share(level: int, percent: Decimal) -> int:
    return int(abs(level) * percent // 100)


@lru_cache(maxsize=4096)
def _over(series: str, level: int) -> Trigger:
    return Trigger(series, ">=", level + 1)


def _under(series: str, level: int) -> Trigger:
    return Trigger(series, "<=", level - 1)
