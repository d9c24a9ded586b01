"""What every actor offers its runtime."""

from abc import ABC, abstractmethod

from msgspec import Struct

from actors.core.context import Context
from actors.core.metrics import Counts

# Long enough for deliveries that are on their way to end, so that a clean stop repeats none.
STOP_WAIT_S = 15
# Longer than any call that a loop waits for.
STALL_S = 15


class Health(Struct):
    name: str
    problem: str | None  # why it cannot do its job now
    quiet_s: float  # since its loop last came round
    counts: Counts  # since it started
    lag_s: float = 0  # the age of the oldest input in its last turn
    failing_chores: list[str] = []  # why each failed; they are being tried again


class Actor(ABC):
    def __init__(self, name: str, context: Context) -> None:
        self.name = name
        self.context = context
        self.counts = Counts()
        self.problem: str | None = "starting"
        self.stopping = False
        self.lag_s = 0.0
        self._beat_s = context.clock.monotonic_s()

    @abstractmethod
    async def run(self) -> None:
        """Returns only after `stop`. If it raises, the runtime replaces the actor."""

    async def stop(self) -> None:
        self.stopping = True

    def beat(self, problem: str | None = None) -> None:
        self._beat_s = self.context.clock.monotonic_s()
        self.problem = problem

    async def health(self) -> Health:
        quiet_s = self.context.clock.monotonic_s() - self._beat_s
        problem = "its loop has stalled" if quiet_s > STALL_S else self.problem
        return Health(self.name, problem, quiet_s, self.counts.copy(), self.lag_s)
