"""Tokens for links, signed with the server's secret. They work until they expire, not once."""

from gateway.server.service import Service
from lowtide.signing import sign, verify
from storage.tables.server import LINKS, server_secret


async def make_token(service: Service, purpose: str, subject: str, lifetime: int) -> str:
    secret = await server_secret(service.db, LINKS)
    return sign(secret, purpose, subject, service.clock.now() + lifetime)


async def read_token(service: Service, purpose: str, token: str) -> str | None:
    """The token's subject, or None if it is forged, damaged or expired."""
    return verify(await server_secret(service.db, LINKS), purpose, token, service.clock.now())
