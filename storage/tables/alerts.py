"""Written by the matcher that owns the subject's slot."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from lowtide.alerts.alert import Alert, State
from lowtide.alerts.notification import Notification, Sighting, Since
from lowtide.alerts.rules import Follow
from lowtide.changes import PRICE, STOCK, Change, Side, Trigger, Watch
from storage.ports import Index, Reader, Span, Table, sortable
from storage.tables.products import PRODUCTS


class Interest(Struct, omit_defaults=True):
    """A subject's watch. Its levels may be too near, never too far, until they are summarised."""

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


def user_prefix(user: str, *, follows: bool) -> str:
    return f"{user}|{'f' if follows else 'a'}|"


def _by_user(alert: Alert) -> str | None:
    if alert.state in (State.DELETED, State.MOVED):
        return None
    prefix = user_prefix(alert.user, follows=isinstance(alert.rule, Follow))
    return f"{prefix}{sortable(alert.created_at)}|{alert.id}"


ALERTS = Table("alerts", Alert, lambda a: a.id)
# The trigger index is kept in two halves, since an alert has at most one trigger on each side.
TRIGGERS: dict[Side, Index[Alert]] = {
    "<=": ALERTS.index("falls", lambda a: _by_trigger(a, "<=")),
    ">=": ALERTS.index("rises", lambda a: _by_trigger(a, ">=")),
}
ALERTS_BY_WAKE = ALERTS.index(
    "wake", lambda a: None if a.wake_at is None else f"{sortable(a.wake_at)}|{a.id}"
)
ALERTS_BY_USER = ALERTS.index("user", _by_user)
INTERESTS = Table("interests", Interest, lambda i: i.subject)
PARKED = Table("parked", Parked, lambda p: f"{p.change.subject}|{sortable(p.change.number)}")
NOTIFICATIONS = Table("notifications", Notification, lambda n: n.id)
NOTIFICATIONS_BY_USER = NOTIFICATIONS.index(
    "user", lambda n: f"{n.user}|{sortable(n.created_at)}|{n.id}"
)


class Recheck(NamedTuple):
    deleted: bool  # whether the notification's alert has been
    since: Since | None


async def current_alerts(db: Reader, ids: Iterable[str]) -> dict[str, Alert]:
    """By the id that was asked for, leaving out the deleted. One in transit is still `moved`."""
    found = await db.get(ALERTS, ids)
    moved = {id: alert.moved_to for id, alert in found.items() if alert.moved_to}
    if moved:
        arrived = await db.get(ALERTS, moved.values())
        found |= {id: arrived[target] for id, target in moved.items() if target in arrived}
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
        if isinstance(about, Sighting) and trigger and (latest := changes.get(about.subject)):
            buyable = latest.values.get(PRICE)
            if trigger.series in (PRICE, STOCK):
                since = Since(not trigger.holds(latest.values), buyable)
            else:
                since = Since(buyable is None or buyable > (about.value or 0), buyable)
        deleted = notification.alert_id is not None and notification.alert_id not in alerts
        rechecks[notification.id] = Recheck(deleted, since)
    return rechecks
