"""How the operator lets notifications be sent."""

from email.utils import parseaddr
from typing import Annotated, Literal

from msgspec import Meta

from lowtide.errors import matching
from lowtide.settings.section import Section
from lowtide.times import DAY, MINUTE, Duration

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


class Smtp(Section, frozen=True):
    host: Annotated[str, matching(r"\A\S+\Z", "a host's name")]
    sender: str
    security: Literal["starttls", "tls", "none"] | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str | None = None
    password: str | None = None

    def __post_init__(self) -> None:
        name, _, domain = self.address.rpartition("@")
        if not (name and domain and self.address.isascii() and self.sender.isprintable()):
            raise ValueError('`sender` must be an address, such as "Lowtide <prices@example.org>"')
        if (self.username is None) != (self.password is None):
            raise ValueError("`username` and `password` go together")

    @property
    def address(self) -> str:
        return parseaddr(self.sender)[1]

    @property
    def security_used(self) -> str:
        return self.security or ("tls" if self.port == _PORTS["tls"] else "starttls")

    @property
    def usual_port(self) -> int:
        return _PORTS[self.security_used]


class Channels(Section, frozen=True):
    smtp: Smtp | None = None
    fallback_after: Duration = Duration(5 * MINUTE)
    give_up_after: Duration = Duration(3 * DAY)
    # Whom a push service may write to about this server's pushes.
    push_contact: (
        Annotated[str, matching(r"^(mailto:|https://)\S+$", "a mailto: or https:// address")] | None
    ) = None
    telegram_api: Annotated[
        str, matching(r"^https?://[^/?#\s]+$", "an http(s) address with no path")
    ] = "https://api.telegram.org"
