"""What a shop reports of its own behaviour, so that checks can be made against the truth."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sim.shop.catalog import Product
from sim.shop.misbehaviour import Misbehaviour


class Served(NamedTuple):
    """What one answer said about one product."""

    at: float
    product: int
    cents: int  # the true price at that time, whatever the answer said
    version: int = 0
    via: Literal["page", "304", "feed", "sibling"] = "page"
    flaw: Misbehaviour | None = None  # why the answer did not give the true price
    false_cents: int | None = None  # what it gave in its place, if a whole price
    new_markup: bool = False

    @property
    def is_own(self) -> bool:
        """Whether it answered a request for the product's own page."""
        return self.via in ("page", "304")


class Observer:
    def listed(self, product: Product) -> None:
        """It has a new version: another price, stock state or look."""

    def served(self, served: Served) -> None:
        pass

    def misbehaved(self, kind: Misbehaviour, product: Product) -> None:
        pass


@dataclass
class Record:
    arrivals_ns: list[int] = field(default_factory=list)
    """Of every request, whatever it asked for."""

    arrival_shops: list[int] = field(default_factory=list)  # the one that each of them came to
    served: list[Served] = field(default_factory=list)
    misbehaviours: list[tuple[Misbehaviour, int]] = field(default_factory=list)

    def extend(self, later: "Record") -> None:
        self.arrivals_ns += later.arrivals_ns
        self.arrival_shops += later.arrival_shops
        self.served += later.served
        self.misbehaviours += later.misbehaviours


class Recorder(Observer):
    def __init__(self) -> None:
        self.record = Record()

    def served(self, served: Served) -> None:
        self.record.served.append(served)

    def misbehaved(self, kind: Misbehaviour, product: Product) -> None:
        self.record.misbehaviours.append((kind, product.number))

    def take(self) -> Record:
        """What has happened since the last call."""
        record, self.record = self.record, Record()
        return record
