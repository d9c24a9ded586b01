"""Rate limits and quotas."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from gateway.api.operation import Call, Problem
from gateway.server.service import Service
from lowtide.times import HOUR, SECOND, in_words
from storage.ports import Order, Span
from storage.tables.accounts import CHANNELS, KEYS_BY_USER
from storage.tables.alerts import ALERTS_BY_USER, user_span


class Outage(Problem):
    """Something that this server depends on does not work."""


async def limit_rate(
    service: Service, counter: str, limit: int, window: int, uses: int = 1
) -> None:
    now = service.clock.now()
    if await service.log.count(counter, uses, now=now, window=window) > limit:
        wait_s = (window - now % window) // SECOND + 1
        detail = f"over the limit of {limit:,} in {in_words(window)}"
        raise Problem(429, detail, {"Retry-After": str(wait_s)})


@asynccontextmanager
async def limit_unless_outage(
    service: Service, counter: str, limit: int, window: int
) -> AsyncIterator[None]:
    """A use that fails through this server's own fault is given back."""
    now = service.clock.now()
    await limit_rate(service, counter, limit, window)
    try:
        yield
    except Outage:
        await service.log.count(counter, -1, now=now, window=window)
        raise


async def limit_fetches(call: Call, pages: int = 1) -> None:
    """For pages that are fetched because a person asks, and not in their turn."""
    if not call.user.admin:
        quota = call.service.settings.quotas.checks_per_hour
        await limit_rate(call.service, f"previews:{call.user.id}", quota, HOUR, pages)


async def check_quota(call: Call, what: str, *, adding: int = 1) -> None:
    """`what` names a field of the quotas. Requests at the same instant can pass it together."""
    if adding and adding > await room_in_quota(call, what):
        quota = getattr(call.service.settings.quotas, what)
        raise Problem(403, f"this would pass your quota of {quota:,} {what}; delete some first")


async def room_in_quota(call: Call, what: str) -> int:
    if call.user.admin:
        return sys.maxsize
    quota: int = getattr(call.service.settings.quotas, what)
    user = call.user.id
    counted: dict[str, tuple[Order[Any], Span]] = {
        "alerts": (ALERTS_BY_USER, user_span(user, follows=False)),
        "products": (ALERTS_BY_USER, user_span(user, follows=True)),
        "keys": (KEYS_BY_USER, Span.under(user)),
        "channels": (CHANNELS, Span.prefix(f"{user}-")),
    }
    return quota - len(await call.service.db.entries(*counted[what], limit=quota))
