"""Signing a browser in and out."""

from datetime import datetime

from aiohttp import web
from iso4217 import Currency
from msgspec import Struct

from gateway.api.accounts.keys import Whose, existing_user
from gateway.api.operation import Access, Call, Input, Problem, operation
from gateway.server.service import Service
from gateway.server.sessions import (
    LINK_LIFETIME,
    caller_with_ticket,
    end_all_sessions,
    end_session,
    sign_in_link,
    trade_key,
    trade_link,
)
from gateway.web.protection import require_own_page, session_secret, with_session
from lowtide.money import minor_digits
from lowtide.times import to_datetime

# A browser's own table follows CLDR, which differs from ISO 4217 for a dozen currencies.
UNUSUAL_DIGITS = {c.code: minor_digits(c.code) for c in Currency if minor_digits(c.code) != 2}


class Credential(Input):
    """One of the secret in a sign-in link, and an API key."""

    link: str | None = None
    key: str | None = None


class Leaving(Input):
    everywhere: bool = False


class SessionView(Struct):
    user: str | None  # null when signed out
    admin: bool
    sign_up: bool
    public_url: str
    minor_digits: dict[str, int]  # of the currencies that have other than two


class LinkView(Struct):
    url: str
    user: str
    expires_at: datetime


@operation("GET", "/session", access=Access.ANYONE)
async def get_session(service: Service, request: web.Request) -> SessionView:
    """Who this browser is signed in as, if anyone, and what the app must know to start."""
    secret = session_secret(service, request)
    caller = await caller_with_ticket(service, secret) if secret else None
    return SessionView(
        caller.user.name if caller else None,
        caller is not None and caller.user.admin,
        service.settings.users.sign_up,
        service.url,
        UNUSUAL_DIGITS,
    )


@operation("POST", "/session", 204, access=Access.ANYONE)
async def sign_in(service: Service, request: web.Request, body: Credential) -> web.Response:
    """Trade a sign-in link or an API key for a cookie. It needs an `X-Requested-With` header."""
    require_own_page(request)
    if body.link is not None:
        secret = await trade_link(service, body.link)
        reason = "this link has been used or has expired; ask the server's admin for a new one"
    else:
        secret = await trade_key(service, (body.key or "").strip())
        reason = "that is not a key of this server, or it is revoked or read-only"
    if secret is None:
        raise Problem(403, reason)
    return with_session(service, request, secret)


@operation("DELETE", "/session", 204)
async def sign_out(call: Call, query: Leaving) -> web.Response:
    """End this browser's session, or all of yours."""
    if query.everywhere:
        await end_all_sessions(call.service, call.user)
    elif secret := session_secret(call.service, call.request):
        await end_session(call.service, secret)
    return with_session(call.service, call.request, None)


@operation("POST", "/sign-in-links", 201)
async def create_sign_in_link(call: Call, body: Whose) -> LinkView:
    """A link that signs one browser in. An admin may ask for anyone's."""
    service, own = call.service, body.user in (None, call.user.name)
    user = await existing_user(call, body, "ask for another user's link")
    # One's own link ends with the key that asked, or a leaked key could outlive its revocation.
    url = await sign_in_link(service, user, at_once=own, key=call.key if own else None)
    return LinkView(url, user.name, to_datetime(service.clock.now() + LINK_LIFETIME))
