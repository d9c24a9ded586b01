"""Reads of a user's channels that gateways and notifiers share."""

from lowtide.delivery.channel_health import unusable
from lowtide.delivery.channels import Channel, fallbacks
from storage.ports import Reader, Span
from storage.tables.accounts import CHANNELS
from storage.tables.deliveries import TROUBLES

CHANNELS_A_USER = 1000


async def channels_of(db: Reader, user: str) -> list[Channel]:
    return await db.scan(CHANNELS, Span.prefix(f"{user}-"), limit=CHANNELS_A_USER)


async def successor(db: Reader, channel: Channel) -> Channel | None:
    """The first of a channel's fallbacks that can be sent to."""
    if channel.fallback is None:
        return None
    line = list(fallbacks(channel, {c.id: c for c in await channels_of(db, channel.user)}))
    troubles = await db.get(TROUBLES, [each.id for each in line])
    return next((each for each in line if not unusable(each, troubles.get(each.id))), None)
