"""Written by gateways, by compare-and-set."""

from msgspec import Struct

from storage.ports import Table, sortable


class Ticket(Struct, frozen=True, omit_defaults=True):
    """A browser's session, or a sign-in link that can be traded for one."""

    digest: str  # the secret itself is never stored
    user: str
    expires_at: int
    key: str | None = None  # the digest of the API key that it came from, and ends with
    link: bool = False
    version: int = 0


TICKETS = Table("tickets", Ticket, lambda t: t.digest)
TICKETS_BY_USER = TICKETS.index(
    "user", lambda t: f"{t.user}|{t.link:d}|{sortable(t.expires_at)}|{t.digest}"
)
TICKETS_BY_EXPIRY = TICKETS.time_index("expiry", lambda t: t.expires_at)
