"""One seed's run: faults first, then a healed world in which everything must come right."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from random import Random
from unittest.mock import patch

from msgspec import Struct

from actors.core.owner import Fenced
from sim.scenarios.faults.model import Model
from sim.scenarios.faults.model.checker import Violation
from sim.scenarios.faults.model.events import Failed
from sim.scenarios.faults.mutations import Mutation
from sim.scenarios.faults.plan import FAULTS_FOR_S, HEALING_S_MAX, draw_plan
from sim.scenarios.faults.world import actions
from sim.scenarios.faults.world.loop import Stuck
from sim.scenarios.faults.world.sequels import SEQUELS
from sim.scenarios.faults.world.stage import Stage, Tracer
from sim.scenarios.faults.world.world import World

_LOOK_EVERY_S = 0.5
_HEALING_S_AFTER_VIOLATION = 30


class Verdict(Struct):
    seed: int
    digest: str  # of the trace
    violations: list[Violation]
    faults: dict[str, int]
    checked: dict[str, int]


def run_seed(
    seed: int,
    mutation: Mutation | None = None,
    tracer: Tracer | None = None,
    storm: Sequence[str] = (),
) -> Verdict:
    random = Random(seed)
    plan = draw_plan(random, [*storm, *(mutation.storm if mutation else ())])
    stage = Stage(plan, random, Model(plan.skew_s), tracer)
    with ExitStack() as stack:
        for name, value in {**plan.bounds, **(mutation.patches if mutation else {})}.items():
            stack.enter_context(patch(name, value))
        stack.enter_context(errors_told(lambda text: stage.tell(Failed(text))))
        try:
            stage.loop.play(_story(World(stage, mutation)), stage.world)
        except Stuck as stuck:
            stage.tell(Failed(str(stuck)))
    model, digest = stage.model, stage.digest.hexdigest()
    return Verdict(seed, digest, model.violations, dict(stage.faults), dict(model.checked))


async def _story(world: World) -> None:
    stage, model = world.stage, world.stage.model
    try:
        for name in world.names:
            world.cluster.start(name)
        actions.schedule(world)
        await asyncio.sleep(FAULTS_FOR_S)
        world.heal()
        await _settle(world)
        for name, sequel in SEQUELS.items():
            if name in stage.plan.untidiness.extras and not model.violations:
                await sequel(world.sites["busy.example"], partial(_settle, world))
        for process in (stage.world, *world.cluster.actors):
            for error in process.errors():
                if not isinstance(error, Fenced):  # the poller's task ends so after a takeover
                    stage.tell(Failed(f"a task of {process} raised {error!r}"))
        stage.trace("the end")
    finally:
        stage.over = True
        world.cluster.close()
        for task in stage.world.tasks:
            if task is not asyncio.current_task():
                task.cancel()


async def _settle(world: World) -> None:
    """Waits until nothing is outstanding, or for as long as that may take."""
    loop, model = world.stage.loop, world.stage.model
    began_s = loop.now_s
    while world.users.waiting or world.exchange.busy or not model.settled():
        patience_s = _HEALING_S_AFTER_VIOLATION if model.violations else HEALING_S_MAX
        if loop.now_s > began_s + patience_s:
            model.conclude(loop.now_s)
            break
        await asyncio.sleep(_LOOK_EVERY_S)


@contextmanager
def errors_told(tell: Callable[[str], object]) -> Iterator[None]:
    """An error that an actor logs and survives is a failure too. Warnings are to be expected."""

    class Teller(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.levelno >= logging.ERROR:
                cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
                tell(record.getMessage() + cause)

    with patch.object(logging.getLogger(), "handlers", [Teller()]):
        yield
