"""What the oracle is told about a subject and about time."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from msgspec import Struct

_HOUR = 3_600_000

Message = dict[str, Any]
Number = int | Fraction


class Spans(Struct, frozen=True):
    """The lengths of time that the rules name, which a run may shorten."""

    day: int = 24 * _HOUR
    further_after: int = 24 * _HOUR
    quiet_day: int = 24 * _HOUR
    stock_cooldown: int = 6 * _HOUR
    quote_cooldown: int = _HOUR // 4


class Change(NamedTuple):
    at: int = 0
    price: int | None = None
    buyable: int | None = None
    derive: Callable[[str], Number | None] = lambda _: None
    # A shard derives a series only from when it hears that an alert needs it. None means all.
    derived: frozenset[str] | None = None
    moved: bool = False
    split: Fraction | None = None

    def value(self, series: str) -> Number | None:
        return self.derive(series) if self.derived is None or series in self.derived else None


class Look(NamedTuple):
    """A value that the matcher may have read."""

    number: int  # of the latest change; 0 before the first
    at: int
    fresh: bool
