"""Written by the notifier that owns the user's slot."""

from lowtide.delivery import Delivery, Progress
from lowtide.delivery.channel_health import ChannelHealth
from storage.ports import Table, sortable


def _waiting(delivery: Delivery) -> str | None:
    if delivery.progress is not Progress.WAITING:
        return None
    return f"{delivery.channel}|{delivery.queue:d}|{sortable(delivery.at)}|{delivery.notification}"


def _ended(delivery: Delivery) -> str | None:
    if delivery.progress is Progress.WAITING:
        return None
    return f"{sortable(delivery.at)}|{delivery_key(delivery.channel, delivery.notification)}"


def delivery_key(channel: str, notification: str) -> str:
    return f"{channel}|{notification}"


DELIVERIES = Table(
    "deliveries",
    Delivery,
    lambda d: delivery_key(d.channel, d.notification),
    {"waiting": _waiting, "ended": _ended},
)
TROUBLES = Table("troubles", ChannelHealth, lambda t: t.channel)
