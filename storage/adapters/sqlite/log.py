"""The log has a file of its own, so that fetchers never wait for the database."""

from collections.abc import Mapping
from pathlib import Path

from storage.adapters.logs import LocalCounters, new_mark, place, to_entries
from storage.adapters.sqlite.file import SqliteFile, query
from storage.ports import Entry, Position

_SCHEMA = (
    # AUTOINCREMENT never reuses a number, even after everything was trimmed.
    "CREATE TABLE IF NOT EXISTS entries"
    " (id INTEGER PRIMARY KEY AUTOINCREMENT, part INTEGER, mark TEXT, body BLOB)",
    "CREATE INDEX IF NOT EXISTS entries_by_part ON entries (part, id)",
    "CREATE TABLE IF NOT EXISTS identity (id TEXT)",
)

# The number of the entry that a position names, or 0 if that entry is not there.
_NUMBER = "ifnull((SELECT id FROM entries WHERE id = ? AND mark = ?), 0)"


class SqliteLog(LocalCounters):
    """One gateway serves a data folder, so its memory is where rate counters belong."""

    def __init__(self, file: SqliteFile) -> None:
        super().__init__()
        self._file = file

    @classmethod
    async def open(cls, path: Path) -> "SqliteLog":
        file = SqliteFile(path)
        async with file.transaction() as connection:
            for statement in _SCHEMA:
                connection.execute(statement)
            if not connection.execute("SELECT id FROM identity").fetchall():
                connection.execute("INSERT INTO identity VALUES (?)", (new_mark(),))
        return cls(file)

    async def append(self, bodies: Mapping[int, bytes]) -> None:
        async with self._file.transaction() as connection:
            connection.executemany(
                "INSERT INTO entries (part, mark, body) VALUES (?, ?, ?)",
                [(partition, new_mark(), body) for partition, body in bodies.items()],
            )

    async def read(self, partition: int, after: Position | None, limit: int) -> list[Entry]:
        rows = query(
            self._file.reader,
            "SELECT (SELECT id FROM identity), id, mark, body FROM entries"
            f" WHERE part = ? AND id > {_NUMBER} ORDER BY id LIMIT ?",
            (partition, *place(after), limit),
        )
        return to_entries(rows[0][0], [row[1:] for row in rows], after) if rows else []

    async def trim(self, partition: int, through: Position) -> None:
        async with self._file.transaction() as connection:
            connection.execute(
                f"DELETE FROM entries WHERE part = ? AND id <= {_NUMBER}",
                (partition, *place(through)),
            )

    async def backlog(self, partition: int, after: Position | None) -> int:
        sql = f"SELECT count(*) FROM entries WHERE part = ? AND id > {_NUMBER}"
        return int(query(self._file.reader, sql, (partition, *place(after)))[0][0])

    async def clear(self) -> None:
        async with self._file.transaction() as connection:
            connection.execute("DELETE FROM entries")
            connection.execute("UPDATE identity SET id = ?", (new_mark(),))

    async def close(self) -> None:
        await self._file.close()
