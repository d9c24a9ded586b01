"""A symbol, in two records: its `Quote`, which every tick rewrites, and the `Symbol` itself."""

from fractions import Fraction
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.changes import PRICE, TIME, Change
from lowtide.history import Segment
from lowtide.quotes.hours import Hours
from lowtide.quotes.indicators import Past
from lowtide.quotes.values import AHEAD_MAX, PRICE_MAX
from lowtide.times import MINUTE

FRESH_FOR = 30 * MINUTE  # many feeds run 15 minutes behind


class Tick(NamedTuple):
    at: int
    price: int


class Bar(Struct, array_like=True):
    day: int
    open: int
    high: int
    low: int
    close: int

    def rescaled(self, factor: Fraction) -> "Bar":
        prices = self.open, self.high, self.low, self.close
        return Bar(self.day, *(rescale(price, factor) for price in prices))


class Split(Struct, frozen=True, omit_defaults=True):
    """`new` shares for every `old`, from `day` on."""

    new: int
    old: int
    day: int
    through: int | None = None  # once it is applied, the last moment of the old prices
    number: int = 0  # once it is applied, that of the change that carried it
    late: bool = False  # the new prices had been taken before it was recorded

    @property
    def factor(self) -> Fraction:
        return Fraction(self.old, self.new)

    def carried_by(self, change: Change) -> Change:
        began = self.through if self.late else None
        return replace(change, rescale=(self.old, self.new), rescaled_at=began)


class SymbolProfile(Struct, frozen=True, omit_defaults=True):
    title: str = ""
    currency: str | None = None
    hours: Hours = Hours()


class Symbol(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    profile: SymbolProfile = field(default=SymbolProfile(), name="listing")
    past: Past = field(default_factory=Past)
    splits: tuple[Split, ...] = ()
    edition: int = 0  # rises with every write of this record or of its bars

    def split_changes(self) -> tuple[Change, ...]:
        applied = sorted((split for split in self.splits if split.number), key=lambda s: s.number)
        return tuple(split.carried_by(Change(self.id, split.number, 0, {})) for split in applied)


class Quote(Struct, omit_defaults=True):
    id: str
    edition: int = 0  # of the Symbol that it goes with
    number: int = 0  # of its last change
    price: int = 0  # 0 until there is one
    at: int = 0
    heard_at: int = 0  # when the last real tick came in; never set by a backfill
    bar: Bar | None = None  # the latest, which is stored apart once another follows it
    start: int = 0  # of that bar's session
    until: int = 0
    since: int = 0  # the start of its open segment
    after_gap: bool = False
    earlier: tuple[int, ...] = ()  # other prices stamped `at`, so that a repeat is known
    doubted: tuple[Tick, ...] = ()  # a jump that awaits a second tick, or a suspected split
    suspected: tuple[int, int] | None = None  # new shares for old

    @property
    def shown(self) -> Segment | None:
        if not self.since:
            return None
        return Segment(self.id, self.since, self.at, self.price, None, "feed", self.after_gap)

    def is_fresh(self, now: int) -> bool:
        return self.heard_at > 0 and -AHEAD_MAX <= now - self.at <= FRESH_FOR and not self.suspected

    def change(self, past: Past) -> Change:
        """Outside trading hours only the price moves, and the rest stand as at the close."""
        values = past.values(self.bar.open, self.bar.close) if self.bar else {}
        values[TIME] = self.at
        if self.price:
            values[PRICE] = self.price
        return Change(self.id, self.number, self.at, values)


def rescale(price: int, factor: Fraction) -> int:
    return min(max(round(price * factor), 1), PRICE_MAX)
