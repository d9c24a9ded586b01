"""How an operation is declared: a typed function, whose types also validate and describe it.

    @operation("POST", "/alerts/{id}/rearm")
    async def rearm(call: Call, id: str, body: Options, query: Paging) -> AlertView: ...

`body` is decoded from JSON, `query` from the query string, and the rest come from the path.
An operation that anyone may call can ask for the `request` too. One that reads the request's body
itself, or builds its own response, names their media types with `takes` and `gives`.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, Generic, NamedTuple, Protocol, TypeVar, get_type_hints

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import fields

from actors.core.messages import Message
from gateway.server.service import Service
from lowtide.accounts import User
from lowtide.errors import UserError, matching

T = TypeVar("T")
S = TypeVar("S", bound=Struct)
F = TypeVar("F", bound=Callable[..., Awaitable[Any]])

ID_PATTERN = r"[0-9a-z-]{1,80}"

# In Python, `$` alone would let a final line break through.
Id = Annotated[str, matching(rf"^{ID_PATTERN}(?!\n)$", "an id as Lowtide gave it")]
Label = Annotated[
    str, Meta(max_length=200), matching(r"^[^\x00-\x1f\x7f]*(?!\n)$", "one line of text")
]

# Set as the server begins to stop, so that calls which only wait can end.
STOPPING = web.AppKey("stopping", asyncio.Event)


class Access(Enum):
    ANYONE = auto()  # the first argument is the Service, not a Call
    USER = auto()
    ADMIN = auto()


class Problem(Exception):
    """Becomes an RFC 9457 problem document."""

    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.detail, self.headers = status, detail, headers


@contextmanager
def refusing(what: str = "") -> Iterator[None]:
    """Answers 422 when a pure rule raises ValueError for the caller's input."""
    try:
        yield
    except (ValueError, UserError) as error:
        raise Problem(422, f"{what}: {error}" if what else str(error)) from None


class Input(Struct, forbid_unknown_fields=True):
    """A misspelt field is refused rather than ignored."""


def view_from(view: type[S], *sources: object, **given: Any) -> S:
    """A field that is not given and has no default comes from the first source that has it."""
    for name in _required_fields(view):
        if name not in given:
            given[name] = next(getattr(each, name) for each in sources if hasattr(each, name))
    return view(**given)


_required_fields = cache(lambda view: [field.name for field in fields(view) if field.required])


class Caller(Protocol):
    """A call, or work that goes on in a user's name after it."""

    @property
    def service(self) -> Service: ...

    @property
    def user(self) -> User: ...


class Call(NamedTuple):
    service: Service
    user: User
    request: web.Request
    key: str | None = None  # the digest of the stored API key behind this call, if any

    async def submit(self, *commands: Message, applied: int = 204) -> int:
        """Hands over commands, and gives the status: 202 while they are only stored."""
        return applied if await self.service.command_sender.submit(commands) else 202


class Reply(NamedTuple, Generic[T]):
    """For an operation whose status depends on the outcome."""

    status: int
    body: T


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    function: Callable[..., Awaitable[Any]]
    statuses: tuple[int, ...]  # of success; the first is the usual one
    access: Access
    types: dict[str, Any]
    takes: str | None
    gives: str | None
    metered: bool  # counts towards the caller's requests a minute


OPERATIONS: list[Operation] = []


def operation(
    method: str,
    path: str,
    *statuses: int,
    access: Access = Access.USER,
    takes: str | None = None,
    gives: str | None = None,
    metered: bool = True,
) -> Callable[[F], F]:
    def declare(function: F) -> F:
        types = get_type_hints(function, include_extras=True)
        OPERATIONS.append(
            Operation(
                method, path, function, statuses or (200,), access, types, takes, gives, metered
            )
        )
        return function

    return declare
