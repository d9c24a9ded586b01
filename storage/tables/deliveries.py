"""Written by the notifier that owns the user's slot."""

from lowtide.delivery import Delivery, Progress
from lowtide.delivery.channel_health import ChannelHealth, unusable
from lowtide.delivery.channels import Channel, fallbacks
from storage.ports import Reader, Table, sortable
from storage.tables.accounts import channels_of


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


DELIVERIES = Table("deliveries", Delivery, lambda d: delivery_key(d.channel, d.notification))
WAITING_DELIVERIES = DELIVERIES.index("waiting", _waiting)
ENDED_DELIVERIES = DELIVERIES.index("ended", _ended)
CHANNEL_HEALTH = Table("troubles", ChannelHealth, lambda t: t.channel)


async def successor(db: Reader, channel: Channel) -> Channel | None:
    """The first of a channel's fallbacks that can be sent to."""
    if channel.fallback is None:
        return None
    chain = list(fallbacks(channel, {c.id: c for c in await channels_of(db, channel.user)}))
    health = await db.get(CHANNEL_HEALTH, [each.id for each in chain])
    return next((each for each in chain if not unusable(each, health.get(each.id))), None)
