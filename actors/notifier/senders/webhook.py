"""Standard Webhooks."""

import hmac
from binascii import a2b_base64, b2a_base64

import msgspec
from msgspec import Struct

from actors.core.web import Web
from actors.notifier.senders.http import Meanings, post
from lowtide.alerts.payload import Payload
from lowtide.delivery.channels import Webhook
from lowtide.delivery.delivery_state import Fault, Refusal

_MEANINGS: Meanings = {410: ("it wants no more", Fault.GONE)}


class Digest(Struct, tag_field="type", tag="digest"):
    digest_id: str
    headline: str
    notifications: list[Payload]


async def send_webhook(
    web: Web, target: Webhook, id: str, content: Payload | Digest, now: int
) -> Refusal | None:
    body = msgspec.json.encode(content)
    # Signed afresh at every attempt, since receivers refuse an old timestamp.
    timestamp = str(now // 1000)
    key = a2b_base64(target.secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": "v1," + b2a_base64(signature, newline=False).decode(),
    }
    return await post(web, target.url, headers, body, _MEANINGS)
