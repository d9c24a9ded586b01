"""What each page has truly offered, and what each answer said."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sim.scenarios.faults.model.events import Event, Listed, PriceAndStock, Served, Stocked


class Serving(NamedTuple):
    at_s: float
    version: int
    said: PriceAndStock | None  # None if the answer gave no whole price
    via: str
    flaw: str | None


@dataclass(eq=False)
class Page:
    name: str
    host: str
    fresh_for: int
    members_only: bool
    versions: dict[int, Listed] = field(default_factory=dict)
    own: list[Serving] = field(default_factory=list)  # by the page itself or the shop's feed
    rows: list[Serving] = field(default_factory=list)  # in its siblings' lists

    @property
    def latest(self) -> Listed:
        return next(reversed(self.versions.values()))

    @property
    def offer(self) -> PriceAndStock | None:
        return self.latest.offer

    @property
    def changed_markup(self) -> bool:
        return len({each.template for each in self.versions.values()}) > 1

    def stands_at(self, offer: PriceAndStock | None) -> bool:
        """While a price wavers, any of its values counts as the present one."""
        since = self.latest.since
        return any(each.offer == offer for n, each in self.versions.items() if n >= since)

    def has_had(self, cents: int) -> bool:
        return any(each.offer and each.offer.cents == cents for each in self.versions.values())


class Pages:
    def __init__(self) -> None:
        self.by_name: dict[str, Page] = {}
        self.by_link: dict[str, Page] = {}

    def see(self, event: Event, now_s: float) -> None:
        if isinstance(event, Stocked):
            page = Page(event.page, event.host, event.fresh_for, event.members_only)
            self.by_name[event.page] = page
            self.by_link.update(dict.fromkeys(event.links, page))
        elif isinstance(event, Listed):
            self.by_name[event.page].versions[event.version] = event
        elif isinstance(event, Served):
            page = self.by_name[event.page]
            said = page.versions[event.version].offer
            if event.flaw == "future sale":  # the row gives today's price too
                page.own.append(Serving(now_s, event.version, said, event.via, None))
            if said and event.flaw:
                said = said._replace(cents=event.false_cents) if event.false_cents else None
            servings = page.rows if event.via == "sibling" else page.own
            servings.append(Serving(now_s, event.version, said, event.via, event.flaw))
