"""One SQLite file in WAL mode, shared by several processes.

Statements run on the event loop: each is bounded, and a thread would have to win back the GIL
after every row while it held the write lock. Only the wait for the disk is given to a thread.
"""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from storage.adapters.outliving import outliving
from storage.ports import Unavailable

_LOCK_WAIT_S = 10
_LOCK_POLL_S = 0.001
_CACHE_LIFE_S = 60


@contextmanager
def _failures(name: object = "SQLite") -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        # The plain class means a damaged file. Its other kinds mean a fault in a statement.
        if type(error) not in (sqlite3.OperationalError, sqlite3.DatabaseError):
            raise
        raise Unavailable(f"{name}: {error}") from error


def _take_lock(connection: sqlite3.Connection, sql: str, deadline: float) -> bool:
    """Try once to run a statement that needs the write lock."""
    try:
        connection.execute(sql)
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
            raise
        return False
    return True


def connect(path: Path) -> sqlite3.Connection:
    deadline = time.monotonic() + _LOCK_WAIT_S
    with _failures(path):
        connection = sqlite3.connect(
            path, _LOCK_WAIT_S, isolation_level=None, check_same_thread=False, cached_statements=512
        )
        # A row over a quarter of a page spills into a page of its own, and products pass 1 KB.
        connection.execute("PRAGMA page_size = 8192")
        # When processes race to turn a new file to WAL, SQLite fails the losers without waiting.
        while not _take_lock(connection, "PRAGMA journal_mode = WAL", deadline):
            time.sleep(_LOCK_POLL_S)
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA cache_size = -16000")
        connection.execute("PRAGMA journal_size_limit = 67108864")
    return connection


def query(connection: sqlite3.Connection, sql: str, values: Sequence[object] = ()) -> list[Any]:
    with _failures():
        return connection.execute(sql, values).fetchall()


def query_each(
    connection: sqlite3.Connection, sql: str, values: Iterable[Sequence[object]]
) -> list[list[Any]]:
    """In one transaction, since taking the read lock costs more than a seek."""
    with _failures():
        connection.execute("SAVEPOINT reading")
        try:
            return [connection.execute(sql, each).fetchall() for each in values]
        finally:
            connection.execute("RELEASE reading")


class SqliteFile:
    def __init__(self, path: Path) -> None:
        # Readers have their own connection, so that they never see a half-made commit.
        self.reader = connect(path)
        self._writer = connect(path)
        self._writer.execute("PRAGMA busy_timeout = 0")
        self._writer.execute("PRAGMA cache_size = -32000")
        # Commits are bounded, and a large one would otherwise write its pages twice.
        self._writer.execute("PRAGMA cache_spill = OFF")
        self._writer.execute("PRAGMA wal_autocheckpoint = 16000")
        self._lock = asyncio.Lock()
        self._syncer = ThreadPoolExecutor(1)  # its own, so that no other work can hold up a commit
        self._emptied_at = time.monotonic()

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[sqlite3.Connection]:
        # Counted from the call, so that those in the queue do not each wait it out in turn.
        deadline = time.monotonic() + _LOCK_WAIT_S
        async with self._lock:
            with _failures():
                try:
                    while not _take_lock(self._writer, "BEGIN IMMEDIATE", deadline):
                        await asyncio.sleep(_LOCK_POLL_S)
                    yield self._writer
                    await self._sync()
                finally:
                    self._writer.rollback()
                self._empty_old_caches()

    def _empty_old_caches(self) -> None:
        """SQLite keeps every page that it has touched until its cache is full.

        Most are history that will not be touched again, so memory would grow with the file.
        """
        if time.monotonic() - self._emptied_at > _CACHE_LIFE_S:
            self._emptied_at = time.monotonic()
            for connection in (self.reader, self._writer):
                connection.execute("PRAGMA shrink_memory")

    async def _sync(self) -> None:
        syncing = outliving(
            asyncio.get_running_loop().run_in_executor(self._syncer, self._writer.commit)
        )
        try:
            await asyncio.shield(syncing)
        except asyncio.CancelledError:
            # The next transaction must not begin while the thread still uses the connection.
            await asyncio.wait([syncing])
            raise

    async def close(self) -> None:
        async with self._lock:
            self.reader.close()
            self._writer.close()
