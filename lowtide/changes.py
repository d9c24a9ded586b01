"""The numbers that subjects and alerts have in common: series, changes and triggers."""

import math
from functools import lru_cache
from typing import Literal

from msgspec import Struct, field

from lowtide.money import VALUE_MAX

PRICE = "price"  # the buyable price
STOCK = "stock"  # 0 or 1; unknown stock counts as 1
TIME = "time"  # in every change, for alerts that wait for any news or for a time to pass

ALL_TIME_LOW = "over_low"

UNIT = 10**8  # quotes, indicators and percentages count in units of 10⁻⁸

Side = Literal["<=", ">="]
Values = dict[str, int]  # by series; one with no value is left out


class Change(Struct, frozen=True, omit_defaults=True):
    """Where a subject's series stand after a confirmed move."""

    subject: str
    number: int
    at: int
    values: Values
    currency: str | None = None
    price: int | None = None  # confirmed, even if it cannot be bought
    previous: int | None = None
    rescale: tuple[int, int] | None = None  # a split: prices were multiplied by this fraction
    rescaled_at: int | None = None  # when the new prices began, if that was before this change
    repeated: bool = False  # nothing moved; it only confirms the change before
    unconfirmed: bool = False  # the crowd's word, which reaches only alerts that ask for it
    misread_since: int | None = None  # a correction: the prices from then on were not the real ones

    @property
    def concerns_every_alert(self) -> bool:
        return self.rescale is not None or self.misread_since is not None


class Trigger(Struct, frozen=True, array_like=True):
    series: str
    side: Side
    level: int

    def holds(self, values: Values) -> bool:
        value = values.get(self.series)
        if value is None:
            return False
        return value <= self.level if self.side == "<=" else value >= self.level


class Watch(Struct, omit_defaults=True):
    """How many alerts are on a subject, and the nearest trigger level on each series and side."""

    watchers: int = 0
    falls: Values = field(default_factory=dict)  # the highest "<=" level
    rises: Values = field(default_factory=dict)  # the lowest ">=" level
    series: dict[str, int] = field(default_factory=dict)  # how many alerts need each derived one
    targets: dict[str, int] = field(default_factory=dict)  # a product's armed alerts, by price step
    intervals: dict[str, int] = field(default_factory=dict)  # how many alerts ask for each
    unconfirmed: int = 0  # alerts that take the crowd's word

    def interval(self, least: int) -> int | None:
        """The shortest that an alert asks for, but no shorter than `least`."""
        return max(min(map(int, self.intervals)), least) if self.intervals else None

    def wish(self, interval: int | None, unconfirmed: bool, alerts: int) -> None:
        self.unconfirmed += alerts * unconfirmed
        if interval is not None:
            key = str(interval)
            self.intervals[key] = self.intervals.get(key, 0) + alerts
            if not self.intervals[key]:
                del self.intervals[key]

    def aim(self, triggers: tuple[Trigger, ...], alerts: int) -> None:
        for trigger in triggers:
            if trigger.series == PRICE and trigger.side == "<=":
                step = str(price_step(trigger.level))
                self.targets[step] = self.targets.get(step, 0) + alerts
                if not self.targets[step]:
                    del self.targets[step]

    def levels(self, side: Side) -> Values:
        return self.falls if side == "<=" else self.rises

    def count(self, derived: str | None, alerts: int) -> None:
        self.watchers += alerts
        if derived is not None:
            self.series[derived] = self.series.get(derived, 0) + alerts
            if not self.series[derived]:
                del self.series[derived]

    def include(self, trigger: Trigger) -> None:
        levels = self.levels(trigger.side)
        nearer = max if trigger.side == "<=" else min
        levels[trigger.series] = nearer(trigger.level, levels.get(trigger.series, trigger.level))

    def reached(self, values: Values) -> list[Trigger]:
        """For each series and side on which some alert would move, the value that moves it."""
        reached = []
        for series, value in values.items():
            if series in self.falls and value <= self.falls[series]:
                reached.append(Trigger(series, "<=", value))
            if series in self.rises and value >= self.rises[series]:
                reached.append(Trigger(series, ">=", value))
        return reached


@lru_cache(maxsize=4096)
def price_step(price: int) -> int:
    """A price's place on a scale whose steps are 1% apart."""
    return round(100 * math.log(max(price, 1)))


def percent_units(part: int, whole: int) -> int:
    """`part` as a percentage of `whole`, in units of 10⁻⁸. It is zero only if `part` is."""
    units = min(-(-abs(part) * 100 * UNIT // whole), VALUE_MAX)
    return units if part > 0 else -units


def low_series(days: int | None) -> str:
    return f"over_low:{days}" if days else ALL_TIME_LOW


def low_days(series: str) -> int | None:
    return int(series.partition(":")[2]) if series.startswith("over_low:") else None
