"""Goes through all of one user's alerts, to search, sort and count them.

The table here is that of alerts, read as records of only the fields that this
needs, which is several times quicker.
"""

import asyncio
from collections.abc import AsyncIterator
from typing import NamedTuple

from msgspec import Struct

from lowtide.alerts.alert import State
from lowtide.ids import kind_of
from lowtide.products import Product
from storage.ports import Reader, Span, Table, sortable
from storage.tables.alerts import ALERTS, ALERTS_BY_USER
from storage.tables.products import PRODUCTS


class _Brief(Struct, frozen=True, gc=False):
    pass


class BriefRule(_Brief, frozen=True):
    kind: str
    target: int | None = None


class BriefOptions(_Brief, frozen=True):
    paused: bool = False
    note: str = ""
    tags: tuple[str, ...] = ()


class BriefAlert(_Brief, frozen=True):
    id: str
    subject: str
    created_at: int
    rule: BriefRule
    options: BriefOptions = BriefOptions()
    state: State = State.PENDING
    further: int | None = None
    fired_at: int | None = None


class AlertRow(NamedTuple):
    alert: BriefAlert
    product: Product | None


_ALERTS = Table(ALERTS.name, BriefAlert, lambda a: a.id).index(
    "user", lambda a: f"{sortable(a.created_at)}|{a.id}"
)
_PAGE = 500
_IDS_PER_PAGE = 20_000


async def alert_ids(db: Reader, prefix: str) -> list[str]:
    """Newest first, from the index alone."""
    span, ids = Span.prefix(prefix), list[str]()
    while page := await db.entries(ALERTS_BY_USER, span, reverse=True, limit=_IDS_PER_PAGE):
        ids += [entry.rpartition("|")[2] for entry in page]
        span = span.before(page[-1])
    return ids


async def brief_alerts(db: Reader, prefix: str) -> AsyncIterator[list[BriefAlert]]:
    """Newest first. Other requests get a turn between pages."""
    span = Span.prefix(prefix)
    while page := await db.scan(_ALERTS, span, reverse=True, limit=_PAGE):
        yield page
        span = span.before(f"{prefix}{_ALERTS.entry(page[-1])}")
        await asyncio.sleep(0)


async def with_products(db: Reader, alerts: list[BriefAlert]) -> list[AlertRow]:
    found = await db.get(PRODUCTS, {a.subject for a in alerts if kind_of(a.subject) == "p"})
    return [AlertRow(alert, found.get(alert.subject)) for alert in alerts]
