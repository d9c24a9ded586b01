"""What Lowtide promises, stated a second time. Nothing here imports the product.

The model sees only what crosses the world's borders: commits as they land, log entries, requests
to shops, and deliveries. Each checker keeps one concern.
"""

from collections import Counter

from sim.scenarios.faults.model.alerts import Alerts
from sim.scenarios.faults.model.catalogs import Catalogs
from sim.scenarios.faults.model.checker import Checker, Violation
from sim.scenarios.faults.model.crowd import Crowd
from sim.scenarios.faults.model.deliveries import Deliveries
from sim.scenarios.faults.model.derived import Series, Ticks
from sim.scenarios.faults.model.events import Event
from sim.scenarios.faults.model.history import History
from sim.scenarios.faults.model.owners import Fence, HandOffs, LogEntries, Soundness
from sim.scenarios.faults.model.politeness import BackOff, Limit, RetryAfter, Robots
from sim.scenarios.faults.model.subjects import Subjects
from sim.scenarios.faults.model.truth import Changes, Drops, Freshness, Identity, Rejections

# `settled` stops at the first with work outstanding, so the slowest to ask comes last.
CHECKERS: tuple[type[Checker], ...] = (
    Limit,
    RetryAfter,
    BackOff,
    Robots,
    Fence,
    Soundness,
    HandOffs,
    LogEntries,
    Changes,
    Freshness,
    Rejections,
    Identity,
    Drops,
    History,
    Crowd,
    Catalogs,
    Ticks,
    Deliveries,
    Series,
    Alerts,
)


class Model:
    def __init__(self, skew_s: float) -> None:
        self.violations: list[Violation] = []
        self.checked: Counter[str] = Counter()
        self._subjects = Subjects()
        self._checkers = [
            kind(self.violations, self.checked, self._subjects, skew_s) for kind in CHECKERS
        ]

    def see(self, event: Event, now_s: float) -> None:
        self._subjects.see(event, now_s)
        for checker in self._checkers:
            checker.now_s = now_s
            checker.see(event)
        self._subjects.note_parked(event)

    def settled(self) -> bool:
        return not any(any(checker.outstanding()) for checker in self._checkers)

    def conclude(self, now_s: float) -> None:
        for checker in self._checkers:
            checker.now_s = now_s
            for text in checker.outstanding():
                checker.fail(f"in the end, {text}")
