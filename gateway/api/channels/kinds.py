"""What a new channel of each kind is given, and how that is checked."""

import base64
import re
import secrets
from typing import Annotated

from msgspec import Meta

from gateway.api.links import check_channel_host
from gateway.api.operation import Call, Id, Input, Label, Problem, refusing
from gateway.server.mail import checked_address
from lowtide.delivery.channels import (
    Apprise,
    Discord,
    Email,
    Ntfy,
    Push,
    Slack,
    Target,
    Telegram,
    Webhook,
    recognised,
)
from lowtide.errors import matching

Base64 = Annotated[str, matching(r"^[A-Za-z0-9_+/-]{1,100}={0,2}$", "a key in Base64")]
Token = Annotated[str, matching(r"^[!-~]{1,200}$", "up to 200 plain characters with no space")]
Template = Annotated[str, Meta(max_length=2000)]

_TOPIC_URL = re.compile(r"(https?://[^/?#]+(?:/[^?#]*)?)/([A-Za-z0-9_-]{1,64})/?")
_BOT_TOKEN = re.compile(r"[0-9]{1,20}:[A-Za-z0-9_-]{1,100}")
_CHAT = re.compile(r"-?[0-9]{1,20}|@[A-Za-z0-9_]{1,64}")


class _New(Input, kw_only=True, tag_field="type", tag=lambda name: name[3:].lower()):
    label: Label = ""
    fallback: Id | None = None
    template: Template = ""
    only_fallback: bool = False
    digest: bool = False
    ignore_quiet_hours: bool = False


class NewWebhook(_New):
    url: str


class NewDiscord(_New):
    url: str


class NewSlack(_New):
    url: str


class NewEmail(_New):
    address: str


class PushKeys(Input):
    p256dh: Base64
    auth: Base64


class NewPush(_New, rename={"expiration_time": "expirationTime"}):
    """The fields of a browser's `PushSubscription.toJSON()`."""

    endpoint: str
    keys: PushKeys
    expiration_time: float | None = None


class NewNtfy(_New):
    url: str  # the topic's
    token: Token | None = None


class NewTelegram(_New):
    bot_token: str
    chat_id: str | int


class NewApprise(_New):
    url: Annotated[str, Meta(max_length=2000)]


NewChannel = (
    NewWebhook | NewEmail | NewPush | NewNtfy | NewTelegram | NewDiscord | NewSlack | NewApprise
)


async def target_of(call: Call, body: NewChannel) -> Target:
    with refusing():
        return await _target_of(call, body)


async def _target_of(call: Call, body: NewChannel) -> Target:
    allowed = call.service.settings.network.for_channels
    match body:
        case NewWebhook():
            check_channel_host(body.url, "url", allowed)
            secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
            return recognised(Webhook(body.url.strip(), secret))
        case NewDiscord() | NewSlack():
            check_channel_host(body.url, "url", allowed)
            return (Discord if isinstance(body, NewDiscord) else Slack)(body.url.strip())
        case NewEmail():
            return Email(checked_address(body.address, "address"))
        case NewPush():
            from actors.notifier.senders.push import check_keys

            check_channel_host(body.endpoint, "endpoint", allowed)
            push = Push(body.endpoint.strip(), body.keys.p256dh, body.keys.auth)
            check_keys(push)
            return push
        case NewNtfy():
            check_channel_host(body.url, "url", allowed)
            if not (parts := _TOPIC_URL.fullmatch(body.url.strip())):
                raise ValueError("`url` must end in the topic, as https://ntfy.sh/my-prices does")
            return Ntfy(parts[1], parts[2], body.token and body.token.strip())
        case NewTelegram():
            token, chat = body.bot_token.strip(), str(body.chat_id).strip()
            if not _BOT_TOKEN.fullmatch(token):
                raise ValueError("`bot_token` must be as BotFather gives it: digits, `:` and a key")
            if not _CHAT.fullmatch(chat):
                raise ValueError("`chat_id` must be a number, or a channel's @name")
            return Telegram(token, chat)
        case NewApprise():
            from actors.notifier.senders.others import check_apprise

            if not call.user.admin:
                raise Problem(403, "only an admin may add an Apprise channel")
            await check_apprise(apprise := Apprise(body.url.strip()))
            return apprise
