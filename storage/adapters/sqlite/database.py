"""A table is a key, the record as JSON (compressed if it is cold), and a column for each index."""

import sqlite3
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, closing
from functools import cache
from pathlib import Path
from typing import Any, Unpack

from storage.adapters.records import decoder, encode, version_of
from storage.adapters.sqlite import dictionaries
from storage.adapters.sqlite.dictionaries import Dictionaries
from storage.adapters.sqlite.file import SqliteFile, connect, query, query_each
from storage.ports import Commit, Order, R, Range, Reader, Scan, Span, Swap, Table, table_and_index

Row = list[str | bytes | None]


class SqliteReader:
    def __init__(self, connection: sqlite3.Connection, dictionaries: Dictionaries) -> None:
        self._connection, self._dictionaries = connection, dictionaries

    async def get(self, table: Table[R], keys: Iterable[str]) -> dict[str, R]:
        rows = query(
            self._connection,
            f'SELECT t.key, CAST(record AS BLOB) FROM json_each(?) j CROSS JOIN "{table.name}" t'
            " ON t.key = j.value",
            (encode(list(keys)).decode(),),
        )
        return self._records(table, rows)

    async def scan(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[R]:
        table, index = table_and_index(order)
        rows = self._rows("key, CAST(record AS BLOB)", table, index, span, how)
        return list(self._records(table, rows).values())

    async def entries(self, order: Order[R], span: Span, **how: Unpack[Scan]) -> list[str]:
        table, index = table_and_index(order)
        return [row[0] for row in self._rows(_column(index), table, index, span, how)]

    async def entries_each(
        self,
        order: Order[R],
        ranges: Sequence[Range],
        *,
        reverse: bool = False,
        keys: Span | None = None,
    ) -> list[list[str]]:
        table, index = table_and_index(order)
        sql, within = _select(_column(index), table, index, reverse, keys is not None), keys or ()
        values = ((*span, *within, limit) for span, limit in ranges)
        return [[row[0] for row in rows] for rows in query_each(self._connection, sql, values)]

    def _records(self, table: Table[R], rows: list[tuple[str, bytes]]) -> dict[str, R]:
        decode, plain = decoder(table), self._dictionaries.plain
        if table.is_cold:
            return {key: decode(plain(key, stored)) for key, stored in rows}
        return {key: decode(stored) for key, stored in rows}

    def _rows(self, what: str, table: Table[R], by: str | None, span: Span, how: Scan) -> list[Any]:
        keys = how.get("keys")
        sql = _select(what, table, by, how.get("reverse", False), keys is not None)
        return query(self._connection, sql, (*span, *(keys or ()), how["limit"]))


class SqliteDatabase(SqliteReader):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = SqliteFile(path)
        super().__init__(self._file.reader, Dictionaries(self._file))

    @classmethod
    async def open(cls, path: Path, tables: Sequence[Table[Any]]) -> "SqliteDatabase":
        database = cls(path)
        await database.prepare(tables)
        return database

    async def prepare(self, tables: Sequence[Table[Any]]) -> None:
        async with self._file.transaction() as connection:
            for table in tables:
                _create(connection, table)

    async def commit(self, commit: Commit) -> None:
        await self._train()
        # Rows are made first, to hold the write lock no longer than need be.
        work = [
            (
                table,
                [self._row(table, key, each) for key, each in writes.items() if each is not None],
                [(key,) for key, record in writes.items() if record is None],
            )
            for table, writes in commit.writes.items()
        ]
        async with self._file.transaction() as connection:
            for swap in commit.swaps:
                self._swap(connection, swap)
            for table, rows, deleted in work:
                _store(connection, table, rows)
                connection.executemany(_delete(table), deleted)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Reader]:
        with closing(connect(self._path)) as connection:
            query(connection, "BEGIN")
            query(connection, "SELECT count(*) FROM sqlite_schema")  # the first read fixes the view
            yield SqliteReader(connection, self._dictionaries)

    async def rewrite(self, table: Table[Any], span: Span, limit: int) -> list[str]:
        await self._train()
        async with self._file.transaction() as connection:
            records = await SqliteReader(connection, self._dictionaries).scan(
                table, span, limit=limit
            )
            keys = [table.key(record) for record in records]
            rows = [
                self._row(table, key, record) for key, record in zip(keys, records, strict=True)
            ]
            connection.executemany(_upsert(table), rows)
        return keys

    async def drop_unused_indexes(self, table: Table[Any]) -> None:
        # The column stays, since dropping it would copy the whole table under the write lock.
        async with self._file.transaction() as connection:
            for column in _columns(connection, table) - set(map(_column, table.indexes)):
                connection.execute(f'DROP INDEX IF EXISTS "{table.name}_{column}"')

    async def clear(self, table: Table[Any]) -> None:
        async with self._file.transaction() as connection:
            connection.execute(f'DELETE FROM "{table.name}"')

    async def other_clients(self) -> list[str]:
        return []  # the data folder's lock keeps them out

    async def close(self) -> None:
        await self._file.close()

    def _row(self, table: Table[R], key: str, record: R) -> Row:
        body, cold = encode(record), table.is_cold and table.is_cold(record)
        stored = self._dictionaries.compressed(table, key, body) if cold else body.decode()
        return [key, stored, *[entry(record) for entry in table.indexes.values()]]

    def _swap(self, connection: sqlite3.Connection, swap: Swap) -> None:
        sql = f'SELECT CAST(record AS BLOB) FROM "{swap.table.name}" WHERE key = ?'
        stored = connection.execute(sql, (swap.key,)).fetchone()
        version = version_of(self._dictionaries.plain(swap.key, stored[0])) if stored else None
        if version != swap.version:
            raise swap.conflict()
        if swap.record is None:
            connection.execute(_delete(swap.table), (swap.key,))
        else:
            connection.execute(_upsert(swap.table), self._row(swap.table, swap.key, swap.record))

    async def _train(self) -> None:
        for table in self._dictionaries.take_due():
            # Keys begin with a hash, so the first records are a fair sample.
            first = await self.scan(table, Span(), limit=dictionaries.SAMPLES_MAX)
            await self._dictionaries.train(table, first)


def _create(connection: sqlite3.Connection, table: Table[Any]) -> None:
    if table.is_cold:
        connection.execute(dictionaries.CREATE)
    columns = "".join(f", {_column(index)} TEXT" for index in table.indexes)
    connection.execute(
        f'CREATE TABLE IF NOT EXISTS "{table.name}"'
        f" (key TEXT PRIMARY KEY{columns}, record TEXT NOT NULL) WITHOUT ROWID"
    )
    present = _columns(connection, table)
    for column in map(_column, table.indexes):
        if column not in present:
            connection.execute(f'ALTER TABLE "{table.name}" ADD COLUMN {column} TEXT')
        connection.execute(
            f'CREATE INDEX IF NOT EXISTS "{table.name}_{column}" ON "{table.name}" ({column})'
            f" WHERE {column} IS NOT NULL"
        )


def _columns(connection: sqlite3.Connection, table: Table[Any]) -> set[str]:
    rows = connection.execute("SELECT name FROM pragma_table_info(?)", (table.name,))
    return {name for (name,) in rows}


def _store(connection: sqlite3.Connection, table: Table[Any], rows: list[Row]) -> None:
    """SQLite rewrites the entry of every index that an update names, changed or not.

    So where there are several, the last is named only in a second statement, for the rows in which
    it changed. A table declares last the index whose entries change least often.
    """
    several = len(table.indexes) > 1
    connection.executemany(_upsert(table, skip_last=several), rows)
    if several:
        column = _column(list(table.indexes)[-1])
        sql = f'UPDATE "{table.name}" SET {column} = ?2 WHERE key = ?1 AND {column} IS NOT ?2'
        connection.executemany(sql, [(row[0], row[-1]) for row in rows])


def _column(index: str | None) -> str:
    return f"by_{index}" if index else "key"


@cache
def _select(what: str, table: Table[Any], index: str | None, reverse: bool, keys: bool) -> str:
    column = _column(index)
    # The "+" keeps the planner on the index that gives the order.
    within = "AND +key >= ? AND +key < ?" if keys else ""
    return (
        f'SELECT {what} FROM "{table.name}" WHERE {column} >= ? AND {column} < ? {within}'
        f" ORDER BY {column} {'DESC' if reverse else ''} LIMIT ?"
    )


@cache
def _upsert(table: Table[Any], *, skip_last: bool = False) -> str:
    columns = ["record", *map(_column, table.indexes)]
    updated = columns[:-1] if skip_last else columns
    return (
        f'INSERT INTO "{table.name}" (key, {", ".join(columns)}) VALUES (?{", ?" * len(columns)})'
        f" ON CONFLICT (key) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in updated)}"
    )


def _delete(table: Table[Any]) -> str:
    return f'DELETE FROM "{table.name}" WHERE key = ?'
