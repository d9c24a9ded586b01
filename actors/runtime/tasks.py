"""Ways to run work beside other work, and to give up on it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import Any, TypeVar

T = TypeVar("T")

_UNWIND_S = 2


async def first_to_end(*work: Coroutine[Any, Any, object]) -> None:
    """Ends as the first of them does, and cancels the rest. One that will not end is left."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        ended = [task for task in tasks if task.done()]
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=_UNWIND_S)
    for task in ended:
        task.result()


@asynccontextmanager
async def meanwhile(work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Runs it until it ends or the block does."""
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


async def in_thread(function: Callable[[], T], *, lasting: bool = False) -> T:
    """Ray's calls block for a minute when it is gone, and the loop's own pool would wait too.

    A lasting thread stays for as long as the process does.
    """
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)
        if lasting:
            threading.Event().wait()

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
