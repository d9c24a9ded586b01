"""Sign-in links, and the browser sessions that they and API keys are traded for."""

import secrets
from typing import NamedTuple

from gateway.server.accounts import ADMIN, change_user, user_named
from gateway.server.service import Service
from lowtide.accounts import Scope, User, key_digest
from lowtide.times import DAY
from storage.ports import Commit, Conflict, Span
from storage.queries import find
from storage.tables.accounts import KEYS, USERS
from storage.tables.sessions import TICKETS, TICKETS_BY_EXPIRY, TICKETS_BY_USER, Ticket

LINK_LIFETIME = DAY
SESSION_LIFETIME = 90 * DAY

_HELD_MAX = 50  # of sessions, and of links, for one user; the oldest are deleted
_SWEPT_MAX = 100


class Caller(NamedTuple):
    user: User
    key: str | None  # the digest of the stored API key behind this call, if any
    scope: Scope = "all"


async def sign_in_link(
    service: Service,
    user: User,
    *,
    lifetime: int = LINK_LIFETIME,
    at_once: bool = False,
    key: str | None = None,
) -> str:
    """A link that works once.

    Its secret is in the fragment, which reaches no log and no mail scanner's GET. Some scanners
    run scripts too, so the page waits for a click, unless `at_once` says that it is never mailed.
    """
    secret = await _issue(service, Commit(), Caller(user, key), lifetime, link=True)
    return f"{service.url}/app/sign-in#{'now' if at_once else 'link'}={secret}"


async def trade_link(service: Service, secret: str) -> str | None:
    """The new session's secret, or None if the link is unknown, expired or spent."""
    caller = await caller_with_ticket(service, secret, link=True)
    if caller is None:
        return None
    spend = Commit().swap(TICKETS, key_digest(secret), 0, None)
    try:
        return await _issue(service, spend, caller, SESSION_LIFETIME)
    except Conflict:
        return None


async def trade_key(service: Service, secret: str) -> str | None:
    caller = await caller_with_key(service, secret)
    if caller is None or caller.scope != "all":
        return None
    return await _issue(service, Commit(), caller, SESSION_LIFETIME)


async def end_session(service: Service, secret: str) -> None:
    await service.db.commit(Commit().delete(TICKETS, key_digest(secret)))


async def end_all_sessions(service: Service, user: User) -> None:
    """Unspent links go too, emailed ones included."""
    commit, own = change_user(Commit(), user, link_round=user.link_round + 1), Span.under(user.id)
    for ticket in await service.db.scan(TICKETS_BY_USER, own, limit=4 * _HELD_MAX):
        commit.delete(TICKETS, ticket.digest)
    await service.db.commit(commit)


async def caller_with_key(service: Service, secret: str) -> Caller | None:
    if key_digest(secret) == key_digest(service.local_key):
        key, user = None, await user_named(service.db, ADMIN)
    else:
        key = await find(service.db, KEYS, key_digest(secret))
        user = await find(service.db, USERS, key.user) if key else None
    if user is None:
        return None
    return Caller(user, key.digest, key.scope) if key else Caller(user, None)


async def caller_with_ticket(service: Service, secret: str, *, link: bool = False) -> Caller | None:
    ticket = await find(service.db, TICKETS, key_digest(secret))
    if ticket is None or ticket.link != link or ticket.expires_at <= service.clock.now():
        return None
    if ticket.key and await find(service.db, KEYS, ticket.key) is None:
        return None
    user = await find(service.db, USERS, ticket.user)
    return Caller(user, ticket.key) if user else None


async def _issue(
    service: Service, commit: Commit, caller: Caller, lifetime: int, *, link: bool = False
) -> str:
    db, now, secret = service.db, service.clock.now(), secrets.token_urlsafe(32)
    own = Span.under(caller.user.id, f"{link:d}")
    held = await db.scan(TICKETS_BY_USER, own, reverse=True, limit=2 * _HELD_MAX)
    expired = await db.scan(TICKETS_BY_EXPIRY, Span.until(now - 1), limit=_SWEPT_MAX)
    for old in held[_HELD_MAX - 1 :] + expired:
        commit.delete(TICKETS, old.digest)
    if caller.user.invited and not link:
        change_user(commit, caller.user, invited=False)
    ticket = Ticket(key_digest(secret), caller.user.id, now + lifetime, caller.key, link)
    await db.commit(commit.put(TICKETS, ticket))
    return secret
