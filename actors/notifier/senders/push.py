"""Web Push: RFC 8030, encrypted as RFC 8291 says and signed as RFC 8292 (VAPID) says.

It loads a large library, so it is imported only when it is needed.
"""

from functools import lru_cache

import http_ece  # type: ignore[import-untyped]
import msgspec
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from yarl import URL

from actors.core.web import Web
from actors.notifier.senders.http import Meanings, post
from lowtide.delivery.channels import Push
from lowtide.delivery.delivery_state import Fault, Refusal
from lowtide.delivery.wording import Note, cut
from lowtide.ids import digest
from lowtide.settings.channels import Channels
from lowtide.signing import from_base64url, to_base64url
from lowtide.times import DAY, HOUR, SECOND

SECRET = "push"  # the name of the server's secret that its VAPID key is made from

_NO_CONTACT = "mailto:nobody@example.com"
_PLAIN_BYTES = 3993  # what encrypts to the 4,096 bytes that every push service takes
_TITLE_BYTES = 200
_KEPT_FOR = 3 * DAY
_MEANINGS: Meanings = {
    400: ("the push was refused", Fault.MESSAGE),
    401: ("this server's key was not accepted", Fault.OURS),
    403: ("this server's key or `push_contact` was not accepted", Fault.OURS),
    404: ("the subscription has expired", Fault.GONE),
    410: ("the subscription has ended", Fault.GONE),
    413: ("the message is too long", Fault.MESSAGE),
}


def public_key(secret: bytes) -> str:
    """What a browser takes as `applicationServerKey`."""
    key = _private_key(secret).public_key()
    return to_base64url(key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


def contact_of(settings: Channels, home: str) -> str:
    """Apple takes only a mailto: or https: address, and none on a local host."""
    if settings.push_contact or settings.smtp:
        return settings.push_contact or f"mailto:{settings.smtp and settings.smtp.address}"
    is_public = home.startswith("https://") and "." in (URL(home).host or "")
    return home if is_public else _NO_CONTACT


def check_keys(target: Push) -> None:
    """Raises ValueError unless messages can be encrypted with the subscription's keys."""
    try:
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), from_base64url(target.p256dh))
    except ValueError:
        raise ValueError("`p256dh` is not a P-256 public key in base64url") from None
    if len(target.auth.rstrip("=")) != 22:
        raise ValueError("`auth` is not 16 bytes in base64url")


async def send_push(
    web: Web, secret: bytes, contact: str, target: Push, note: Note, now: int
) -> Refusal | None:
    body = http_ece.encrypt(
        _content(note),
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=from_base64url(target.p256dh),
        auth_secret=from_base64url(target.auth),
    )
    origin = str(URL(target.endpoint).origin())
    headers = {
        "Authorization": _authorization(secret, contact, origin, now - now % HOUR + 12 * HOUR),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(_KEPT_FOR // SECOND),
        "Urgency": "high" if note.urgent else "normal",  # a dozing phone waits for the rest
        "Topic": digest(note.id, 16),  # a repeat replaces a copy that is still waiting
    }
    return await post(web, target.endpoint, headers, body, _MEANINGS)


def _content(note: Note) -> bytes:
    text = cut(note.text, _PLAIN_BYTES)
    content = {
        "notification_id": note.id,
        "title": cut(note.headline, _TITLE_BYTES),
        "url": note.url if len(note.url or "") < 2500 else None,
    }
    # JSON's escapes make the size known only once it is encoded.
    while (over := len(data := msgspec.json.encode(content | {"body": text})) - _PLAIN_BYTES) > 0:
        if len(text) <= 1:
            raise ValueError("the message does not fit a push")
        text = cut(text, max(len(text.encode()) - max(over // 6, 4), 3))
    return data


@lru_cache(maxsize=1)
def _private_key(secret: bytes) -> ec.EllipticCurvePrivateKey:
    # 255 bits are always below the order of the curve.
    return ec.derive_private_key((int.from_bytes(secret) >> 1) + 1, ec.SECP256R1())


@lru_cache(maxsize=64)
def _authorization(secret: bytes, contact: str, origin: str, expires_at: int) -> str:
    header = {"typ": "JWT", "alg": "ES256"}
    claims = {"aud": origin, "exp": expires_at // SECOND, "sub": contact}
    signed = ".".join(to_base64url(msgspec.json.encode(part)) for part in (header, claims))
    der = _private_key(secret).sign(signed.encode(), ec.ECDSA(hashes.SHA256()))
    signature = b"".join(number.to_bytes(32) for number in decode_dss_signature(der))
    return f"vapid t={signed}.{to_base64url(signature)}, k={public_key(secret)}"
