"""The price index of a group of links: a chain of geometric means, which starts at 100.

Each run multiplies it by the geometric mean of new price over old. A link that the run did not see
counts as unchanged, so a move has the same weight whichever run finds it. Logarithms are kept as
integers, which lets a run be summed a page at a time and a misread price be taken out exactly.
"""

import math
from typing import Literal, NamedTuple

from msgspec import Struct

from lowtide.catalog.likeness.traits import fold
from lowtide.catalog.model import sku_order
from lowtide.changes import UNIT
from lowtide.ids import digest

Grouping = Literal["catalog", "shop", "brand", "category"]

_LEVEL_MAX = 100 * UNIT  # of a logarithm; keeps absurd prices from overflowing a float


class Group(NamedTuple):
    by: Grouping
    name: str

    @property
    def id(self) -> str:
        """It sorts much as the name does, and ignores case and accents."""
        return sku_order(self.name) + digest(fold(self.name), 6)


class IndexPoint(Struct, omit_defaults=True):
    """One run's part in a group's index."""

    catalog: str
    group: Group
    run: int
    at: int
    links: int = 0  # that had a price before the run and after it
    log_sum: int = 0

    @property
    def step(self) -> int:
        return round(self.log_sum / self.links) if self.links else 0


class IndexLevel(Struct, omit_defaults=True):
    """Where a group's index stands. Earlier values are found by taking its steps off again."""

    catalog: str
    group: Group
    run: int = 0  # of its latest point
    log: int = 0  # the sum of its points' steps


def groups_of(shop: str, brand: str | None, category: str | None) -> list[Group]:
    named = (Group("shop", shop), Group("brand", brand or ""), Group("category", category or ""))
    return [Group("catalog", ""), *(group for group in named if group.name)]


def log_ratio(old: int, new: int) -> int:
    return round(UNIT * math.log(new / old))


def add(level: IndexLevel, point: IndexPoint, links: int, log_sum: int) -> None:
    level.log -= point.step
    point.links, point.log_sum = point.links + links, point.log_sum + log_sum
    level.log, level.run = level.log + point.step, max(level.run, point.run)


def value(log: int) -> float:
    return round(100 * math.exp(min(log, _LEVEL_MAX) / UNIT), 2)


def percent_change(point: IndexPoint) -> float | None:
    return round(value(point.step) - 100, 2) if point.links else None


def values(level: IndexLevel, latest_first: list[IndexPoint]) -> list[tuple[IndexPoint, float]]:
    """The index after each of a group's latest points, oldest first."""
    found, log = [], level.log
    for point in latest_first:
        found.append((point, value(log)))
        log -= point.step
    return found[::-1]
