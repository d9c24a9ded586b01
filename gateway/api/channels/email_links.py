"""The links in emails: to confirm an address, and to unsubscribe it (RFC 8058).

Mail scanners follow links, so a GET only shows a button. The token is all the authority needed.
"""

import sys
from html import escape
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import replace

from actors.notifier.protocol import Reconsider
from actors.notifier.senders.mail import UNSUBSCRIBE
from gateway.api.limits import limit_unless_outage
from gateway.api.operation import Access, Call, operation
from gateway.server.mail import send_mail
from gateway.server.service import Service
from gateway.server.signing import make_token, read_token
from lowtide.delivery.channels import Channel, Email
from lowtide.times import DAY
from storage.ports import Commit
from storage.queries import find
from storage.tables.accounts import CHANNELS

_CONFIRM = "confirm"
_CONFIRM_WITHIN_DAYS = 3
_CONFIRMATIONS_PER_DAY = 10  # that one user may ask for

_STYLES = "".join(
    f'<link rel="stylesheet" href="/app/styles/{name}.css">'
    for name in ("base", "parts", "controls", "pages")
)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Link(Struct):
    """Unlike other input it may have more fields, since mail programs add their own."""

    token: Annotated[str, Meta(max_length=500)] = ""


async def ask_to_confirm(call: Call, channel: str, address: str) -> None:
    """It holds no word of the user's own, so that it is useless for writing to strangers."""
    service = call.service
    token = await make_token(service, _CONFIRM, channel, _CONFIRM_WITHIN_DAYS * DAY)
    text = (
        f"Someone asked Lowtide at {service.url} to send price alerts to this address.\n"
        f"If that was you, confirm it within {_CONFIRM_WITHIN_DAYS} days:\n\n"
        f"{service.url}/email/confirm?token={token}\n\n"
        "If not, do nothing, and no alerts will be sent.\n"
    )
    limit = sys.maxsize if call.user.admin else _CONFIRMATIONS_PER_DAY
    async with limit_unless_outage(service, f"confirmations:{call.user.id}", limit, DAY):
        await send_mail(service, _CONFIRM, address, "Confirm your address for Lowtide", text)


@operation("GET", "/email/confirm", access=Access.ANYONE, gives="text/html")
async def offer_to_confirm(service: Service, query: Link) -> web.Response:
    """A page with a button that confirms an address."""
    return await _offer(service, _CONFIRM, query, "Send price alerts to {}?", "Confirm")


@operation("POST", "/email/confirm", access=Access.ANYONE, gives="text/html")
async def confirm_address(service: Service, query: Link) -> web.Response:
    """Confirm an address, with the token that was sent to it."""
    return await _set(service, _CONFIRM, query, "Price alerts will now be sent to {}.")


@operation("GET", "/email/unsubscribe", access=Access.ANYONE, gives="text/html")
async def offer_to_unsubscribe(service: Service, query: Link) -> web.Response:
    """A page with a button that unsubscribes an address."""
    return await _offer(service, UNSUBSCRIBE, query, "Stop sending alerts to {}?", "Unsubscribe")


@operation("POST", "/email/unsubscribe", access=Access.ANYONE, gives="text/html")
async def unsubscribe_address(service: Service, query: Link) -> web.Response:
    """Unsubscribe in one click. Only a new confirmation from the address undoes it."""
    return await _set(service, UNSUBSCRIBE, query, "No more alerts will be sent to {}.")


async def _named(service: Service, purpose: str, link: Link) -> tuple[Channel, Email] | None:
    id = await read_token(service, purpose, link.token)
    channel = await find(service.db, CHANNELS, id) if id else None
    return (channel, channel.target) if channel and isinstance(channel.target, Email) else None


async def _offer(service: Service, purpose: str, link: Link, ask: str, button: str) -> web.Response:
    if (named := await _named(service, purpose, link)) is None:
        return _dead_link()
    return _page(
        ask.format(named[1].address),
        f'<form method="post"><button class="button primary">{button}</button></form>',
    )


async def _set(service: Service, purpose: str, link: Link, done: str) -> web.Response:
    if (named := await _named(service, purpose, link)) is None:
        return _dead_link()
    channel, email = named
    wanted = replace(email, confirmed=purpose == _CONFIRM)
    if wanted != email:
        changed = replace(channel, target=wanted, version=channel.version + 1)
        await service.db.commit(Commit().swap(CHANNELS, channel.id, channel.version, changed))
        await service.command_sender.submit([Reconsider(channel.user)])
    return _page(done.format(email.address))


def _dead_link() -> web.Response:
    return _page("This link is incomplete or has expired, or its channel was deleted.", status=404)


def _page(text: str, form: str = "", *, status: int = 200) -> web.Response:
    html = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Lowtide</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'{_STYLES}<main><div class="door card stack"><h1>Lowtide</h1>'
        f"<p>{escape(text)}</p>{form}</div></main></html>"
    )
    return web.Response(status=status, text=html, content_type="text/html", headers=_HEADERS)
