"""Gathers, in a few reads, what a batch of due deliveries needs in order to be sent."""

from collections.abc import Collection
from typing import NamedTuple

from lowtide.alerts.notification import Notification, Since
from lowtide.delivery import Delivery
from lowtide.times import SECOND
from storage.ports import Reader
from storage.tables.alerts import NOTIFICATIONS, recheck

_DELAYED_AFTER = 5 * SECOND


class PendingDelivery(NamedTuple):
    delivery: Delivery
    notification: Notification
    since: Since | None


async def prepare(
    db: Reader, deliveries: Collection[Delivery], now: int
) -> tuple[list[PendingDelivery], list[Delivery]]:
    """Those that can be sent, and those whose alerts were deleted."""
    notifications = await db.get(NOTIFICATIONS, {delivery.notification for delivery in deliveries})
    rechecked = await recheck(db, list(notifications.values()))
    ready, orphans = [], []
    for delivery in deliveries:
        if (id := delivery.notification) not in rechecked or rechecked[id].deleted:
            orphans.append(delivery)
            continue
        notification = notifications[id]
        seen_at = getattr(notification.about, "seen_at", notification.created_at)
        delayed = delivery.attempts or now - seen_at > _DELAYED_AFTER
        ready.append(
            PendingDelivery(delivery, notification, rechecked[id].since if delayed else None)
        )
    return ready, orphans
