"""Users and their keys."""

from hashlib import sha256
from typing import Literal

from msgspec import Struct

# A feed's key stands in an address, which readers and logs keep, so it opens nothing else.
Scope = Literal["all", "read", "feed"]


class User(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    created_at: int
    admin: bool = False
    version: int = 0
    invited: bool = False  # and has not signed in yet
    link_round: int = 0  # an emailed link works only in the round that it was sent in
    may_search: bool = False  # an admin has let them search shops for a catalog's items

    @property
    def searches(self) -> bool:
        return self.admin or self.may_search


class ApiKey(Struct, frozen=True, omit_defaults=True):
    digest: str  # the key itself is shown once and never stored
    id: str
    user: str
    label: str
    created_at: int
    scope: Scope = "all"


def key_digest(key: str) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return sha256(key.encode(errors="replace")).hexdigest()
