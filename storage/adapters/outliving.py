"""Work that goes on when those who wait for it are cancelled."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

T = TypeVar("T")


def outliving(work: Awaitable[T]) -> asyncio.Future[T]:
    """Await it through `asyncio.shield`. A failure that nobody stayed for prints no traceback."""
    future = asyncio.ensure_future(work)
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future
