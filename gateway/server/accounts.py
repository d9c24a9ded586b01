"""Makes users and keys, and finds who a key belongs to."""

import secrets
from typing import Any

from msgspec.structs import replace

from lowtide.accounts import ApiKey, Scope, User, key_digest
from lowtide.ids import subject_id
from storage.ports import Commit, Conflict, Database
from storage.queries import find
from storage.tables.accounts import ALIASES, KEYS, USERS, Alias, key_with_id

ADMIN = "admin"

_SUPPLIED = "supplied"  # the id of the key from LOWTIDE_ADMIN_KEY


async def user_named(db: Database, name: str) -> User | None:
    alias = await find(db, ALIASES, name_alias(name))
    return await find(db, USERS, alias.id) if alias else None


def add_user(commit: Commit, name: str, now: int, **fields: Any) -> User:
    """The commit conflicts if the name is taken."""
    user = User(subject_id("u", secrets.token_hex()), name, now, **fields)
    commit.insert(ALIASES, Alias(name_alias(name), user.id)).put(USERS, user)
    return user


def change_user(commit: Commit, user: User, **changes: Any) -> Commit:
    return commit.swap(
        USERS, user.id, user.version, replace(user, version=user.version + 1, **changes)
    )


def add_key(
    commit: Commit, user: User, label: str, now: int, scope: Scope = "all"
) -> tuple[ApiKey, str]:
    secret = f"lt_{secrets.token_urlsafe(32)}"
    key = ApiKey(key_digest(secret), secrets.token_hex(6), user.id, label, now, scope)
    commit.put(KEYS, key)
    return key, secret


async def ensure_admin(db: Database, supplied: str | None, now: int) -> str | None:
    """Returns the admin's key if it was made just now. A supplied one replaces the last."""
    commit, made = Commit(), None
    admin = await user_named(db, ADMIN)
    if admin is None:
        admin = add_user(commit, ADMIN, now, admin=True)
        if not supplied:
            _, made = add_key(commit, admin, "first start", now)
    if supplied:
        last = await key_with_id(db, admin.id, _SUPPLIED)
        if last is None or last.digest != key_digest(supplied):
            if last is not None:
                commit.delete(KEYS, last.digest)
            commit.put(
                KEYS, ApiKey(key_digest(supplied), _SUPPLIED, admin.id, "LOWTIDE_ADMIN_KEY", now)
            )
    try:
        if commit:
            await db.commit(commit)
    except Conflict:  # another gateway started at the same moment
        return await ensure_admin(db, supplied, now)
    return made


def name_alias(name: str) -> str:
    return f"user:{name.casefold()}"
