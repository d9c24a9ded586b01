"""A channel's run of failures, and when that makes it dead."""

from msgspec import Struct

from lowtide.delivery.channels import Channel, Email
from lowtide.delivery.delivery_state import RETRY_WAIT_MAX, Fault, Refusal


class ChannelHealth(Struct, frozen=True, omit_defaults=True):
    """Kept only until the channel's next success."""

    channel: str
    revival: int
    problem: str
    failed_at: int
    failing_for: int = 0
    blamed_for: int = 0  # the part of that which was not this server's fault
    dead: bool = False


def current(channel: Channel, health: ChannelHealth | None) -> ChannelHealth | None:
    return health if health and health.revival == channel.revival else None


def after_refusal(
    channel: Channel, health: ChannelHealth | None, refusal: Refusal, now: int, disable_after: int
) -> ChannelHealth | None:
    old = current(channel, health)
    if refusal.fault is Fault.MESSAGE or (old and old.dead):
        return old
    old = old or ChannelHealth(channel.id, channel.revival, refusal.problem, now)
    gap = min(max(now - old.failed_at, 0), RETRY_WAIT_MAX)
    blamed_for = old.blamed_for + (0 if refusal.fault is Fault.OURS else gap)
    dead = refusal.fault is Fault.GONE or blamed_for >= disable_after
    return ChannelHealth(
        channel.id, channel.revival, refusal.problem, now, old.failing_for + gap, blamed_for, dead
    )


def unusable(channel: Channel, health: ChannelHealth | None) -> str | None:
    """Why nothing may be sent to the channel, if so."""
    if channel.off:
        return "the channel is switched off"
    if isinstance(channel.target, Email) and not channel.target.confirmed:
        return "the address is not confirmed"
    if (health := current(channel, health)) and health.dead:
        return f"the channel is disabled: {health.problem}"
    return None
