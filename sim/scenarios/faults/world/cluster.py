"""Hosts the real actors and carries their calls, with the faults that Ray allows."""

import asyncio
import pickle
from collections import Counter
from collections.abc import Callable
from typing import Any

from actors.core.actor import Actor
from actors.core.context import Clock, Context, Peers, Unreachable
from actors.core.owner import Fenced
from actors.roles import make_actor
from sim.scenarios.faults.model.events import Failed, Started
from sim.scenarios.faults.world.loop import Process
from sim.scenarios.faults.world.stage import Stage

Answer = asyncio.Future[bytes | Unreachable]


class Cluster:
    def __init__(self, stage: Stage, equip: Callable[[Process], Context]) -> None:
        self.stage = stage
        self.current: dict[str, Process] = {}
        self.actors: dict[Process, Actor] = {}
        self._equip = equip
        self._lives: Counter[str] = Counter()
        self._misled: dict[tuple[Process, str], Process] = {}  # callers that reach an old actor
        self._closed = False

    def start(self, name: str) -> None:
        if self._closed:
            return
        process = self.current[name] = Process(name, self._lives[name])
        self._lives[name] += 1
        self.actors[process] = make_actor(name, self._equip(process))
        self.stage.tell(Started(str(process)))
        self.stage.spawn(self._run(process), process)

    def crash(self, process: Process) -> None:
        if process.alive and process in self.actors:
            process.kill()
            if self.current[process.name] is process:
                self.stage.later(self.stage.random.uniform(0.05, 1.5), self.start, process.name)

    def take_over(self, old: Process) -> None:
        """Replace an actor that is only thought to be dead. Some callers go on reaching it."""
        if old.alive and self.current.get(old.name) is old:
            random = self.stage.random
            for caller in self.current.values():
                if random.random() < 0.5:
                    self._misled[caller, old.name] = old
            self.start(old.name)
            self.stage.later(random.uniform(2, 12), self._retire, old)

    def route(self, caller: Process, name: str) -> Process | None:
        for process in (self._misled.get((caller, name)), self.current.get(name)):
            if process and process.alive:
                return process
        return None

    def close(self) -> None:
        self._closed = True
        for process in self.actors:
            process.kill()

    def _retire(self, old: Process) -> None:
        if old.alive:
            self.stage.fault("old actor killed", old)
            self.crash(old)

    async def _run(self, process: Process) -> None:
        try:
            await self.actors[process].run()
        except* Fenced:
            self.stage.fault("fenced", process)
        except* Exception as errors:
            self.stage.tell(Failed(f"{process} raised {errors.exceptions[0]!r}"))
        self.stage.later(0, self.crash, process)


class FaultyPeers(Peers):
    def __init__(self, cluster: Cluster, caller: Process, clock: Clock) -> None:
        super().__init__(clock)
        self._cluster, self._stage, self._caller = cluster, cluster.stage, caller

    async def call(self, name: str, method: str, *args: object, timeout_s: float = 5) -> Any:
        stage, caller = self._stage, self._caller
        answer: Answer = stage.loop.create_future()
        request = name, method, pickle.dumps(args)
        if stage.strikes("wake-up lost" if method == "wake" else "call lost", caller):
            stage.later(stage.random.uniform(0, 1), _settle, answer, Unreachable("no connection"))
        else:
            # When a call runs twice, the caller hears from only one of the two.
            answers = [answer]
            if stage.strikes("call repeated", caller):
                answers.insert(stage.random.randrange(2), stage.loop.create_future())
            delay_s = 0.0
            for each in answers:
                stage.later(delay_s + self._journey_s(), self._arrive, *request, each)
                delay_s = stage.random.uniform(0, 1)
        timer = stage.loop.call_later(timeout_s, _settle, answer, Unreachable("no answer in time"))
        result = await answer
        timer.cancel()
        if isinstance(result, Unreachable):
            raise result
        return pickle.loads(result)

    def _journey_s(self) -> float:
        if self._stage.strikes("call delayed", self._caller):
            return self._stage.random.expovariate(1)
        return self._stage.random.uniform(0.0005, 0.005)

    def _arrive(self, name: str, method: str, args: bytes, answer: Answer) -> None:
        process = self._cluster.route(self._caller, name)
        if process is None:
            _settle(answer, Unreachable(f"{name} is not running"))
        else:
            self._stage.spawn(self._serve(process, method, args, answer), process)

    async def _serve(self, process: Process, method: str, args: bytes, answer: Answer) -> None:
        stage, actor = self._stage, self._cluster.actors[process]
        result: bytes | Unreachable = Unreachable(f"{process.name} died")
        try:
            result = pickle.dumps(await getattr(actor, method)(*pickle.loads(args)))
        except Unreachable as error:
            result = error
        except Exception as error:
            stage.tell(Failed(f"{method} of {process} raised {error!r}"))
        finally:
            if stage.strikes("call reply lost", self._caller):
                result = Unreachable("the connection broke")
            stage.later(self._journey_s(), _settle, answer, result)


def _settle(answer: Answer, result: bytes | Unreachable) -> None:
    if not answer.done():
        answer.set_result(result)
