"""What all of a server's processes must agree on. Written by compare-and-set."""

import secrets
from contextlib import suppress

from msgspec import Struct

from storage.ports import Commit, Conflict, Database, Reader, Table
from storage.queries import find

LINKS = "links"  # the secret that signs tokens
BOT_KEY = "bot key"  # the private key that signs requests to shops


class Secret(Struct, frozen=True):
    name: str
    hex: str


class Home(Struct, frozen=True):
    """Where a gateway last said that it listens, for links when there is no `public_url`."""

    url: str


SECRETS = Table("secrets", Secret, lambda s: s.name)
HOME = Table("home", Home, lambda _: "home")


async def server_secret(db: Database, name: str) -> bytes:
    """32 random bytes, made when they are first asked for and the same ever after."""
    while (stored := await find(db, SECRETS, name)) is None:
        with suppress(Conflict):  # another process made it first
            await db.commit(Commit().insert(SECRETS, Secret(name, secrets.token_hex(32))))
    return bytes.fromhex(stored.hex)


async def home_url(db: Reader) -> str | None:
    home = await find(db, HOME, "home")
    return home.url if home else None


async def note_home(db: Database, url: str) -> None:
    if await home_url(db) != url:
        await db.commit(Commit().put(HOME, Home(url)))
