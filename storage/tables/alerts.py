"""Written by the matcher that owns the subject's slot."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from lowtide.alerts.alert import MOVES_MAX, Alert, State, alert_id
from lowtide.alerts.notification import Notification, Sighting, Since
from lowtide.alerts.rules import Follow
from lowtide.changes import PRICE, STOCK, Change, Side, Trigger, Watch
from storage.ports import Index, Range, Reader, Span, Table, from_sortable, sortable
from storage.tables.products import PRODUCTS

_ALERTS_PER_PAGE = 500
_IDS_PER_PAGE = 20_000


class Interest(Struct, omit_defaults=True):
    """The nearest levels at which a subject's alerts fire.

    When an alert leaves, its level stays until it is looked up again. That may pass on a change
    that fires nothing, but never hides one.
    """

    subject: str
    watch: Watch = field(default_factory=Watch)
    loose: set[tuple[str, Side]] = field(default_factory=set)  # series and sides to look up again


class Parked(Struct, frozen=True):
    """A change that matches too many alerts for one commit, or waits behind one that does."""

    change: Change


def _by_trigger(alert: Alert, side: Side) -> str | None:
    trigger = alert.trigger(side)
    if trigger is None:
        return None
    suffix = alert.id.rpartition("-")[2]
    return f"{alert.subject}|{trigger.series}|{sortable(trigger.level)}|{suffix}"


def reached_span(subject: str, reached: Trigger) -> Span:
    """The triggers, on one side, that hold when their series is at `reached.level`."""
    series = f"{subject}|{reached.series}|"
    value = series + sortable(reached.level)
    return Span.through(value, series) if reached.side == "<=" else Span.through(series, value)


def user_span(user: str, *, follows: bool) -> Span:
    """In `ALERTS_BY_USER`: the products that a user tracks, or the alerts that have a rule."""
    return Span.under(user, "f" if follows else "a")


def _by_user(alert: Alert) -> str | None:
    if alert.state in (State.DELETED, State.MOVED):
        return None
    kind = "f" if isinstance(alert.rule, Follow) else "a"
    return f"{alert.user}|{kind}|{sortable(alert.created_at)}|{alert.id}"


ALERTS = Table("alerts", Alert, lambda a: a.id)
# The trigger index is kept in two halves, since an alert has at most one trigger on each side.
TRIGGERS: dict[Side, Index[Alert]] = {
    "<=": ALERTS.index("falls", lambda a: _by_trigger(a, "<=")),
    ">=": ALERTS.index("rises", lambda a: _by_trigger(a, ">=")),
}
ALERTS_BY_WAKE = ALERTS.time_index("wake", lambda a: a.wake_at)
ALERTS_BY_USER = ALERTS.index("user", _by_user)
INTERESTS = Table("interests", Interest, lambda i: i.subject)
PARKED = Table("parked", Parked, lambda p: f"{p.change.subject}|{sortable(p.change.number)}")
NOTIFICATIONS = Table("notifications", Notification, lambda n: n.id)
NOTIFICATIONS_BY_USER = NOTIFICATIONS.index(
    "user", lambda n: f"{n.user}|{sortable(n.created_at)}|{n.id}"
)
NEWEST_NOTIFICATIONS = 3


class Recheck(NamedTuple):
    """What has happened since a notification was made."""

    deleted: bool  # its alert has been deleted
    since: Since | None


async def nearest_trigger(db: Reader, subject: str, series: str, side: Side) -> Trigger | None:
    """The one that a move towards `side` would reach first."""
    found = await db.entries(
        TRIGGERS[side], Span.under(subject, series), reverse=side == "<=", limit=1
    )
    return Trigger(series, side, from_sortable(found[0].split("|")[2])) if found else None


async def reached_alert_ids(db: Reader, subject: str, reached: Trigger, limit: int) -> list[str]:
    entries = await db.entries(TRIGGERS[reached.side], reached_span(subject, reached), limit=limit)
    return [alert_id(subject, entry.rpartition("|")[2]) for entry in entries]


async def user_alert_ids(db: Reader, span: Span) -> list[str]:
    """Those in a `user_span`, newest first, from the index alone."""
    ids: list[str] = []
    while page := await db.entries(ALERTS_BY_USER, span, reverse=True, limit=_IDS_PER_PAGE):
        ids += [entry.rpartition("|")[2] for entry in page]
        span = span.before(page[-1])
    return ids


async def user_alerts(db: Reader, span: Span) -> AsyncIterator[list[Alert]]:
    """Those in a `user_span`, newest first. Other requests get a turn between pages."""
    while page := await db.scan(ALERTS_BY_USER, span, reverse=True, limit=_ALERTS_PER_PAGE):
        yield page
        span = span.before(_by_user(page[-1]))
        await asyncio.sleep(0)


async def notification_times(db: Reader, user: str, limit: int) -> dict[str, int]:
    """When a user's latest notifications were made, by id, newest first."""
    entries = await db.entries(NOTIFICATIONS_BY_USER, Span.under(user), reverse=True, limit=limit)
    return {id: from_sortable(at) for _, at, id in (entry.split("|", 2) for entry in entries)}


async def newest_notifications(db: Reader, users: Iterable[str]) -> dict[str, list[str]]:
    """The ids of each user's last few notifications, newest first, in one read."""
    ranges = {user: Range(Span.under(user), NEWEST_NOTIFICATIONS) for user in users}
    found = await db.entries_each(NOTIFICATIONS_BY_USER, list(ranges.values()), reverse=True)
    return {
        user: [entry.split("|", 2)[2] for entry in entries]
        for user, entries in zip(ranges, found, strict=True)
    }


async def current_alerts(db: Reader, ids: Iterable[str]) -> dict[str, Alert]:
    """Follows merges and leaves out the deleted. The result is keyed by the ids asked for.

    An alert that its new matcher has yet to store is returned in the state `moved`.
    """
    found = await db.get(ALERTS, ids)
    for _ in range(2 * MOVES_MAX):  # each of its owner's moves may come with a merge
        moved = {id: alert.moved_to for id, alert in found.items() if alert.moved_to}
        if not moved:
            break
        arrived = await db.get(ALERTS, moved.values())
        found |= {id: arrived[target] for id, target in moved.items() if target in arrived}
        if not arrived:
            break
    return {id: alert for id, alert in found.items() if alert.state is not State.DELETED}


async def recheck(db: Reader, notifications: Sequence[Notification]) -> dict[str, Recheck]:
    """By notification: whether its alert is deleted, and whether its price still holds."""
    alerts = await current_alerts(db, {n.alert_id for n in notifications if n.alert_id})
    subjects = {n.about.subject for n in notifications if isinstance(n.about, Sighting)}
    products = await db.get(PRODUCTS, subjects)
    changes = {id: product.latest_change() for id, product in products.items()}
    rechecks = {}
    for notification in notifications:
        about, trigger, since = notification.about, notification.trigger, None
        confirmed = isinstance(about, Sighting) and not about.unconfirmed
        if (
            isinstance(about, Sighting)
            and confirmed
            and trigger
            and (latest := changes.get(about.subject))
        ):
            buyable = latest.values.get(PRICE)
            if trigger.series in (PRICE, STOCK):
                since = Since(not trigger.holds(latest.values), buyable)
            else:
                since = Since(buyable is None or buyable > (about.value or 0), buyable)
        deleted = notification.alert_id is not None and notification.alert_id not in alerts
        rechecks[notification.id] = Recheck(deleted, since)
    return rechecks
