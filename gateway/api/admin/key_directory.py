"""The public key with which shops check Lowtide's requests."""

from aiohttp import web

from gateway.api.operation import Access, Problem, operation
from gateway.server.service import Service
from lowtide.sources.bot_auth import DIRECTORY_PATH, DIRECTORY_TYPE, BotKey
from lowtide.times import SECOND
from lowtide.urls import host_of
from storage.tables.server import BOT_KEY, server_secret


@operation("GET", DIRECTORY_PATH, access=Access.ANYONE, gives=DIRECTORY_TYPE)
async def get_key_directory(service: Service) -> web.StreamResponse:
    """The Web Bot Auth key directory, while `web_bot_auth` is on."""
    settings = service.settings
    if settings.web_bot_auth == "off" or not settings.public_url:
        raise Problem(404, "this server does not sign its requests")
    key = BotKey(await server_secret(service.db, BOT_KEY))
    # Never the request's own Host, or another site could have the key vouch for it.
    body, headers = key.directory(host_of(settings.public_url), service.clock.now() // SECOND)
    return web.Response(body=body, headers=headers)
