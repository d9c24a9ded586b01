"""Each subject's changes as the model works them out, and which of them a matcher can have read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, partial
from typing import Any

from sim.oracle.changes import Change, Look
from sim.oracle.series import indicator, over_low
from sim.scenarios.faults.model.events import Committed, Event, Floated, Message, Spans, Stocked
from sim.scenarios.faults.model.pages import Page, Pages
from sim.scenarios.faults.model.timeline import Timeline


@dataclass
class Subject:
    changes: list[Change] = field(default_factory=lambda: [Change()])  # by number
    # When each look became possible, and the time until which it is fresh.
    looks: list[tuple[float, int, int, float]] = field(default_factory=lambda: [(0, 0, 0, 0)])
    handed: int = 0  # the last change that the matcher has taken
    parked: dict[str, int] = field(default_factory=dict)
    # Of a product.
    page: Page | None = None
    stored: Any = None
    rejected: set[int] = field(default_factory=set)  # by an admin
    timeline: Timeline = field(default_factory=Timeline)
    # Of a symbol.
    closes: tuple[Fraction, ...] = ()
    open: Fraction = Fraction()
    days_begin: list[int] = field(default_factory=list)

    @property
    def is_symbol(self) -> bool:
        return bool(self.closes)

    @property
    def matched(self) -> range:
        """The last change that any one alert can have met."""
        return range(min(self.parked.values(), default=self.handed + 1) - 1, self.handed + 1)

    def looks_of(self, commit: Committed) -> Iterator[Look]:
        for committed_s, number, at, fresh_until in reversed(self.looks):
            yield Look(number, at, commit.at <= fresh_until)
            if committed_s < commit.began_s:
                return

    def read(self, look: Look) -> Change:
        change = self.changes[look.number]._replace(at=look.at, moved=False, split=None)
        # For a symbol the matcher works out by itself a series that is new.
        return change._replace(derived=None) if self.is_symbol else change


class Subjects(defaultdict[str, Subject]):
    def __init__(self) -> None:
        super().__init__(Subject)
        self.spans = Spans()
        self.pages = Pages()

    def page_of(self, id: str) -> Page:
        page = self[id].page
        assert page is not None, f"{id} is not a product"
        return page

    def watched(self) -> Iterator[tuple[str, Subject, Page]]:
        """The products that somebody has an alert on."""
        for id, each in self.items():
            product = each.stored
            if each.page and product and product.watch.watchers and not product.merged_into:
                yield id, each, each.page

    def see(self, event: Event, now_s: float) -> None:
        self.pages.see(event, now_s)
        if isinstance(event, Spans):
            self.spans = event
        elif isinstance(event, Stocked):
            for url, id in event.links.items():
                self[id].page = self.pages.by_link[url]
        elif isinstance(event, Floated):
            symbol = self[event.subject]
            symbol.closes, symbol.days_begin = tuple(map(Fraction, event.closes)), [*event.days]
            symbol.open = symbol.closes[-1]
            symbol.changes = [_quoted(symbol, 0, None)]
        elif isinstance(event, Committed):
            self._note(event, now_s)

    def _note(self, commit: Committed, now_s: float) -> None:
        products = [product for product in commit.table("products").values() if product]
        for product in products:
            subject = self[product.id]
            # A variant that was found in a sibling's list has an id that no link gives.
            subject.page, subject.stored = subject.page or self.pages.by_link[product.url], product
            subject.timeline.note(commit, product.id, product.shown)
        for message in commit.messages("Changed"):
            subject, said = self[message["subject"]], message["change"]
            subject.changes.append(
                _tick(subject, said) if subject.is_symbol else self._offer(subject, said)
            )
        for product in products:
            if product.confirmed:
                subject, at = self[product.id], product.confirmed.at
                until = 0 if _is_doubted(product) else at + self.page_of(product.id).fresh_for
                subject.looks.append((now_s, len(subject.changes) - 1, at, until))
        for id, board in commit.table("boards").items():
            self[id].looks.append((now_s, len(self[id].changes) - 1, board.at, 0))
        for id, quote in commit.table("quotes").items():
            until = float("inf") if quote.heard_at and not quote.suspected else 0
            self[id].looks.append((now_s, len(self[id].changes) - 1, quote.at, until))

    def note_parked(self, event: Event) -> None:
        """Last of all, since a commit's commands met the backlog as it was before."""
        for key, record in event.table("parked").items() if isinstance(event, Committed) else ():
            parked = self[key.partition("|")[0]].parked
            if record:
                parked[key] = record.change.number
            else:
                parked.pop(key, None)

    def _offer(self, product: Subject, said: Message) -> Change:
        last, price, buyable = product.changes[-1], said.get("price"), said["values"].get("price")
        if (last.price, last.buyable) == (price, buyable):
            return last._replace(at=said["at"], moved=False)
        if price is None or buyable is None:
            return Change(said["at"], price, moved=True)
        earlier, at = product.timeline.before(price, said["at"])
        lows = partial(over_low, price, earlier, at, self.spans.day)
        derived = frozenset((*said["values"], "over_low"))
        return Change(said["at"], price, buyable, cache(lows), derived, moved=True)


def _is_doubted(product: Any) -> bool:
    """Something suggests that its price has gone, or only a 304 says that it has not."""
    validators, leads = product.verification.validators, product.leads
    return bool(
        product.hold
        or leads.row_differs
        or leads.tile_alarms.open
        or (leads.tile and leads.tile.differs)
        or (product.failure and product.failure.cause.lasting)
        or product.shown.value != product.confirmed.cents
        or (validators and validators.stamps.skipped)
    )


def _tick(symbol: Subject, said: Message) -> Change:
    split = Fraction(*said["rescale"]) if "rescale" in said else None
    price = Fraction(said["values"]["price"])
    if split:
        symbol.closes = tuple(close * split for close in symbol.closes)
        symbol.open *= split
    elif symbol.days_begin and said["at"] >= symbol.days_begin[0]:
        symbol.days_begin = [at for at in symbol.days_begin if at > said["at"]]
        symbol.closes, symbol.open = (*symbol.closes, price), price
    else:
        symbol.closes = (*symbol.closes[:-1], price)
    return _quoted(symbol, said["at"], frozenset(said["values"]))._replace(split=split)


def _quoted(symbol: Subject, at: int, derived: frozenset[str] | None) -> Change:
    price = int(symbol.closes[-1])
    return Change(at, price, price, cache(partial(indicator, symbol.open, symbol.closes)), derived)
