"""All that a matcher needs to know about a kind of subject."""

from abc import ABC, abstractmethod
from typing import ClassVar

from actors.core.context import Context
from actors.core.messages import Create
from actors.core.turn import Turn
from lowtide.alerts.alert import Alert
from lowtide.alerts.notification import About
from lowtide.alerts.rules import Rule
from lowtide.alerts.transitions import Latest
from lowtide.changes import Change


class Handler(ABC):
    """One turn's view of the subjects of one kind."""

    # Its shard passes on every tick, so it is told which series to derive, but no levels.
    streams: ClassVar[bool] = False
    scheduled: ClassVar[bool] = False  # its alerts' targets decide how often it is fetched
    words_depend_on_rule: ClassVar[bool] = True

    def __init__(self, turn: Turn, context: Context) -> None:
        self.turn, self.context = turn, context

    @abstractmethod
    async def load(self, ids: list[str]) -> None: ...

    @abstractmethod
    async def latest(self, id: str, series: str | None) -> Latest:
        """`series` is the derived one that the alert in hand needs."""

    @abstractmethod
    async def describe(self, rule: Rule, change: Change) -> About: ...

    async def moved_to(self, alert: Alert) -> str | None:
        """The subject that has taken the place of this alert's, for its owner."""
        return None

    async def add_subject(self, command: Create) -> None:  # noqa: B027 - only products need it
        """Have the shard make a new alert's subject, if there is none yet."""

    async def caught_up(self, alert: Alert) -> Alert:
        """The alert, re-armed if it missed a recovery while it was paused."""
        return alert
