"""An event loop on virtual time, whose tasks belong to processes that can be frozen or killed.

Libraries that fast-forward asyncio's own loop cannot hold back one process's callbacks while the
others go on, which is what a stall is. Callbacks due at one time run in the order they were made.
"""

import asyncio
import heapq
import itertools
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

_STEPS_AN_INSTANT_MAX = 200_000


class Stuck(Exception):
    """Time cannot move on."""


@dataclass(eq=False)
class Process:
    name: str
    life: int = 0  # how many had this name before
    alive: bool = True
    frozen_until_s: float = 0
    tasks: list[asyncio.Task[Any]] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name}#{self.life}"

    def context(self) -> Context:
        context = Context()
        context.run(_PROCESS.set, self)
        return context

    def errors(self) -> list[BaseException]:
        ended = [task for task in self.tasks if task.done() and not task.cancelled()]
        return [error for task in ended if (error := task.exception())]

    def forget_ended_tasks(self) -> None:
        self.tasks = [task for task in self.tasks if not task.done()]

    def kill(self) -> None:
        self.alive = False
        for task in self.tasks:
            task.cancel()


_PROCESS: ContextVar[Process] = ContextVar("process")


class _Call:
    __slots__ = ("args", "callback", "context")

    def __init__(self, callback: Callable[..., object], *args: Any, context: Any = None) -> None:
        self.callback: Callable[..., object] | None = callback
        self.args = args
        self.context: Context = copy_context() if context is None else context

    def cancel(self) -> None:
        self.callback = None


class VirtualLoop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.set_debug(False)
        self.now_s = 0.0
        self._due: deque[_Call] = deque()
        self._later: list[tuple[float, int, _Call]] = []
        self._order = itertools.count()

    def time(self) -> float:
        return self.now_s

    def call_soon(self, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        self._due.append(call := _Call(*args, **options))
        return call

    def call_at(self, when: float, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        call = _Call(*args, **options)
        heapq.heappush(self._later, (when, next(self._order), call))
        return call

    def call_later(self, delay: float, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        return self.call_at(self.now_s + delay, *args, **options)

    def create_task(self, coro: Any, *, context: Any = None, **options: Any) -> asyncio.Task[Any]:
        process = _PROCESS.get() if context is None else context[_PROCESS]
        task = asyncio.Task(coro, loop=self, context=context, name=process.name)
        process.tasks.append(task)
        if not process.alive:
            task.cancel()
        return task

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """The work is done at once, since time would not wait for a thread."""
        future = self.create_future()
        future.set_result(func(*args))
        return future

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """This is called when a task is collected, perhaps in a later run. See `errors` instead."""

    def play(self, main: Coroutine[Any, Any, T], process: Process) -> T:
        """Run `main`, which must leave nothing running, and then whatever is still due."""
        asyncio._set_running_loop(self)
        try:
            task: asyncio.Task[T] = self.create_task(main, context=process.context())
            self._drain()
            return task.result()
        finally:
            asyncio._set_running_loop(None)
            self.close()

    def _drain(self) -> None:
        due, later, steps = self._due, self._later, 0
        while due or later:
            if due:
                call = due.popleft()
            else:
                when_s, _, call = heapq.heappop(later)
                if when_s > self.now_s:
                    self.now_s, steps = when_s, 0
            if call.callback is None:
                continue
            process = call.context[_PROCESS]
            if process.frozen_until_s > self.now_s:
                heapq.heappush(later, (process.frozen_until_s, next(self._order), call))
                continue
            steps += 1
            if steps > _STEPS_AN_INSTANT_MAX:
                raise Stuck(f"{process} never rests")
            call.context.run(call.callback, *call.args)


def at_once(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a call that never waits, as those of the stores in memory do not."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise RuntimeError("the call waited")
