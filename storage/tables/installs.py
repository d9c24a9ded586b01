"""Written by gateways. How far an install is trusted is the shards' business, and is not here."""

from msgspec import Struct

from storage.ports import Table, sortable

NOBODY = "-"  # stands for the user of an install that joined through open enrolment


class Install(Struct, frozen=True, omit_defaults=True):
    id: str
    created_at: int
    user: str | None = None
    label: str = ""


INSTALLS = Table("installs", Install, lambda i: i.id)
INSTALLS_BY_USER = INSTALLS.index(
    "user", lambda i: f"{i.user or NOBODY}|{sortable(i.created_at)}|{i.id}"
)
