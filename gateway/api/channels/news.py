"""Keeps an open inbox live by a long poll, which needs nothing special of a proxy."""

import asyncio
from contextlib import suppress

from msgspec import Struct

from gateway.api.operation import STOPPING, Call, Input, Label, operation
from lowtide.ids import digest
from storage.tables.alerts import notification_times

_LOOKS = 40
_PAUSE_S = 0.5
_LATEST = 100


class Known(Input):
    mark: Label = ""  # from the last answer


class News(Struct):
    mark: str
    times_ms: list[int]  # when each of the latest hundred was made, newest first


@operation("GET", "/notifications/news")
async def wait_for_news(call: Call, query: Known) -> News:
    """Answers once your inbox differs from what `mark` stood for, or after 20 seconds."""
    stopping = call.request.app[STOPPING]
    for _ in range(_LOOKS):
        # Not only the newest: matchers' clocks differ, so one may arrive behind another.
        latest = await notification_times(call.service.db, call.user.id, _LATEST)
        mark = digest(" ".join(latest))
        if mark != query.mark or stopping.is_set() or call.request.transport is None:
            break
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), _PAUSE_S)
    return News(mark, list(latest.values()))
