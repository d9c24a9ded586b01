"""The inbox, which holds every notification exactly once, and how each one's deliveries stand."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Struct, field
from msgspec.structs import asdict

from actors.core.messages import Deliver
from gateway.api.limits import limit_rate
from gateway.api.operation import Call, Id, Input, Problem, Reply, operation, view_from
from gateway.api.paging import Paging
from lowtide.alerts.payload import Payload, payload
from lowtide.delivery.channel_health import unusable
from lowtide.delivery.channels import Channel, describe, kind_of
from lowtide.delivery.delivery_state import Delivery, Progress, Queue
from lowtide.delivery.hours import Preferences, digest_due, quiet_until
from lowtide.errors import matching
from lowtide.times import MINUTE, to_datetime
from storage.ports import Span
from storage.queries import find
from storage.tables.accounts import PREFERENCES, channels_of
from storage.tables.alerts import NOTIFICATIONS, NOTIFICATIONS_BY_USER
from storage.tables.deliveries import CHANNEL_HEALTH, DELIVERIES, delivery_key

_NAMED_MAX = 100
_RESENDS_PER_MINUTE = 60


class NotificationPage(Struct):
    notifications: list[Payload]
    next: str | None


class DeliveryView(Struct):
    channel_id: str
    type: str
    address: str
    label: str
    state: Progress
    attempts: int
    problem: str | None
    passed_to: str | None  # the fallback that took over
    held_for: str | None = None  # such as "digest" or "quiet hours"
    due_at: datetime | None = None
    ended_at: datetime | None = None


class Which(Input):
    notifications: Annotated[str, matching(r"^[\w,-]+$", "ids with commas between")]


class DeliveryPage(Struct):
    deliveries: dict[str, list[DeliveryView]]  # by notification


class Again(Input):
    channel_id: Id | None = None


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
    notification = await find(call.service.db, NOTIFICATIONS, id)
    if notification is None or notification.user != call.user.id:
        raise Problem(404, f"you have no notification {id}")
    fields: dict[str, Any] = asdict(payload(notification))
    return NotificationView(**fields, deliveries=(await _deliveries(call, [id]))[id])


@operation("GET", "/deliveries")
async def list_deliveries(call: Call, query: Which) -> DeliveryPage:
    """How up to 100 of your notifications, named with commas between, were delivered."""
    ids = query.notifications.split(",")
    if len(ids) > _NAMED_MAX:
        raise Problem(422, f"`notifications`: name at most {_NAMED_MAX}")
    return DeliveryPage(await _deliveries(call, ids))


@operation("POST", "/notifications/{id}/resend", 204, 202)
async def resend_notification(call: Call, id: str, body: Again) -> Reply[None]:
    """Send it again, under the same id: to one channel, or wherever it failed."""
    service, views = call.service, (await get_notification(call, id)).deliveries
    own = {channel.id: channel for channel in await channels_of(service.db, call.user.id)}
    ids = [v.channel_id for v in views if v.state is Progress.FAILED]
    if body.channel_id is not None:
        if body.channel_id not in own:
            raise Problem(404, f"you have no channel {body.channel_id}")
        waiting = any(
            v.channel_id == body.channel_id and v.state is Progress.WAITING for v in views
        )
        ids = [] if waiting else [body.channel_id]
    if not ids:
        raise Problem(409, "nothing failed, or it is already waiting to be sent")
    healths = await service.db.get(CHANNEL_HEALTH, ids)
    reasons = {each: unusable(own[each], healths.get(each)) for each in ids}
    if all(reasons.values()):
        raise Problem(409, reasons[ids[0]] or "")
    await limit_rate(service, f"resends:{call.user.id}", _RESENDS_PER_MINUTE, MINUTE)
    usable = tuple(each for each in ids if reasons[each] is None)
    return Reply(await call.submit(Deliver(call.user.id, id, usable)), None)


async def _deliveries(call: Call, ids: list[str]) -> dict[str, list[DeliveryView]]:
    db, user, now = call.service.db, call.user.id, call.service.clock.now()
    own = {channel.id: channel for channel in await channels_of(db, user)}
    found = await db.get(DELIVERIES, (delivery_key(channel, id) for channel in own for id in ids))
    chosen = await find(db, PREFERENCES, user) or Preferences(user)
    views: dict[str, list[DeliveryView]] = {id: [] for id in ids}
    for each in sorted(found.values(), key=lambda delivery: delivery.created_at):
        views[each.notification].append(_view(each, own[each.channel], chosen, now))
    return views


def _view(delivery: Delivery, channel: Channel, chosen: Preferences, now: int) -> DeliveryView:
    view = view_from(
        DeliveryView,
        delivery,
        channel_id=channel.id,
        type=kind_of(channel.target),
        address=describe(channel.target),
        label=channel.label,
        state=delivery.progress,
    )
    if delivery.progress is not Progress.WAITING:
        view.ended_at = to_datetime(delivery.at)
        return view
    if channel.off:
        view.held_for = "its channel to be switched on"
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
