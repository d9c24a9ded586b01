"""What Lowtide needs from a database and from a log. Adapters know nothing about prices.

Keys and index entries are strings of parts joined by "|", ordered by code point. A table declares
them once, as functions of its record, and every query is a get by keys or a bounded scan of one
range. Only this package joins or splits the parts.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, NamedTuple, NotRequired, Protocol, TypedDict, TypeVar, Unpack

from msgspec import Struct

R = TypeVar("R", bound=Struct)

_LAST = "\U0010ffff"


class Unavailable(Exception):
    """The store could not be reached or is full. A commit that raises this may have happened."""


class Conflict(Exception):
    """A compare-and-set failed, and nothing of its commit was written."""


class Span(NamedTuple):
    """From `start`, up to but not including `stop`."""

    start: str = ""
    stop: str = _LAST

    @classmethod
    def prefix(cls, prefix: str) -> "Span":
        return cls(prefix, prefix + _LAST)

    @classmethod
    def under(cls, *parts: str) -> "Span":
        """The keys or entries that begin with these whole parts."""
        return cls.prefix("|".join(parts) + "|")

    @classmethod
    def through(cls, start: str, last_prefix: str) -> "Span":
        """From `start` to the last string that begins with `last_prefix`."""
        return cls(start, last_prefix + _LAST)

    @classmethod
    def until(cls, time: int) -> "Span":
        """The entries of a time index, up to and including this time."""
        return cls.through("", sortable(time))

    def after(self, entry: str | None) -> "Span":
        return self if entry is None else Span(max(self.start, entry + "\x01"), self.stop)

    def before(self, entry: str | None) -> "Span":
        return self if entry is None else Span(self.start, min(self.stop, entry))


@lru_cache(maxsize=4096)  # a batch is full of the same times and levels
def sortable(number: int) -> str:
    """A signed 64-bit integer as text that sorts in the same order."""
    return f"{number + 2**63:016x}"


def from_sortable(text: str) -> int:
    return int(text, 16) - 2**63


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    name: str
    record: type[R]
    key: Callable[[R], str]
    # Reads the fields of a record that an earlier format stored in another shape.
    upgrade: Callable[[dict[str, Any]], R] | None = None
    # Which records are many and seldom used, so that an adapter may compress them. Fragments of
    # one can outlast its deletion, so none may be a user's private data.
    is_cold: Callable[[R], bool] | None = None
    indexes: dict[str, Callable[[R], str | None]] = field(default_factory=dict, init=False)

    def index(self, name: str, entry: Callable[[R], str | None]) -> "Index[R]":
        """Declare an index. Do so beside the table, before any database is opened."""
        self.indexes[name] = entry
        return Index(self, name, entry)

    def time_index(self, name: str, time_of: Callable[[R], int | None]) -> "Index[R]":
        """An index of the records that have a time, by that time and then by key."""
        return self.index(
            name, lambda r: None if (at := time_of(r)) is None else f"{sortable(at)}|{self.key(r)}"
        )


@dataclass(frozen=True, eq=False)
class Index(Generic[R]):
    table: Table[R]
    name: str
    # An entry is unique within its index, so that it can serve as a cursor. None leaves it out.
    entry: Callable[[R], str | None]


Order = Table[R] | Index[R]  # a table stands for the order of its keys


def table_and_index(order: Order[R]) -> tuple[Table[R], str | None]:
    return (order.table, order.name) if isinstance(order, Index) else (order, None)


def entry_of(order: Order[R], record: R) -> str | None:
    return order.entry(record) if isinstance(order, Index) else order.key(record)


class Swap(NamedTuple):
    table: Table[Any]
    key: str
    version: int | None  # the stored record's `version` (0 if omitted); None if there must be none
    record: Struct | None

    def conflict(self) -> Conflict:
        return Conflict(f"{self.table.name} {self.key} has changed")


class Commit:
    """Writes that happen together or not at all."""

    def __init__(self) -> None:
        self.writes: dict[Table[Any], dict[str, Any]] = {}  # None deletes
        self.swaps: list[Swap] = []

    def __bool__(self) -> bool:
        return bool(self.writes or self.swaps)

    def put(self, table: Table[R], record: R) -> "Commit":
        self.writes.setdefault(table, {})[table.key(record)] = record
        return self

    def delete(self, table: Table[R], key: str) -> "Commit":
        self.writes.setdefault(table, {})[key] = None
        return self

    def insert(self, table: Table[R], record: R) -> "Commit":
        """The whole commit conflicts if the key is taken."""
        return self.swap(table, table.key(record), None, record)

    def swap(self, table: Table[R], key: str, version: int | None, record: R | None) -> "Commit":
        """The whole commit conflicts unless the stored record still has this version.

        `record` must carry a new version; None deletes. With no `version`, the key must be free.
        """
        self.swaps.append(Swap(table, key, version, record))
        return self


class Scan(TypedDict):
    limit: int
    reverse: NotRequired[bool]
    keys: NotRequired[Span | None]


class Range(NamedTuple):
    span: Span
    limit: int


class Scanner(Protocol):
    """A reader, or an owner's turn, whose scans see what it has staged."""

    async def scan(self, table: Table[R], span: Span, /, **how: Unpack[Scan]) -> list[R]: ...

    async def entries(self, table: Table[R], span: Span, /, **how: Unpack[Scan]) -> list[str]: ...


class Reader(Protocol):
    async def get(self, table: Table[R], keys: Iterable[str]) -> dict[str, R]:
        """The records that exist among these keys."""

    async def scan(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[R]:
        """The records whose entries are in `span` and, if it is given, whose keys are in `keys`."""

    async def entries(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[str]:
        """Like `scan`, but only the keys or index entries, which is several times cheaper."""

    async def entries_each(
        self,
        order: Order[R],
        ranges: Sequence[Range],
        *,
        reverse: bool = False,
        keys: Span | None = None,
    ) -> list[list[str]]:
        """The `entries` of each range, without a round trip for each."""


class Database(Reader, Protocol):
    async def commit(self, commit: Commit) -> None:
        """Durable on return. Raises Conflict or Unavailable."""

    def snapshot(self) -> AbstractAsyncContextManager[Reader]:
        """Reads that all see one moment, while others go on writing."""

    async def close(self) -> None: ...


class ManagedDatabase(Database, Protocol):
    """What opening, migrating and restoring need besides."""

    async def prepare(self, tables: Sequence[Table[Any]]) -> None:
        """Add the tables and indexes that are missing. A new index lacks the older records."""

    async def rewrite(self, table: Table[Any], span: Span, limit: int) -> list[str]:
        """Store the first records of a span again, just as they read, and return their keys.

        It is atomic, so it never undoes a write by another process.
        """

    async def drop_unused_indexes(self, table: Table[Any]) -> None:
        """Those that the table no longer declares."""

    async def clear(self, table: Table[Any]) -> None:
        """Delete every record."""

    async def other_clients(self) -> list[str]:
        """Where other Lowtide processes are connected from, if a database server can tell."""


class Position(Struct, frozen=True):
    """A place in one partition. It names the log, so a wiped or restored log is noticed."""

    log: str
    offset: str


class Entry(NamedTuple):
    position: Position
    body: bytes


class Log(Protocol):
    async def append(self, bodies: Mapping[int, bytes]) -> None:
        """One entry for each partition named. Durable on return."""

    async def read(self, partition: int, after: Position | None, limit: int) -> list[Entry]:
        """A position from another log, or one that a restore undid, reads from the start."""

    async def trim(self, partition: int, through: Position) -> None:
        """Forget entries up to a committed position. One from another log trims nothing."""

    async def backlog(self, partition: int, after: Position | None) -> int:
        """How many entries `read` has yet to give, without reading them."""

    async def clear(self) -> None:
        """Forget every entry and take a new identity, so that no old position counts."""

    async def count(self, counter: str, amount: int, *, now: int, window: int) -> int:
        """Add to a client's rate counter, and return its total in the current fixed window."""

    async def close(self) -> None: ...
