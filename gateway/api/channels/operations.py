"""Channels: where a user's notifications go."""

import secrets
from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from actors.core.context import Unreachable
from actors.notifier.protocol import Reconsider, Tested
from gateway.api.channels.email_links import ask_to_confirm
from gateway.api.channels.kinds import NewChannel, Template, target_of
from gateway.api.limits import check_quota, limit_rate
from gateway.api.operation import Call, Id, Input, Label, Problem, operation, refusing, view_from
from lowtide.delivery.channel_health import ChannelHealth, current
from lowtide.delivery.channels import (
    Channel,
    Discord,
    Email,
    Push,
    Slack,
    Webhook,
    describe,
    fallbacks,
    is_only_fallback,
    is_same_place,
    kind_of,
)
from lowtide.delivery.templates import check_template
from lowtide.times import MINUTE, to_datetime
from storage.ports import Commit
from storage.queries import find
from storage.tables.accounts import CHANNELS, CHANNELS_PER_USER, channels_of
from storage.tables.deliveries import CHANNEL_HEALTH
from storage.tables.server import note_home, server_secret

_TESTS_PER_MINUTE = 10
_TEST_WAIT_S = 20

State = Literal["working", "failing", "disabled", "unconfirmed", "off"]


class ChannelChange(Input):
    enabled: bool | UnsetType = UNSET
    label: Label | UnsetType = UNSET
    fallback: Id | UnsetType | None = UNSET
    template: Template | UnsetType = UNSET
    only_fallback: bool | UnsetType = UNSET
    digest: bool | UnsetType = UNSET
    ignore_quiet_hours: bool | UnsetType = UNSET


class ChannelView(Struct):
    channel_id: str
    type: str
    address: str
    label: str
    state: State
    problem: str | None
    fallback: str | None
    template: str
    only_fallback: bool  # it gets only what the channels before it cannot deliver
    digest: bool
    ignore_quiet_hours: bool
    created_at: datetime
    secret: str | UnsetType | None = UNSET  # a webhook's, shown once


class ChannelPage(Struct):
    channels: list[ChannelView]
    next: None = None


class Trial(Struct):
    delivered: bool
    problem: str | None


class PushKey(Struct):
    public_key: str


@operation("POST", "/channels", 201)
async def create_channel(call: Call, body: NewChannel) -> ChannelView:
    """Add a channel. A webhook's `secret` is shown only now; an email address must confirm."""
    service, user = call.service, call.user
    target, own = await target_of(call, body), await channels_of(service.db, user.id)
    for other in own:
        # A browser offers its subscription again at each visit.
        if isinstance(target, Push) and other.target == target:
            return await _view_of(call, other)
        if is_same_place(target, other.target):
            raise Problem(409, f"that address is already your channel {other.id}")
    await check_quota(call, "channels")
    if len(own) >= CHANNELS_PER_USER:
        raise Problem(403, f"nobody can have over {CHANNELS_PER_USER:,} channels")
    channel = Channel(
        f"{user.id}-{secrets.token_hex(4)}",
        user.id,
        service.clock.now(),
        target,
        label=body.label,
        template=body.template,
        fallback=body.fallback,
        only_fallback=body.only_fallback,
        digest=body.digest,
        ignore_quiet_hours=body.ignore_quiet_hours,
    )
    _check(channel, own)
    if isinstance(target, Email | Push):
        await note_home(service.db, service.url)
    if isinstance(target, Email):
        await ask_to_confirm(call, channel.id, target.address)
    await service.db.commit(_settling(own).insert(CHANNELS, channel))
    shown = _view(channel, None, own)
    if isinstance(target, Webhook | Discord | Slack):
        shown.secret = target.secret if isinstance(target, Webhook) else None
    return shown


@operation("GET", "/channels")
async def list_channels(call: Call) -> ChannelPage:
    """Your channels and how each is doing. Nothing secret is listed."""
    own = await channels_of(call.service.db, call.user.id)
    healths = await call.service.db.get(CHANNEL_HEALTH, [channel.id for channel in own])
    own.sort(key=lambda channel: channel.created_at)
    return ChannelPage([_view(channel, healths.get(channel.id), own) for channel in own])


@operation("PATCH", "/channels/{id}")
async def change_channel(call: Call, id: str, body: ChannelChange) -> ChannelView:
    """Change a channel's options. `enabled: true` also brings back one that was disabled."""
    service, old = call.service, await _own(call, id)
    changes: dict[str, Any] = {k: value for k, value in asdict(body).items() if value is not UNSET}
    if (enabled := changes.pop("enabled", None)) is not None:
        changes |= {"off": not enabled, "revival": old.revival + enabled}
    own = await channels_of(service.db, call.user.id)
    changes.setdefault("only_fallback", is_only_fallback(old, own))
    new = replace(old, version=old.version + 1, **changes)
    if changes.keys() & {"fallback", "template"}:
        _check(new, own)
    await service.db.commit(_settling(own, but=id).swap(CHANNELS, id, old.version, new))
    await service.command_sender.submit([Reconsider(call.user.id)])
    return await _view_of(call, new)


@operation("DELETE", "/channels/{id}", 204)
async def delete_channel(call: Call, id: str) -> None:
    """Delete a channel, and cancel its deliveries that have not been sent."""
    service, channel = call.service, await _own(call, id)
    commit = Commit().swap(CHANNELS, id, channel.version, None)
    for other in await channels_of(service.db, call.user.id):
        if other.fallback == id:  # skip the deleted fallback
            behind = None if channel.fallback == other.id else channel.fallback
            closed = replace(other, fallback=behind, version=other.version + 1)
            commit.swap(CHANNELS, other.id, other.version, closed)
    await service.db.commit(commit)
    await service.command_sender.submit([Reconsider(call.user.id, deleted=id)])


@operation("POST", "/channels/{id}/test")
async def send_test(call: Call, id: str) -> Trial:
    """Send a test message now, whatever the hour, and say how it went."""
    service, channel = call.service, await _own(call, id)
    if isinstance(channel.target, Email) and not channel.target.confirmed:
        raise Problem(409, "the address is not confirmed: follow the link that was sent to it")
    if not call.user.admin:
        await limit_rate(service, f"tests:{call.user.id}", _TESTS_PER_MINUTE, MINUTE)
    notifier = service.roster.owner("notifier", id)
    try:
        refusal = await service.peers.call(notifier, "send_test", channel, timeout_s=_TEST_WAIT_S)
    except Unreachable:
        raise Problem(503, "the notifier does not answer; try again shortly") from None
    await service.command_sender.submit([Tested(call.user.id, id, refusal)])
    return Trial(refusal is None, refusal and refusal.problem)


@operation("POST", "/channels/{id}/confirmation", 204)
async def resend_confirmation(call: Call, id: str) -> None:
    """Send an email address its link to confirm again."""
    target = (await _own(call, id)).target
    if not isinstance(target, Email) or target.confirmed:
        raise Problem(409, "this channel has no address that waits to be confirmed")
    await ask_to_confirm(call, id, target.address)


@operation("GET", "/push-key")
async def push_key(call: Call) -> PushKey:
    """The server's VAPID key, which a browser subscribes with as `applicationServerKey`."""
    from actors.notifier.senders.push import SECRET, public_key

    return PushKey(public_key(await server_secret(call.service.db, SECRET)))


async def _own(call: Call, id: str) -> Channel:
    channel = await find(call.service.db, CHANNELS, id)
    if channel is None or channel.user != call.user.id:
        raise Problem(404, f"you have no channel {id}")
    return channel


def _settling(own: list[Channel], but: str = "") -> Commit:
    """Format 1 made any fallback only that. Store what holds now, so that no new one becomes so."""
    commit = Commit()
    for old in own:
        if old.only_fallback is None and old.id != but:
            new = replace(old, only_fallback=is_only_fallback(old, own), version=old.version + 1)
            commit.swap(CHANNELS, old.id, old.version, new)
    return commit


def _check(channel: Channel, own: list[Channel]) -> None:
    with refusing("`template`"):
        check_template(channel.template)
    by_id = {each.id: each for each in own}
    if channel.fallback and channel.fallback not in by_id:
        raise Problem(422, f"`fallback`: you have no channel {channel.fallback}")
    if any(each.fallback == channel.id for each in (channel, *fallbacks(channel, by_id))):
        raise Problem(422, "`fallback`: that would lead back to this channel")


async def _view_of(call: Call, channel: Channel) -> ChannelView:
    db = call.service.db
    health = await find(db, CHANNEL_HEALTH, channel.id)
    return _view(channel, health, await channels_of(db, channel.user))


def _view(channel: Channel, stored: ChannelHealth | None, own: list[Channel]) -> ChannelView:
    health = current(channel, stored)
    return view_from(
        ChannelView,
        channel,
        channel_id=channel.id,
        type=kind_of(channel.target),
        address=describe(channel.target),
        only_fallback=is_only_fallback(channel, own),
        state=_state(channel, health),
        problem=health.problem if health else None,
        created_at=to_datetime(channel.created_at),
    )


def _state(channel: Channel, health: ChannelHealth | None) -> State:
    if channel.off:
        return "off"
    if isinstance(channel.target, Email) and not channel.target.confirmed:
        return "unconfirmed"
    if health:
        return "disabled" if health.dead else "failing"
    return "working"
