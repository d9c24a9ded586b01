"""ntfy and Telegram. Both get plain text inside JSON, so a shop's words cannot become markup."""

import msgspec

from actors.core.web import Web
from actors.notifier.senders.http import JSON, Meanings, post
from lowtide.delivery.channels import Ntfy, Telegram
from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.wording import Note, cut, in_full, one_line

_TEXT_BYTES = 4000
_TITLE_BYTES = 250

_NTFY: Meanings = {
    400: ("the message was refused", Fault.MESSAGE),
    401: ("the token is wrong", Fault.GONE),
    403: ("the topic may not be written to", Fault.GONE),
    413: ("the message is too long", Fault.MESSAGE),
}
_TELEGRAM: Meanings = {
    400: ("check the chat id, and that the bot was started in that chat", Fault.MESSAGE),
    401: ("the bot's token is wrong", Fault.GONE),
    403: ("the bot is blocked or not in that chat", Fault.GONE),
    404: ("the bot's token is wrong", Fault.GONE),
}


async def send_ntfy(web: Web, target: Ntfy, note: Note) -> Refusal | None:
    content = {
        "topic": target.topic,
        "title": cut(one_line(note.headline), _TITLE_BYTES),
        "message": cut(note.text, _TEXT_BYTES),
    }
    if note.url:
        content["click"] = note.url
    headers = JSON | {"Authorization": f"Bearer {target.token}"} if target.token else JSON
    return await post(web, f"{target.server}/", headers, msgspec.json.encode(content), _NTFY)


async def send_telegram(web: Web, api: str, target: Telegram, note: Note) -> Refusal | None:
    content = {"chat_id": target.chat_id, "text": cut(in_full(note), _TEXT_BYTES)}
    url = f"{api}/bot{target.bot_token}/sendMessage"
    return await post(web, url, JSON, msgspec.json.encode(content), _TELEGRAM)
