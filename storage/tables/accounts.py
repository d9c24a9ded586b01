"""Written by gateways, by compare-and-set."""

from collections.abc import Collection

from msgspec import Struct

from lowtide.accounts import ApiKey, User
from lowtide.delivery import Channel
from lowtide.delivery.hours import Preferences
from lowtide.ids import kind_of
from storage.ports import Reader, Span, Table
from storage.queries import scan_each

CHANNELS_PER_USER = 1000


class Alias(Struct, frozen=True, omit_defaults=True):
    """A name that only one record may have, such as "user:ada"."""

    name: str
    id: str
    version: int = 0


USERS = Table("users", User, lambda u: u.id)
ADMINS = USERS.index("admins", lambda u: u.id if u.admin else None)
USERS_BY_AGE = USERS.time_index("joined", lambda u: u.created_at)
KEYS = Table("keys", ApiKey, lambda k: k.digest)
KEYS_BY_USER = KEYS.index("user", lambda k: f"{k.user}|{k.id}")
CHANNELS = Table("channels", Channel, lambda c: c.id)
PREFERENCES = Table("preferences", Preferences, lambda p: p.user)
ALIASES = Table("aliases", Alias, lambda a: a.name, is_cold=lambda a: kind_of(a.id) == "p")


async def channels_of(db: Reader, user: str) -> list[Channel]:
    return await db.scan(CHANNELS, Span.prefix(f"{user}-"), limit=CHANNELS_PER_USER)


async def channels_by_user(db: Reader, users: Collection[str]) -> dict[str, list[Channel]]:
    spans = [Span.prefix(f"{user}-") for user in users]
    return dict(zip(users, await scan_each(db, CHANNELS, spans, CHANNELS_PER_USER), strict=True))


async def key_with_id(db: Reader, user: str, id: str) -> ApiKey | None:
    found = await db.scan(KEYS_BY_USER, Span.prefix(f"{user}|{id}"), limit=1)
    return found[0] if found and found[0].id == id else None
