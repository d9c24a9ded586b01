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


class Post(NamedTuple):
    letters: list[PendingDelivery]
    void: list[Delivery]  # their alerts were deleted


async def prepare(db: Reader, deliveries: Collection[Delivery], now: int) -> Post:
    notifications = await db.get(NOTIFICATIONS, {delivery.notification for delivery in deliveries})
    standings = await recheck(db, list(notifications.values()))
    post = Post([], [])
    for delivery in deliveries:
        if (id := delivery.notification) not in standings or standings[id].deleted:
            post.void.append(delivery)
            continue
        notification = notifications[id]
        seen_at = getattr(notification.about, "seen_at", notification.created_at)
        delayed = delivery.attempts or now - seen_at > _DELAYED_AFTER
        post.letters.append(
            PendingDelivery(delivery, notification, standings[id].since if delayed else None)
        )
    return post
