"""The inbox, which holds every notification exactly once, and how each one's deliveries stand."""

from datetime import datetime
from typing import Any

from msgspec import Struct, field
from msgspec.structs import asdict

from gateway.api.operation import Call, Problem, operation, view_from
from gateway.api.paging import Paging
from lowtide.alerts.payload import Payload, payload
from lowtide.delivery.channels import Channel, describe, kind_of
from lowtide.delivery.delivery_state import Delivery, Progress, Queue
from lowtide.delivery.hours import Preferences, digest_due, quiet_until
from lowtide.times import to_datetime
from storage.ports import Span
from storage.queries import find
from storage.tables.accounts import PREFERENCES, channels_of
from storage.tables.alerts import NOTIFICATIONS, NOTIFICATIONS_BY_USER
from storage.tables.deliveries import DELIVERIES, delivery_key


class NotificationPage(Struct):
    notifications: list[Payload]
    next: str | None


class DeliveryView(Struct):
    channel_id: str
    type: str
    address: str
    state: Progress
    attempts: int
    problem: str | None
    passed_to: str | None  # the fallback that took over
    held_for: str | None = None  # "digest" or "quiet hours"
    due_at: datetime | None = None
    ended_at: datetime | None = None


class NotificationView(Payload):
    deliveries: list[DeliveryView] = field(default_factory=list)


@operation("GET", "/notifications")
async def list_notifications(call: Call, query: Paging) -> NotificationPage:
    """Your notifications, newest first."""
    found, next = await query.read(call, NOTIFICATIONS_BY_USER, Span.under(call.user.id))
    return NotificationPage([payload(notification) for notification in found], next)


@operation("GET", "/notifications/{id}")
async def get_notification(call: Call, id: str) -> NotificationView:
    """A notification, and how its delivery to each of your channels stands."""
    db, user, now = call.service.db, call.user.id, call.service.clock.now()
    notification = await find(db, NOTIFICATIONS, id)
    if notification is None or notification.user != user:
        raise Problem(404, f"you have no notification {id}")
    own = {delivery_key(channel.id, id): channel for channel in await channels_of(db, user)}
    found = sorted((await db.get(DELIVERIES, own)).items(), key=lambda pair: pair[1].created_at)
    chosen = await find(db, PREFERENCES, user) or Preferences(user)
    fields: dict[str, Any] = asdict(payload(notification))
    return NotificationView(**fields, deliveries=[_view(d, own[k], chosen, now) for k, d in found])


def _view(delivery: Delivery, channel: Channel, chosen: Preferences, now: int) -> DeliveryView:
    view = view_from(
        DeliveryView,
        delivery,
        channel_id=channel.id,
        type=kind_of(channel.target),
        address=describe(channel.target),
        state=delivery.progress,
    )
    if delivery.progress is not Progress.WAITING:
        view.ended_at = to_datetime(delivery.at)
        return view
    due = now
    if delivery.queue is Queue.LATER:
        due = max(delivery.at, now)
    elif channel.digest:
        due, view.held_for = digest_due(chosen, delivery.at, now), "digest"
    if not channel.ignore_quiet_hours and (end := quiet_until(chosen, due)) > due:
        due, view.held_for = end, view.held_for or "quiet hours"
    view.due_at = to_datetime(due)
    return view
