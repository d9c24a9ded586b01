"""Signs requests to shops, if the operator has asked for that."""

import secrets

from actors.core.context import Context
from lowtide.sources.bot_auth import BotKey
from lowtide.times import SECOND
from lowtide.urls import host_of
from storage.tables.server import BOT_KEY, server_secret

_NONCE_BYTES = 64


class RequestSigner:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._key: BotKey | None = None

    async def headers(self, url: str) -> dict[str, str]:
        context, settings = self._context, self._context.settings
        if settings.web_bot_auth == "off" or not settings.public_url:
            return {}
        self._key = self._key or BotKey(await server_secret(context.db, BOT_KEY))
        return self._key.request_headers(
            host_of(url),
            f"https://{host_of(settings.public_url)}",
            context.clock.now() // SECOND,
            secrets.token_bytes(_NONCE_BYTES),
            legacy=settings.web_bot_auth == "legacy",
        )
