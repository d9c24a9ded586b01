"""What every checker offers the model."""

from collections import Counter
from collections.abc import Iterable
from typing import ClassVar

from msgspec import Struct

from sim.scenarios.faults.model.events import Committed, Event
from sim.scenarios.faults.model.subjects import Subjects

# One fault sets off many more, which say nothing new.
_VIOLATIONS_A_CHECKER = 3


class Violation(Struct, frozen=True):
    check: str
    at_s: float
    text: str


class Checker:
    name: ClassVar[str]

    def __init__(
        self, violations: list[Violation], checked: Counter[str], subjects: Subjects, skew_s: float
    ) -> None:
        self.subjects = subjects
        self.now_s = 0.0
        self.skew_s = skew_s
        self.checked = checked  # how often each case came up, to show that it was not passed idly
        self._violations = violations
        self.begin()

    def begin(self) -> None:
        """Set up what the checker remembers."""

    def see(self, event: Event) -> None:
        """Call `fail` for what must never happen."""
        if isinstance(event, Committed):
            self.see_commit(event)

    def see_commit(self, commit: Committed) -> None:
        """All that most checkers need to see."""

    def outstanding(self) -> Iterable[str]:
        """What is not yet as it must be in the end."""
        return ()

    def fail(self, text: str) -> None:
        if sum(each.check == self.name for each in self._violations) < _VIOLATIONS_A_CHECKER:
            self._violations.append(Violation(self.name, round(self.now_s, 4), text))
