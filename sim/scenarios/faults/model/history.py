"""History is in order, holds what somebody saw, and keeps what the shop said."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import Committed, offer_at


class History(Checker):
    name = "history"

    def see_commit(self, commit: Committed) -> None:
        for id in commit.table("products"):
            timeline = self.subjects[id].timeline
            for segment in timeline.removed:
                # Only prices from crowd reports are ever withdrawn.
                if segment.source != "crowd":
                    self.fail(f"{segment} was lost")
            for before, segment in timeline.written:
                if before is None:
                    self._check_new(id, segment)
                elif segment.last_seen < before.last_seen:
                    self.fail(f"{before} shrank to {segment}")
            for earlier, later in pairwise(timeline.segments):
                if later.first_seen <= earlier.last_seen:
                    self.fail(f"{later} begins before {earlier} ends")

    def outstanding(self) -> Iterator[str]:
        for id, subject, page in self.subjects.watched():
            shown, confirmed = subject.stored.shown, subject.stored.confirmed
            # While a price is held no fetch is accepted, so nothing can correct a lead.
            if not confirmed or subject.stored.hold:
                continue
            offer = offer_at(shown.value, shown.availability)
            if offer != offer_at(confirmed.cents, confirmed.availability):
                yield f"the history of {id} ends at {offer}, but its shop says {page.offer}"

    def _check_new(self, id: str, segment: Any) -> None:
        """The `crowd` check knows what was reported."""
        self.checked[f"segments by {segment.source}"] += 1
        subject, offer = self.subjects[id], offer_at(segment.value, segment.availability)
        if segment.source == "sibling":
            if all(row.said != offer for row in self.subjects.page_of(id).rows):
                self.fail(f"{segment} was in no sibling's list")
        elif segment.source != "crowd" and not any(
            (change.price, change.buyable is not None) == offer for change in subject.changes
        ):
            self.fail(f"{segment} was never confirmed")
