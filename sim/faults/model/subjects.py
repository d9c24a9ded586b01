"""Each subject's changes as the model works them out, and which of them a matcher can have read."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, partial
from typing import Any

from sim.faults.model.events import Committed, Event, Floated, Listed, Message, Spans
from sim.oracle.changes import Change, Look
from sim.oracle.series import indicator, over_low


@dataclass
class Subject:
    changes: list[Change] = field(default_factory=lambda: [Change()])  # by number
    # When each look became possible, and the time until which it is fresh.
    looks: list[tuple[float, int, int, float]] = field(default_factory=lambda: [(0, 0, 0, 0)])
    handed: int = 0  # the last change that the matcher has taken
    parked: dict[str, int] = field(default_factory=dict)
    # Of a product.
    fresh_for: int = 0
    segments: dict[int, Any] = field(default_factory=dict)  # by when they began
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

    def see(self, event: Event, now_s: float) -> None:
        if isinstance(event, Spans):
            self.spans = event
        elif isinstance(event, Listed):
            for link in event.links:
                self[link].fresh_for = event.fresh_for
        elif isinstance(event, Floated):
            symbol = self[event.subject]
            symbol.closes, symbol.days_begin = tuple(map(Fraction, event.closes)), [*event.days]
            symbol.open = symbol.closes[-1]
            symbol.changes = [_quoted(symbol, 0, None)]
        elif isinstance(event, Committed):
            self._note(event, now_s)

    def _note(self, commit: Committed, now_s: float) -> None:
        products = [product for product in commit.table("products").values() if product]
        for segment in (*commit.table("segments").values(), *(p.shown for p in products)):
            if segment:
                self[segment.subject].segments[segment.first_seen] = segment
        for message in commit.messages("Changed"):
            subject, said = self[message["subject"]], message["change"]
            subject.changes.append(
                _tick(subject, said) if subject.is_symbol else self._offer(subject, said)
            )
        for product in products:
            if product.confirmed:
                subject, at = self[product.id], product.confirmed.at
                subject.looks.append((now_s, len(subject.changes) - 1, at, at + subject.fresh_for))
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
        last, price, buyable = product.changes[-1], said["price"], said["values"].get("price")
        if (last.price, last.buyable) == (price, buyable):
            return last._replace(at=said["at"], moved=False)
        if buyable is None:
            return Change(said["at"], price, moved=True)
        segments = [product.segments[at] for at in sorted(product.segments)]
        offers = [None, *((each.value, each.availability) for each in segments)]
        moves = [n for n in range(len(segments)) if offers[n] != offers[n + 1]]
        n = moves[min(sum(each.moved for each in product.changes), len(moves) - 1)]
        lows = partial(over_low, price, segments[:n], segments[n].first_seen, self.spans.day)
        derived = frozenset((*said["values"], "over_low"))
        return Change(said["at"], price, buyable, cache(lows), derived, moved=True)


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
