"""One product's history as it is stored, and what the latest commit did to it."""

from itertools import chain
from typing import Any

from sim.scenarios.faults.model.events import Committed


class Timeline:
    def __init__(self) -> None:
        self.segments: list[Any] = []  # in order; the last is the open one
        self.written: list[tuple[Any, Any]] = []  # each as it was, or None, and as it is
        self.removed: list[Any] = []
        self._closed: dict[str, list[Any]] = {}  # by the key of their block
        self._moved_at = 0  # when the segment of the last confirmed move to a buyable price began

    def note(self, commit: Committed, id: str, shown: Any) -> None:
        for key, block in commit.table("segments").items():
            if key.partition("|")[0] == id:
                self._closed[key] = block.segments() if block else []
        before = {_name(segment): segment for segment in self.segments}
        closed = sorted(chain(*self._closed.values()), key=lambda each: each.first_seen)
        self.segments = [*closed, shown] if shown else closed
        pairs = [(before.pop(_name(segment), None), segment) for segment in self.segments]
        self.written = [(old, new) for old, new in pairs if old != new]
        self.removed = list(before.values())

    def before(self, cents: int, at: int) -> tuple[list[Any], int]:
        """The segments before the one that the latest commit confirmed, and the time it did so.

        A lead may have opened that segment already. Moves must be asked about in their order.
        """
        for old, new in self.written:
            if (
                (new.value, new.availability != "out_of_stock") == (cents, True)
                and new.first_seen > self._moved_at
                and new.last_seen >= at
            ):
                self._moved_at = new.first_seen
                earlier = self.segments[: self.segments.index(new)]
                return earlier, max(at, old.last_seen + 1 if old else new.first_seen)
        return self.segments[:-1], at


def _name(segment: Any) -> tuple[int, int, str]:
    return segment.first_seen, segment.value, segment.availability
