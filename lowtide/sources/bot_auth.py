"""Web Bot Auth: HTTP message signatures (RFC 9421) by which a shop knows who is asking."""

from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from lowtide.signing import to_base64url

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
DIRECTORY_TYPE = "application/http-message-signatures-directory+json"

_LABEL = "sig1"
_REQUEST_LIFETIME_S = 300  # a signed request may still wait for its turn, and clocks differ
_DIRECTORY_CACHED_S = 3600
_DIRECTORY_LIFETIME_S = 7 * 86_400


class BotKey:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self._public = to_base64url(self._key.public_key().public_bytes_raw())
        members = {"crv": "Ed25519", "kty": "OKP", "x": self._public}
        self.id = to_base64url(sha256(msgspec.json.encode(members)).digest())  # RFC 7638

    def request_headers(
        self, authority: str, agent: str, now_s: int, nonce: bytes, *, legacy: bool
    ) -> dict[str, str]:
        """`agent` is the origin of the key directory. `legacy` names it as earlier drafts did."""
        quoted = f'"{agent}"'
        agent_component = '"signature-agent"' if legacy else f'"signature-agent";key="{_LABEL}"'
        components = {'"@authority"': authority, agent_component: quoted}
        parameters = (
            f'created={now_s};keyid="{self.id}";alg="ed25519";expires={now_s + _REQUEST_LIFETIME_S}'
            f';nonce="{b64encode(nonce).decode()}";tag="web-bot-auth"'
        )
        named = {"Signature-Agent": quoted if legacy else f"{_LABEL}={quoted}"}
        return named | self.sign(_LABEL, components, parameters)

    def directory(
        self, authority: str, now_s: int, lifetime_s: int = _DIRECTORY_LIFETIME_S
    ) -> tuple[bytes, dict[str, str]]:
        """The public key, with headers that prove that this authority holds the private one."""
        key = {"kty": "OKP", "crv": "Ed25519", "kid": self.id, "x": self._public, "use": "sig"}
        body = msgspec.json.encode({"keys": [key]})
        digest = f"sha-256=:{b64encode(sha256(body).digest()).decode()}:"
        components = {'"@authority";req': authority, '"content-digest"': digest}
        parameters = (
            f'created={now_s};expires={now_s + lifetime_s};keyid="{self.id}"'
            ';tag="http-message-signatures-directory"'
        )
        headers = {
            "Content-Type": DIRECTORY_TYPE,
            "Content-Digest": digest,
            "Cache-Control": f"max-age={_DIRECTORY_CACHED_S}",
        }
        return body, headers | self.sign("binding", components, parameters)

    def sign(self, label: str, components: Mapping[str, str], parameters: str) -> dict[str, str]:
        covered = f"({' '.join(components)});{parameters}"
        lines = [f"{name}: {value}" for name, value in components.items()]
        base = "\n".join([*lines, f'"@signature-params": {covered}'])
        signature = b64encode(self._key.sign(base.encode())).decode()
        return {"Signature-Input": f"{label}={covered}", "Signature": f"{label}=:{signature}:"}
