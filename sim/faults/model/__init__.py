"""What Lowtide promises, stated a second time. Nothing here imports the product.

The model sees only what crosses the world's borders: commits as they land, log entries, requests
to shops, and deliveries. Each checker keeps one concern.
"""

from collections import Counter

from sim.faults.model.alerts import Alerts
from sim.faults.model.catalogs import Catalogs
from sim.faults.model.checker import Checker, Violation
from sim.faults.model.crowd import Crowd
from sim.faults.model.deliveries import Deliveries
from sim.faults.model.derived import Series, Ticks
from sim.faults.model.events import Event
from sim.faults.model.history import History
from sim.faults.model.owners import Fence, HandOffs, LogEntries, Soundness
from sim.faults.model.politeness import BackOff, Limit, RetryAfter, Robots
from sim.faults.model.subjects import Subjects
from sim.faults.model.truth import Changes, Drops, Freshness, Identity, Rejections

# The dearest to ask whether anything is outstanding comes last.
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
