"""Where notifications go, and which of a user's channels get one first."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct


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


class Apprise(_Target, frozen=True):
    url: str


Target = Webhook | Email | Push | Ntfy | Telegram | Apprise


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


def kind_of(target: Target) -> str:
    return type(target).__name__.lower()


def describe(target: Target) -> str:
    """Enough to recognise a channel by, and not enough to send to it or read from it."""
    match target:
        case Webhook(url) | Push(url):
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
    """Who gets a notification that names no channel: all channels but the fallbacks."""
    behind = {channel.fallback for channel in channels}
    if behind == {None}:
        return [channel.id for channel in channels]
    own = {channel.id: channel for channel in channels}
    # Two requests at once can make a cycle of fallbacks. Nothing leads to it, so all of it is used.
    covered = {c.id for head in channels if head.id not in behind for c in fallbacks(head, own)}
    return [id for id in own if id not in covered]
