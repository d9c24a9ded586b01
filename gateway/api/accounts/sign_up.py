"""Joining by confirming an email address, where the operator allows it."""

from aiohttp import web
from msgspec import Struct

from gateway.api.limits import limit_rate
from gateway.api.operation import Access, Input, Problem, operation
from gateway.server.accounts import add_user, change_user, user_named
from gateway.server.clients import client_network
from gateway.server.mail import checked_address, send_mail
from gateway.server.service import Service
from gateway.server.sessions import sign_in_link
from gateway.server.signing import make_token, read_token
from lowtide.times import HOUR, MINUTE
from storage.ports import Commit, Conflict

_PURPOSE = "sign-up"
_LINK_LIFE = 30 * MINUTE
_REQUESTS_PER_HOUR = 10  # from one network
_SPENT = "`token`: this link has been used or has expired; ask for a new one"


class Openness(Struct):
    open: bool


class Applicant(Input):
    email: str


class Confirmation(Input):
    token: str


class Welcome(Struct):
    url: str  # signs the browser in


@operation("GET", "/sign-up", access=Access.ANYONE)
async def get_sign_up(service: Service) -> Openness:
    """Whether anyone may join."""
    return Openness(service.settings.users.sign_up)


@operation("POST", "/sign-up", 202, access=Access.ANYONE)
async def sign_up(service: Service, request: web.Request, body: Applicant) -> None:
    """Email a link that makes an account, or signs in to the one that the address has."""
    _require_open(service)
    address = checked_address(body.email, "email").lower()
    network = client_network(request, service.settings.network.proxies)
    await limit_rate(service, f"sign-up:{network}", _REQUESTS_PER_HOUR, HOUR)
    user = await user_named(service.db, address)
    subject = f"{user.link_round if user else 0} {address}"
    token = await make_token(service, _PURPOSE, subject, _LINK_LIFE)
    text = (
        f"To sign in to Lowtide, open this link within half an hour:\n\n"
        f"{service.url}/app/join#{token}\n\n"
        "If you did not ask for it, ignore this message and nothing will happen."
    )
    await send_mail(service, _PURPOSE, address, "Your link to Lowtide", text, a_day=5)


@operation("POST", "/sign-up/confirm", access=Access.ANYONE)
async def confirm_sign_up(service: Service, body: Confirmation) -> Welcome:
    """Trade the emailed token for a sign-in link. It works once."""
    _require_open(service)
    subject = await read_token(service, _PURPOSE, body.token) or ""
    sent_in, _, address = subject.partition(" ")
    user, commit = await user_named(service.db, address), Commit()
    if sent_in != str(user.link_round if user else 0):
        raise Problem(403, _SPENT)
    if user is None:
        user = add_user(commit, address, service.clock.now(), link_round=1)
    elif user.admin:
        raise Problem(
            403, "an admin signs in with a key or a sign-in link from the server, not by email"
        )
    else:
        change_user(commit, user, link_round=user.link_round + 1)
    try:
        await service.db.commit(commit)
    except Conflict:
        raise Problem(403, _SPENT) from None
    return Welcome(await sign_in_link(service, user, at_once=True))


def _require_open(service: Service) -> None:
    if not service.settings.users.sign_up:
        raise Problem(403, "this server takes no sign-ups; ask its admin for an invitation")
