"""API keys. A user manages their own; an admin manages anyone's, and so makes new users."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from gateway.api.limits import check_quota
from gateway.api.operation import Call, Input, Label, Problem, operation
from gateway.server.accounts import add_key, add_user, user_named
from lowtide.accounts import ApiKey, Scope, User
from lowtide.errors import matching
from lowtide.times import to_datetime
from storage.ports import Commit, Span
from storage.tables.accounts import KEYS, KEYS_BY_USER, key_with_id

_LISTED_MAX = 1000
_MANAGING = "manage another user's keys"
# Not "letters", since many scripts write vowels as marks. Hidden characters could fake a name.
_WORD = r"[^\s\x00-\x1f\x7f-\xa0\xad<>\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\ufeff]+"

UserName = Annotated[
    str,
    Meta(max_length=254),
    matching(
        rf"^{_WORD}( {_WORD})*(?!\n)$",
        "words with single spaces between them, and no < > or hidden character",
    ),
]


class Whose(Input):
    user: UserName | None = None  # by default, the caller


class NewKey(Whose):
    label: Label = ""
    scope: Scope = "all"  # "read" may change nothing, and "feed" opens only the Atom feed


class KeyView(Struct, omit_defaults=True):
    key_id: str
    user: str
    label: str
    created_at: datetime
    scope: Scope
    key: str | None = None  # shown once
    feed_url: str | None = None  # likewise


class KeyPage(Struct):
    keys: list[KeyView]
    next: None = None


@operation("POST", "/keys", 201)
async def create_key(call: Call, body: NewKey) -> KeyView:
    """Make a key. When an admin names a user who does not exist, that user is made too."""
    commit, now = Commit(), call.service.clock.now()
    user = await _user(call, body) or add_user(commit, body.user or "", now)
    await check_quota(call, "keys")
    key, secret = add_key(commit, user, body.label, now, body.scope)
    await call.service.db.commit(commit)
    view = _view(key, user, secret)
    if key.scope == "feed":
        view.feed_url = f"{call.service.url}/feed.atom?key={secret}"
    return view


@operation("GET", "/keys")
async def list_keys(call: Call, query: Whose) -> KeyPage:
    user = await existing_user(call, query)
    own = Span.under(user.id)
    keys = await call.service.db.scan(KEYS_BY_USER, own, limit=_LISTED_MAX)
    return KeyPage([_view(key, user) for key in sorted(keys, key=lambda key: key.created_at)])


@operation("DELETE", "/keys/{id}", 204)
async def revoke_key(call: Call, id: str, query: Whose) -> None:
    user = await existing_user(call, query)
    key = await key_with_id(call.service.db, user.id, id)
    if key is None:
        raise Problem(404, f"{user.name} has no key {id}")
    await call.service.db.commit(Commit().delete(KEYS, key.digest))


async def _user(call: Call, whose: Whose, deed: str = _MANAGING) -> User | None:
    if whose.user in (None, call.user.name):
        return call.user
    if not call.user.admin:
        raise Problem(403, f"`user`: only an admin may {deed}")
    return await user_named(call.service.db, whose.user or "")


async def existing_user(call: Call, whose: Whose, deed: str = _MANAGING) -> User:
    user = await _user(call, whose, deed)
    if user is None:
        raise Problem(404, f"there is no user {whose.user}")
    return user


def _view(key: ApiKey, user: User, secret: str | None = None) -> KeyView:
    return KeyView(key.id, user.name, key.label, to_datetime(key.created_at), key.scope, secret)
