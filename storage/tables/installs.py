"""Written by gateways. Shards keep each install's trust, in `products.TRUST`."""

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
