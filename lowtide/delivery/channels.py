"""Where notifications go, and which of a user's channels get one first."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import force_setattr

_DISCORD = re.compile(
    r"https://(?:\w+\.)?discord(?:app)?\.com/api(?:/v\d+)?/webhooks/\d+/[\w-]+", re.IGNORECASE
)
_SLACK = re.compile(r"https://hooks\.slack(?:-gov)?\.com/services/", re.IGNORECASE)


class _Target(Struct, frozen=True, omit_defaults=True, tag_field="type", tag=str.lower):
    pass


class Webhook(_Target, frozen=True):
    url: str
    secret: str


class Email(_Target, frozen=True):
    address: str
    confirmed: bool = False


class Push(_Target, frozen=True):
    """A browser's Web Push subscription."""

    endpoint: str
    p256dh: str
    auth: str


class Ntfy(_Target, frozen=True):
    server: str
    topic: str
    token: str | None = None


class Telegram(_Target, frozen=True):
    bot_token: str
    chat_id: str


class Discord(_Target, frozen=True):
    url: str


class Slack(_Target, frozen=True):
    url: str


class Apprise(_Target, frozen=True):
    url: str


Target = Webhook | Email | Push | Ntfy | Telegram | Discord | Slack | Apprise


def recognised(target: Target) -> Target:
    """Discord and Slack call their addresses webhooks, but take only messages of their own form."""
    if isinstance(target, Webhook):
        if found := _DISCORD.match(target.url):
            _, mark, query = target.url.partition("?")
            return Discord(found[0] + mark + query)
        if _SLACK.match(target.url):
            return Slack(target.url)
    return target


def is_same_place(target: Target, other: Target) -> bool:
    """Two webhooks are never the same, since each signs with its own secret."""
    if isinstance(target, Email) and isinstance(other, Email):
        return target.address.lower() == other.address.lower()
    if isinstance(target, Ntfy) and isinstance(other, Ntfy):
        return (target.server.lower(), target.topic) == (other.server.lower(), other.topic)
    return target == other


class Channel(Struct, frozen=True, omit_defaults=True):
    id: str  # starts with the user's id, and so with its slot
    user: str
    created_at: int
    target: Target
    version: int = 0
    label: str = ""
    fallback: str | None = None  # the channel that gets what this one cannot deliver
    digest: bool = False
    ignore_quiet_hours: bool = False
    off: bool = False
    revival: int = 0  # how often its owner has enabled it, which clears its earlier failures
    template: str = ""
    only_fallback: bool | None = None  # None, from format 1, is true while it is one

    def __post_init__(self) -> None:
        force_setattr(self, "target", recognised(self.target))


def kind_of(target: Target) -> str:
    return type(target).__name__.lower()


def describe(target: Target) -> str:
    """Enough to recognise a channel by, and not enough to send to it or read from it."""
    match target:
        case Webhook(url) | Push(url) | Discord(url) | Slack(url):
            return url.split("/")[2].partition("?")[0].partition("#")[0]
        case Email(address):
            return address
        case Ntfy(server, topic):
            return f"{server}/{topic[: min(len(topic) // 3, 4)]}…"
        case Telegram(chat_id=chat):
            return f"chat {chat}"
        case Apprise(url):
            return f"{url.partition('://')[0]}://…"


def fallbacks(channel: Channel, own: Mapping[str, Channel]) -> Iterator[Channel]:
    """A channel's fallback, that one's fallback and so on, each once."""
    seen = {channel.id}
    while channel.fallback and channel.fallback in own and channel.fallback not in seen:
        channel = own[channel.fallback]
        seen.add(channel.id)
        yield channel


def first_in_line(channels: Sequence[Channel]) -> list[str]:
    """Who gets a notification that names no channel: all but those that are only fallbacks."""
    own = {channel.id: channel for channel in channels}
    behind = {channel.fallback for channel in channels}
    reserved = {id for id in own if id in behind and own[id].only_fallback is not False}
    # One that nothing leads to would never be used, so it is used at once.
    reached = {
        c.id for id in own if reserved and id not in reserved for c in fallbacks(own[id], own)
    }
    return [id for id in own if not (id in reserved and id in reached)]


def is_only_fallback(channel: Channel, own: Sequence[Channel]) -> bool:
    if channel.only_fallback is None:
        return channel.id not in first_in_line(own)
    return channel.only_fallback
