"""Users: a person's own account, and an admin's inviting and revoking."""

from datetime import datetime

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from gateway.api.accounts.keys import UserName
from gateway.api.operation import Access, Call, Input, Problem, operation
from gateway.api.paging import Paging
from gateway.api.streams import json_lines
from gateway.server import own_data
from gateway.server.accounts import ADMIN, add_user, user_named
from gateway.server.sessions import sign_in_link
from lowtide.accounts import User
from lowtide.times import DAY, to_datetime
from storage.ports import Commit, Span
from storage.queries import find
from storage.tables.accounts import USERS, USERS_BY_AGE

INVITATION_LIFE = 7 * DAY


class NewUser(Input):
    name: UserName
    admin: bool = False


class Permissions(Input):
    may_search: bool  # shops, for a catalog's items; an admin always may


class UserView(Struct, omit_defaults=True):
    user_id: str
    name: str
    admin: bool
    created_at: datetime
    invited: bool = False  # and has not signed in yet
    sign_in_url: str | None = None  # in an invitation; it works once, for a week
    may_search: bool = False


class UserPage(Struct):
    users: list[UserView]
    next: str | None


@operation("GET", "/me")
async def get_me(call: Call) -> UserView:
    """Who the caller is."""
    return _view(call.user)


@operation("GET", "/me/export", gives="application/x-ndjson")
async def export_me(call: Call) -> web.StreamResponse:
    """All of your data except secrets, as JSON Lines. A whole export ends with {"end":true}."""
    saved_as = {"Content-Disposition": 'attachment; filename="lowtide.jsonl"'}
    return await json_lines(call.request, own_data.export(call), saved_as)


@operation("DELETE", "/me", 204)
async def delete_me(call: Call) -> None:
    """Erase your account and all of your data. Public price history stays."""
    await _erase(call, call.user)


@operation("POST", "/users", 201, access=Access.ADMIN)
async def invite_user(call: Call, body: NewUser) -> UserView:
    """Make a user, and a link with which they sign in."""
    service, commit = call.service, Commit()
    if await user_named(service.db, body.name):
        raise Problem(409, f"`name`: there is a user {body.name} already")
    user = add_user(commit, body.name, service.clock.now(), admin=body.admin, invited=True)
    await service.db.commit(commit)
    return _view(user, await sign_in_link(service, user, lifetime=INVITATION_LIFE))


@operation("GET", "/users", access=Access.ADMIN)
async def list_users(call: Call, query: Paging) -> UserPage:
    """All users, newest first."""
    users, next = await query.read(call, USERS_BY_AGE, Span())
    return UserPage([_view(user) for user in users], next)


@operation("PATCH", "/users/{id}", access=Access.ADMIN)
async def permit_user(call: Call, id: str, body: Permissions) -> UserView:
    """Let a user search shops, or no longer, which also halts the searches that they started."""
    old = await _user(call, id)
    new = replace(old, may_search=body.may_search, version=old.version + 1)
    await call.service.db.commit(Commit().swap(USERS, id, old.version, new))
    return _view(new)


@operation("DELETE", "/users/{id}", 204, access=Access.ADMIN)
async def revoke_user(call: Call, id: str) -> None:
    """End a user's access and erase their data."""
    await _erase(call, await _user(call, id))


async def _user(call: Call, id: str) -> User:
    user = await find(call.service.db, USERS, id)
    if user is None:
        raise Problem(404, f"there is no user {id}")
    return user


async def _erase(call: Call, user: User) -> None:
    if user.name == ADMIN:
        raise Problem(409, "the first admin cannot be deleted, since the command line acts as them")
    await own_data.erase(call.service, user)


def _view(user: User, sign_in_url: str | None = None) -> UserView:
    joined = to_datetime(user.created_at)
    return UserView(
        user.id, user.name, user.admin, joined, user.invited, sign_in_url, user.searches
    )
