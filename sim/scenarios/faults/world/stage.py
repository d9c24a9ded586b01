"""What all parts of the world share: time, chance, the trace, and the model that looks on."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine
from functools import cached_property
from hashlib import blake2b
from random import Random
from typing import Any

from actors.core.context import Clock
from lowtide.alerts.alert import Alert
from sim.scenarios.faults.model import Model
from sim.scenarios.faults.model.events import START, Committed, Event, Fault
from sim.scenarios.faults.plan import Plan
from sim.scenarios.faults.world.loop import Process, VirtualLoop

Tracer = Callable[[str], object]


class Stage:
    def __init__(self, plan: Plan, random: Random, model: Model, tracer: Tracer | None) -> None:
        self.plan, self.random, self.model = plan, random, model
        self.loop = VirtualLoop()
        self.world = Process("world")
        self.healed = False
        self.over = False  # the verdict is in, and what still happens is only the winding down
        self.faults: Counter[str] = Counter()
        self.alerts: dict[str, Alert | None] = {}  # as stored, so that users need not decode them
        self.digest = blake2b(digest_size=8)
        self._tracer = tracer
        self._context = self.world.context()
        self._outages: dict[str, float] = {}

    def trace(self, text: str) -> None:
        if self.over:
            return
        line = f"{self.loop.now_s:10.4f} {text}"
        self.digest.update(line.encode())
        if self._tracer:
            self._tracer(line)

    def tell(self, event: Event) -> None:
        if isinstance(event, Committed):
            self.alerts |= event.table("alerts")
        if not self.over:
            self.trace(str(event))
            self.model.see(event, self.loop.now_s)

    def fault(self, kind: str, victim: object, for_s: float = 0) -> None:
        self.faults[kind] += 1
        self.tell(Fault(kind, str(victim), round(for_s, 3)))

    def strikes(self, kind: str, victim: object) -> bool:
        """Whether one of the plan's faults happens here."""
        if self.healed or self.random.random() >= self.plan.chances.get(kind, 0):
            return False
        self.fault(kind, victim)
        return True

    def begin_outage(self, kind: str, victim: str, for_s: float) -> None:
        self._outages[f"{kind} {victim}"] = self.loop.now_s + for_s
        self.fault(kind, victim, for_s)

    def suffers(self, kind: str, victim: str) -> bool:
        return not self.healed and self.loop.now_s < self._outages.get(f"{kind} {victim}", 0)

    def later(self, delay_s: float, action: Callable[..., object], *args: object) -> None:
        """It happens whatever becomes of the process that caused it."""
        self.loop.call_later(delay_s, action, *args, context=self._context)

    def spawn(self, work: Coroutine[Any, Any, object], process: Process) -> asyncio.Task[Any]:
        return self.loop.create_task(work, context=process.context())

    def pause(self, least_s: float, most_s: float) -> Coroutine[Any, Any, None]:
        return asyncio.sleep(self.random.uniform(least_s, most_s))


class SkewedClock(Clock):
    def __init__(self, stage: Stage) -> None:
        self._loop = stage.loop
        self._skew_s = stage.random.uniform(-1, 1) * stage.plan.skew_s
        self._uptime_s = stage.random.uniform(0, 10_000)
        self.last_read = START, 0.0  # what it said, and when

    def now(self) -> int:
        self.last_read = START + int((self._loop.now_s + self._skew_s) * 1000), self._loop.now_s
        return self.last_read[0]

    @cached_property
    def boot(self) -> None:
        return None  # each process may be on a machine of its own

    def monotonic_s(self) -> float:
        return self._uptime_s + self._loop.now_s
