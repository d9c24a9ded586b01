"""Which reports may move a shown price, and what may earn an install trust."""

from collections import defaultdict
from typing import Any

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import Appended, Committed, Enrolled, Event, Message
from sim.scenarios.faults.model.pages import Page

_TRUSTED_FROM = 50
_NEAR_PERCENT = 10


class Crowd(Checker):
    name = "crowd"

    def begin(self) -> None:
        self._reports: dict[tuple[Page, int], list[Message]] = defaultdict(list)
        self._scores: dict[str, int] = {}
        self._once_trusted: set[str] = set()

    def see(self, event: Event) -> None:
        if isinstance(event, Enrolled):
            self._note_score(event.install, event.score)
        elif isinstance(event, Appended):
            for report in (each for each in event.messages if each["type"] == "Reported"):
                self.checked["reports"] += 1
                page = self.subjects.page_of(report["subject"])
                self._reports[page, report["cents"]].append(report)
        elif isinstance(event, Committed):
            for trust in event.table("trust").values():
                self._check_trust(trust)
            for id in event.table("products"):
                for before, segment in self.subjects[id].timeline.written:
                    if before is None and segment.source == "crowd":
                        self._check_shown(id, segment)

    def _note_score(self, install: str, score: int) -> None:
        self._scores[install] = score
        if score >= _TRUSTED_FROM:
            self._once_trusted.add(install)

    def _check_trust(self, trust: Any) -> None:
        self.checked["trust updates"] += 1
        was_right = any(
            page.has_had(cents) and report["install"] == trust.install
            for (page, cents), reports in self._reports.items()
            for report in reports
        )
        if trust.score > max(self._scores[trust.install], 0) and not was_right:
            self.fail(f"{trust.install} gained trust, though it has only lied")
        self._note_score(trust.install, trust.score)

    def _check_shown(self, id: str, segment: Any) -> None:
        """It takes one trusted install, or two on different networks for a large move."""
        reports = self._reports[self.subjects.page_of(id), segment.value]
        networks = {each["network"] for each in reports if each["install"] in self._once_trusted}
        confirmed = [change.price for change in self.subjects[id].changes if change.price]
        near = any(100 * abs(segment.value - each) <= _NEAR_PERCENT * each for each in confirmed)
        if len(networks) < (1 if near else 2):
            self.fail(f"{segment} rests on trusted installs in {len(networks)} networks")
