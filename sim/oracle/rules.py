"""What each kind of rule means, in the words of the manual and with no triggers or indexes.

To add a kind, write a frozen subclass of `Rule` and name it in `rule_of`.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

from sim.oracle.changes import Change, Message, Number, Spans
from sim.oracle.series import PERCENTAGES, UNIT


@dataclass(frozen=True)
class Rule:
    """By itself it only keeps a product tracked."""

    def usual_margin(self) -> Number:
        return 5

    def usual_cooldown(self, spans: Spans) -> int:
        return 0

    def armed_on(self, change: Change) -> "Rule | None":
        """The rule once it has seen the change that arms it, or None if that says too little."""
        return self

    def fires(self, change: Change) -> bool:
        return False

    def rearms(self, change: Change, margin: Number) -> bool:
        return False

    def after(self, change: Change) -> "Rule":
        """The rule once it has met a change while armed, whether or not that fired it."""
        return self

    def after_split(self, factor: Fraction) -> "Rule":
        return self


@dataclass(frozen=True)
class Below(Rule):
    target: int
    percent: Number = 0
    further: bool = False

    def armed_on(self, change: Change) -> Rule | None:
        if self.target:
            return self
        if change.price is None:
            return None
        return replace(self, target=change.price * (100 - self.percent) // 100)

    def fires(self, change: Change) -> bool:
        return change.buyable is not None and change.buyable <= self.target

    def rearms(self, change: Change, margin: Number) -> bool:
        return change.buyable is not None and 100 * change.buyable > (100 + margin) * self.target


@dataclass(frozen=True)
class Rise(Rule):
    target: int

    def fires(self, change: Change) -> bool:
        return change.buyable is not None and change.buyable > self.target

    def rearms(self, change: Change, margin: Number) -> bool:
        return change.buyable is not None and 100 * change.buyable < (100 - margin) * self.target


@dataclass(frozen=True)
class Stock(Rule):
    cap: int | None

    def usual_cooldown(self, spans: Spans) -> int:
        return spans.stock_cooldown

    def fires(self, change: Change) -> bool:
        return change.buyable is not None and (self.cap is None or change.buyable <= self.cap)

    def rearms(self, change: Change, margin: Number) -> bool:
        return change.price is not None and change.buyable is None


@dataclass(frozen=True)
class SoldOut(Rule):
    def fires(self, change: Change) -> bool:
        return change.price is not None and change.buyable is None

    def rearms(self, change: Change, margin: Number) -> bool:
        return change.buyable is not None


@dataclass(frozen=True)
class Move(Rule):
    direction: str
    percent: Number = 0
    base: int = 0  # the price last told, or the furthest that it has since gone the other way

    def armed_on(self, change: Change) -> Rule | None:
        if self.base:
            return self
        return None if change.price is None else replace(self, base=change.price)

    def fires(self, change: Change) -> bool:
        if change.buyable is None or not self._is_wanted(change.buyable):
            return False
        return 100 * abs(change.buyable - self.base) >= self.percent * self.base

    def rearms(self, change: Change, margin: Number) -> bool:
        return True

    def after(self, change: Change) -> Rule:
        price = change.buyable
        if price is None or (self._is_wanted(price) and not self.fires(change)):
            return self
        return replace(self, base=price)

    def _is_wanted(self, price: int) -> bool:
        way = "down" if price < self.base else "up"
        return price != self.base and self.direction in (way, "any")


@dataclass(frozen=True)
class Low(Rule):
    series: str  # the percentage by which the price is over that low

    def fires(self, change: Change) -> bool:
        return (over := change.value(self.series)) is not None and over < 0

    def rearms(self, change: Change, margin: Number) -> bool:
        return (over := change.value(self.series)) is not None and over > margin


@dataclass(frozen=True)
class Compare(Rule):
    series: str
    comparator: str
    level: Number
    from_below: bool = False

    def usual_margin(self) -> Number:
        return 1

    def usual_cooldown(self, spans: Spans) -> int:
        return spans.quote_cooldown

    def armed_on(self, change: Change) -> Rule | None:
        if self.comparator != "equal":
            return self
        value = change.value(self.series)
        return None if value is None else replace(self, from_below=value < self.level)

    def fires(self, change: Change) -> bool:
        if (value := change.value(self.series)) is None:
            return False
        if self.comparator == "equal":
            return value >= self.level if self.from_below else value <= self.level
        return value > self.level if self.comparator == "above" else value < self.level

    def rearms(self, change: Change, margin: Number) -> bool:
        if (value := change.value(self.series)) is None:
            return False
        over = Fraction(value - self.level)
        away = {"above": -over, "below": over, "equal": abs(over)}[self.comparator]
        if self.series.startswith(PERCENTAGES):
            return away > margin * UNIT  # points
        return 100 * away > margin * self.level

    def after_split(self, factor: Fraction) -> Rule:
        is_price = not self.series.startswith(("rsi", *PERCENTAGES))
        return replace(self, level=self.level * factor) if is_price else self


def rule_of(asked: Message) -> Rule:
    match asked["kind"]:
        case "follow":
            return Rule()
        case "below":
            percent = Fraction(asked.get("percent", 0))
            return Below(asked.get("target", 0), percent, asked.get("further", False))
        case "rise":
            return Rise(asked["target"])
        case "stock":
            return Stock(asked.get("target"))
        case "soldout":
            return SoldOut()
        case "move":
            percent = Fraction(asked.get("percent", 0))
            return Move(asked.get("direction", "any"), percent, asked.get("base", 0))
        case "low":
            return Low(f"over_low:{asked['days']}" if "days" in asked else "over_low")
        case "compare":
            return Compare(asked["series"], asked["comparator"], asked["level"])
    raise ValueError(f"the model knows no rule like {asked}")
