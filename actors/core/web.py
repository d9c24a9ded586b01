"""The port through which actors reach shops and channels."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

# Entered just before each request is written to its socket, and left just after.
Gate = Callable[[], AbstractAsyncContextManager[None]]
# Awaited once a page has come with status 200, and before it is unpacked.
Turn = Callable[[], Awaitable[None]]


def patience(bytes_max: int) -> int:
    """How many times the usual deadline a download may take: once for each 10 MB allowed."""
    return max(bytes_max // (10 << 20), 1)


class WebError(Exception):
    """No usable answer came. The text says why, for a person to read."""


class Dropped(WebError):
    """The connection failed quickly, so trying again is cheap."""


class CutShort(WebError):
    def __init__(self) -> None:
        super().__init__("the answer was cut short")


class Forbidden(WebError):
    """The address may not be reached."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]  # looked up by lower-case name
    body: bytes
    cut: bool = False  # the body went on past the limit
    open_ended: bool = False  # only the closing of the connection marked its end


class Web(Protocol):
    async def get(
        self,
        url: str,
        headers: Mapping[str, str],
        gate: Gate,
        *,
        bytes_max: int,
        turn: Turn | None = None,
    ) -> Response:
        """One request to a shop. Redirects are not followed."""

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        """One request to a channel. Redirects are not followed, and a long reply is cut."""
