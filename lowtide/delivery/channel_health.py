"""A channel's run of failures, and when that makes it dead."""

from msgspec import Struct
from msgspec.structs import replace

from lowtide.delivery.channels import Channel, Email
from lowtide.delivery.delivery_state import RETRY_WAIT_MAX, Fault, Refusal

OFF = "the channel is switched off"


class ChannelHealth(Struct, frozen=True, omit_defaults=True):
    """Kept only until the channel's next success."""

    channel: str
    revival: int
    problem: str
    failed_at: int
    failing_for: int = 0
    blamed_for: int = 0  # the part of that which was not this server's fault
    dead: bool = False
    told: bool = False  # its owner has heard of this run of failures


def current(channel: Channel, health: ChannelHealth | None) -> ChannelHealth | None:
    return health if health and health.revival == channel.revival else None


def after_refusal(
    channel: Channel, health: ChannelHealth | None, refusal: Refusal, now: int, disable_after: int
) -> ChannelHealth:
    old = current(channel, health)
    if old and old.dead:
        return old
    old = old or ChannelHealth(channel.id, channel.revival, refusal.problem, now)
    # A refused message shows, but the next may be taken, so it never adds up to a dead channel.
    gap = 0 if refusal.fault is Fault.MESSAGE else min(max(now - old.failed_at, 0), RETRY_WAIT_MAX)
    blamed_for = old.blamed_for + (0 if refusal.fault is Fault.OURS else gap)
    return replace(
        old,
        problem=refusal.problem,
        failed_at=now,
        failing_for=old.failing_for + gap,
        blamed_for=blamed_for,
        dead=refusal.fault is Fault.GONE or blamed_for >= disable_after,
    )


def unusable(channel: Channel, health: ChannelHealth | None) -> str | None:
    """Why nothing may be sent to the channel, if so."""
    if channel.off:
        return OFF
    if isinstance(channel.target, Email) and not channel.target.confirmed:
        return "the address is not confirmed"
    if (health := current(channel, health)) and health.dead:
        return f"the channel is disabled: {health.problem}"
    return None
