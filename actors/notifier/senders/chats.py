"""ntfy, Telegram, Discord and Slack. A shop's words must not become markup or mentions there."""

import re
from contextlib import suppress

import msgspec
from msgspec import Struct
from yarl import URL

from actors.core.web import Web
from actors.notifier.senders.http import JSON, Meanings, post
from lowtide.delivery.channels import Discord, Ntfy, Slack, Telegram
from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.wording import Note, cut, in_full, one_line

_TEXT_BYTES = 4000
_TITLE_BYTES = 250
_DISCORD_CHARACTERS = 2000
_DISCORD_MARKUP = re.compile(r"[\\*_~`|<>\[\]@#]|^-|:(?=\S)", re.MULTILINE)
_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})

_NTFY: Meanings = {
    400: ("the message was refused", Fault.MESSAGE),
    401: ("the token is wrong", Fault.GONE),
    403: ("the topic may not be written to", Fault.GONE),
    413: ("the message is too long", Fault.MESSAGE),
    429: ("its limit of requests or of a day's messages is used up", Fault.PASSING),
}
_TELEGRAM: Meanings = {
    400: ("check the chat id, and that the bot was started in that chat", Fault.MESSAGE),
    401: ("the bot's token is wrong", Fault.GONE),
    403: ("the bot is blocked or not in that chat", Fault.GONE),
    404: ("the bot's token is wrong", Fault.GONE),
}
_DISCORD: Meanings = {
    400: ("the message was refused", Fault.MESSAGE),
    401: ("the webhook's token is wrong", Fault.GONE),
    403: ("the webhook may not post there", Fault.MESSAGE),
    404: ("the webhook was deleted", Fault.GONE),
}
_SLACK: Meanings = {
    400: ("the message was refused", Fault.MESSAGE),
    403: ("the webhook may not post there", Fault.GONE),
    404: ("the webhook or its channel was deleted", Fault.GONE),
    410: ("the channel was archived", Fault.GONE),
}


class _Advice(Struct):
    migrate_to_chat_id: int | None = None
    retry_after: int | None = None


class _TelegramError(Struct):
    parameters: _Advice


async def send_ntfy(web: Web, target: Ntfy, note: Note) -> Refusal | None:
    content: dict[str, str | int] = {
        "priority": 4 if note.urgent else 3,
        "topic": target.topic,
        "title": cut(one_line(note.headline), _TITLE_BYTES),
        "message": cut(note.text, _TEXT_BYTES),
    }
    if note.url:
        content["click"] = note.url
    if note.image and note.image.startswith(("https://", "http://")):
        content["attach"] = note.image
    headers = JSON | {"Authorization": f"Bearer {target.token}"} if target.token else JSON
    return await post(web, f"{target.server}/", headers, msgspec.json.encode(content), _NTFY)


async def send_telegram(web: Web, api: str, target: Telegram, note: Note) -> Refusal | None:
    url, text = f"{api}/bot{target.bot_token}/sendMessage", cut(in_full(note), _TEXT_BYTES)

    async def send(chat: str) -> Refusal | None:
        body = msgspec.json.encode({"chat_id": chat, "text": text})
        return await post(web, url, JSON, body, _TELEGRAM)

    refusal = await send(target.chat_id)
    if refusal and (moved_to := _advice(refusal).migrate_to_chat_id):
        refusal = await send(str(moved_to))  # the group has become a supergroup
    if refusal and (wait := _advice(refusal).retry_after):
        return refusal._replace(retry_after=str(wait))
    return refusal


def _advice(refusal: Refusal) -> _Advice:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(refusal.reply, type=_TelegramError).parameters
    return _Advice()


async def send_discord(web: Web, target: Discord, note: Note) -> Refusal | None:
    link = f"<{URL(note.url)}>" if note.url and len(note.url) < _DISCORD_CHARACTERS // 4 else ""
    words = in_full(note).replace(note.url, "").strip() if note.url else in_full(note)
    text = cut(_DISCORD_MARKUP.sub(r"\\\g<0>", words), _DISCORD_CHARACTERS - len(link) - 1)
    content = {"content": f"{text}\n{link}".strip(), "allowed_mentions": {"parse": []}}
    # Without `wait`, Discord reports no message that it fails to save.
    url = str(URL(target.url).update_query(wait="true"))
    return await post(web, url, JSON, msgspec.json.encode(content), _DISCORD)


async def send_slack(web: Web, target: Slack, note: Note) -> Refusal | None:
    text = cut(in_full(note), _TEXT_BYTES).translate(_SLACK_ESCAPES)
    body = msgspec.json.encode({"text": text, "mrkdwn": False})
    return await post(web, target.url, JSON, body, _SLACK)
