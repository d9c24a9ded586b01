"""The Database and Log ports in memory, for runs that must replay exactly from a seed.

There is no thread, clock or randomness here, and no call ever yields to the event loop. Records
are kept encoded, so that nobody can change a stored one without a commit.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from copy import deepcopy
from itertools import count, islice
from typing import Any, NamedTuple, Unpack

import msgspec
from sortedcontainers import SortedDict, SortedList

from storage.adapters.logs import LocalCounters, place, to_entries
from storage.adapters.records import decoder, encode, version_of
from storage.ports import (
    Commit,
    Entry,
    Order,
    Position,
    R,
    Range,
    Scan,
    Span,
    Table,
    table_and_index,
)


class _Row(NamedTuple):
    record: bytes
    entries: dict[str | None, str]  # by index; None is the order of keys


def _row(table: Table[R], key: str, record: R | None) -> _Row | None:
    if record is None:
        return None
    entries: dict[str | None, str] = {None: key}
    for index, entry_for in table.indexes.items():
        if (entry := entry_for(record)) is not None:
            entries[index] = entry
    return _Row(encode(record), entries)


class _Rows:
    def __init__(self) -> None:
        self.by_key: dict[str, _Row] = {}
        self.indexes: dict[str | None, SortedList[tuple[str, str]]] = defaultdict(SortedList)

    def store(self, key: str, row: _Row | None) -> None:
        old = self.by_key.pop(key, None)
        before, after = old.entries if old else {}, row.entries if row else {}
        if before != after:
            for index, entry in before.items():
                self.indexes[index].discard((entry, key))
            for index, entry in after.items():
                self.indexes[index].add((entry, key))
        if row:
            self.by_key[key] = row

    def walk(self, index: str | None, span: Span, how: Scan) -> Iterator[tuple[str, str]]:
        reverse, keys = how.get("reverse", False), how.get("keys")
        found = self.indexes[index].irange(
            (span.start, ""), (span.stop, ""), inclusive=(True, False), reverse=reverse
        )
        if keys:
            found = (pair for pair in found if keys.start <= pair[1] < keys.stop)
        return islice(found, how["limit"])


class MemoryReader:
    def __init__(self, tables: dict[str, _Rows]) -> None:
        self._tables = tables

    async def get(self, table: Table[R], keys: Iterable[str]) -> dict[str, R]:
        rows, decode = self._tables[table.name].by_key, decoder(table)
        return {key: decode(rows[key].record) for key in keys if key in rows}

    async def scan(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[R]:
        table, index = table_and_index(order)
        rows, decode = self._tables[table.name], decoder(table)
        return [decode(rows.by_key[key].record) for _, key in rows.walk(index, span, how)]

    async def entries(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[str]:
        table, index = table_and_index(order)
        return [entry for entry, _ in self._tables[table.name].walk(index, span, how)]

    async def entries_each(
        self,
        order: Order[R],
        ranges: Sequence[Range],
        *,
        reverse: bool = False,
        keys: Span | None = None,
    ) -> list[list[str]]:
        table, index = table_and_index(order)
        walk = self._tables[table.name].walk
        return [
            [entry for entry, _ in walk(index, span, Scan(limit=limit, reverse=reverse, keys=keys))]
            for span, limit in ranges
        ]


class MemoryDatabase(MemoryReader):
    def __init__(self) -> None:
        super().__init__(defaultdict(_Rows))

    async def commit(self, commit: Commit) -> None:
        staged: dict[tuple[str, str], _Row | None] = {}
        for swap in commit.swaps:
            name, key = swap.table.name, swap.key
            stored = staged.get((name, key), self._tables[name].by_key.get(key))
            version = stored and version_of(stored.record)
            if version != swap.version:
                raise swap.conflict()
            staged[name, key] = _row(swap.table, key, swap.record)
        for table, writes in commit.writes.items():
            for key, record in writes.items():
                staged[table.name, key] = _row(table, key, record)
        for (name, key), row in staged.items():
            self._tables[name].store(key, row)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[MemoryReader]:
        yield MemoryReader(deepcopy(self._tables))

    async def prepare(self, tables: Sequence[Table[Any]]) -> None:
        """Tables and indexes appear as they are used."""

    async def rewrite(self, table: Table[Any], span: Span, limit: int) -> list[str]:
        keys = await self.entries(table, span, limit=limit)
        for key, record in (await self.get(table, keys)).items():
            self._tables[table.name].store(key, _row(table, key, record))
        return keys

    async def drop_unused_indexes(self, table: Table[Any]) -> None:
        """Rewriting the records has already emptied them."""

    async def clear(self, table: Table[Any]) -> None:
        self._tables.pop(table.name, None)

    async def other_clients(self) -> list[str]:
        return []

    async def close(self) -> None:
        """The data stays, as it would on a disk."""


class LogContents(msgspec.Struct):
    identity: str
    last: int = 0
    partitions: dict[int, "SortedDict[int, tuple[str, bytes]]"] = msgspec.field(
        default_factory=lambda: defaultdict(SortedDict)
    )


class MemoryLog(LocalCounters):
    """To act out a restored log, keep a `deepcopy` of `contents` and put it back later."""

    def __init__(self) -> None:
        super().__init__()
        self._marks = map(str, count(1))  # outside the contents, so that a restore repeats no mark
        self.contents = LogContents(next(self._marks))

    async def append(self, bodies: Mapping[int, bytes]) -> None:
        self.contents.last += 1
        for partition, body in bodies.items():
            self.contents.partitions[partition][self.contents.last] = next(self._marks), body

    async def read(self, partition: int, after: Position | None, limit: int) -> list[Entry]:
        rows = self.contents.partitions[partition]
        numbers = islice(rows.irange(self._number(partition, after) + 1), limit)
        return to_entries(self.contents.identity, [(n, *rows[n]) for n in numbers], after)

    async def trim(self, partition: int, through: Position) -> None:
        rows = self.contents.partitions[partition]
        del rows.keys()[: rows.bisect_right(self._number(partition, through))]

    async def backlog(self, partition: int, after: Position | None) -> int:
        rows = self.contents.partitions[partition]
        return len(rows) - rows.bisect_right(self._number(partition, after))

    def _number(self, partition: int, position: Position | None) -> int:
        number, mark = place(position)
        row = self.contents.partitions[partition].get(number)
        return number if row and row[0] == mark else 0

    async def clear(self) -> None:
        self.contents = LogContents(next(self._marks))

    async def close(self) -> None:
        """The entries stay, as they would on a disk."""
