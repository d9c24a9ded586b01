"""Tells a correction of how a page is read from a change of its price."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.observations import Observation, cents_of, place_of
from lowtide.reading import Hints
from lowtide.reading.model import Candidate, Evidence


class Choice(Struct, frozen=True):
    """The candidate that a person named as a product's price."""

    signal: str
    place: str
    cents: int  # what it gave then

    @classmethod
    def of(cls, candidate: Candidate, cents: int) -> "Choice":
        return cls(candidate.evidence.signal, candidate.evidence.place, cents)

    @property
    def where(self) -> str:
        return place_of(Evidence(self.signal, self.place, ""))

    def names(self, candidate: Candidate) -> bool:
        return (candidate.evidence.signal, candidate.evidence.place) == (self.signal, self.place)


class Earlier(NamedTuple):
    """The last accepted reading."""

    cents: int
    place: str
    lost: bool  # the page has since been unreadable or in doubt, so it may have been redesigned


def cents_at(place: str, seen: Observation) -> int | None:
    found = (each for each in seen.candidates if place_of(each.evidence) == place)
    return next((cents_of(each.amount, seen.currency) for each in found), None)


def is_rescaled(before: int, after: int) -> bool:
    """The same digits, with the decimal mark read elsewhere. The smaller one may be rounded."""
    low, high = sorted((before, after))
    return any(abs(low * scale - high) < scale for scale in (100, 1000))


def was_misread(earlier: Earlier, seen: Observation) -> bool:
    """For a page that is read in a new way, and gives a new price."""
    assert seen.cents is not None
    there = cents_at(earlier.place, seen)
    if seen.place == earlier.place or there == seen.cents:
        return is_rescaled(earlier.cents, seen.cents)  # otherwise the old way would see it too
    return there == earlier.cents or not earlier.lost


def with_choice(hints: Hints, choice: Choice | None) -> Hints:
    if choice is None:
        return hints
    return replace(hints, chosen_signal=choice.signal, chosen_place=choice.place)
