"""Keeps an open inbox live by a long poll, which needs nothing special of a proxy."""

from msgspec import Struct

from gateway.api.operation import STOPPING, Call, Input, Label, operation
from lowtide.ids import digest
from storage.tables.alerts import NEWEST_NOTIFICATIONS, notification_times

_GLANCES = 40
_LATEST = 100


class Known(Input):
    mark: Label = ""  # from the last answer


class News(Struct):
    mark: str
    times_ms: list[int]  # when each of the latest hundred was made, newest first


@operation("GET", "/notifications/news")
async def wait_for_news(call: Call, query: Known) -> News:
    """Answers once your inbox differs from what `mark` stood for, or after 20 seconds."""
    service, user, stopping = call.service, call.user.id, call.request.app[STOPPING]
    # Not only the newest: matchers' clocks differ, so one may arrive behind another.
    latest = await notification_times(service.db, user, _LATEST)
    if _mark(latest) == query.mark:
        for _ in range(_GLANCES):
            if stopping.is_set() or call.request.transport is None:
                break
            newest = (await service.newest_notifications.join([user]))[user]
            if newest != list(latest)[:NEWEST_NOTIFICATIONS]:
                break
        latest = await notification_times(service.db, user, _LATEST)
    return News(_mark(latest), list(latest.values()))


def _mark(latest: dict[str, int]) -> str:
    return digest(" ".join(latest))
