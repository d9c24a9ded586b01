"""The stored format's number, and migrations that run while Lowtide serves.

Expand: a release's record types read both the old shape and the new, and write only the new. It
adds its tables and indexes and raises the number, which shuts older releases out.

Migrate: every record of the affected tables is stored again just as it reads, a page at a time.
Its meaning and its version stay, so its owner is still its one writer, and no cache or swap is
upset. The place reached is saved after each page. A table that nothing reads any more is emptied.

Contract: indexes that are no longer declared are dropped. A later release may then remove the
migration, and the code that reads the old shape.
"""

import asyncio
import logging
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.errors import UserError
from storage.ports import Commit, Conflict, ManagedDatabase, Reader, Span, Table, Unavailable
from storage.queries import find
from storage.tables.catalogs import ITEM_PRICES
from storage.tables.history import BLOCKS, ROLLUPS
from storage.tables.products import PRODUCTS

_PAGE = 200
_REST_S = 0.02  # leaves the write lock to the owners most of the time
_RETRY_S = 5

_logger = logging.getLogger(__name__)


class Migration(NamedTuple):
    to: int
    tables: tuple[Table[Any], ...]  # those with a new shape, a new index or one fewer
    retired: tuple[Table[Any], ...] = ()


class Format(NamedTuple):
    """What a release writes, and the steps by which it reaches that from older formats."""

    number: int
    migrations: tuple[Migration, ...] = ()

    @property
    def retired(self) -> set[Table[Any]]:
        """Older databases and backups may hold these tables, whose records are of no use."""
        return {table for migration in self.migrations for table in migration.retired}

    def check(self, what: str, oldest: int, newest: int) -> None:
        if newest > self.number:
            raise UserError(
                f"{what} is in format {newest}, but this Lowtide knows only up to {self.number}:"
                " upgrade Lowtide"
            )
        if oldest < (readable := self.number - len(self.migrations)):
            raise UserError(
                f"{what} is in format {oldest}, too old for this Lowtide: first run a release that"
                f" migrates it to format {readable}"
            )


CURRENT = Format(
    3, (Migration(2, (PRODUCTS,)), Migration(3, (BLOCKS, ITEM_PRICES), retired=(ROLLUPS,)))
)


class Stamp(Struct, frozen=True):
    """Every release must be able to read this record, so fields may only be added to it."""

    number: int  # the newest format that any record may be in
    migrated: int = 0  # the oldest format that any record may be in
    table: int = 0  # with `key`, how far the next migration has got
    key: str | None = None
    restoring: bool = False
    version: int = 0


STAMPS = Table("format", Stamp, lambda _: "format")


async def read_stamp(db: Reader, format: Format = CURRENT) -> Stamp | None:
    """None for a new database. Refuses a format that this release cannot read."""
    if stamp := await find(db, STAMPS, "format"):
        format.check("the database", stamp.migrated, stamp.number)
    return stamp


def require_whole(stamp: Stamp | None) -> None:
    if stamp and stamp.restoring:
        raise UserError(
            "a restore into this database has not finished: run `lowtide restore` again"
        )


async def write_stamp(db: ManagedDatabase, old: Stamp | None, new: Stamp) -> Stamp:
    new = replace(new, version=old.version + 1) if old else new
    await db.commit(Commit().swap(STAMPS, "format", old.version if old else None, new))
    return new


async def expand(db: ManagedDatabase, tables: list[Table[Any]], format: Format = CURRENT) -> Stamp:
    """Make a database ready for this release. Any number of processes may do so at once."""
    while True:
        stamp = await read_stamp(db, format)
        require_whole(stamp)
        await db.prepare(tables)
        if stamp and stamp.number == format.number:
            return stamp
        new = replace(stamp, number=format.number) if stamp else Stamp(format.number, format.number)
        with suppress(Conflict):
            return await write_stamp(db, stamp, new)


async def is_migrated(db: Reader, number: int) -> bool:
    """Whether an index that came with this format holds every record yet."""
    stamp = await find(db, STAMPS, "format")
    return stamp is not None and stamp.migrated >= number


async def migrate_page(db: ManagedDatabase, format: Format = CURRENT) -> bool:
    """One bounded step, harmless if repeated. False once there is nothing left to do."""
    stamp = await read_stamp(db, format)
    if stamp is None or stamp.migrated == format.number:
        return False
    migration = next(m for m in format.migrations if m.to == stamp.migrated + 1)
    for table in migration.retired:
        if keys := await db.entries(table, Span(), limit=_PAGE):
            commit = Commit()
            for key in keys:
                commit.delete(table, key)
            await db.commit(commit)
            return True
    if stamp.table == len(migration.tables):
        for table in migration.tables:
            await db.drop_unused_indexes(table)
        await write_stamp(db, stamp, Stamp(stamp.number, migration.to))
        _logger.info("The database has been migrated to format %d", migration.to)
    elif keys := await db.rewrite(migration.tables[stamp.table], Span().after(stamp.key), _PAGE):
        await write_stamp(db, stamp, replace(stamp, key=keys[-1]))
    else:
        await write_stamp(db, stamp, replace(stamp, table=stamp.table + 1, key=None))
    return True


async def migrate(db: ManagedDatabase, format: Format = CURRENT) -> None:
    """Every process runs this. Those that lose a race stand by, in case the winner dies."""
    while True:
        try:
            while await migrate_page(db, format):
                await asyncio.sleep(_REST_S)
            return
        except (Conflict, Unavailable):
            await asyncio.sleep(_RETRY_S)
        except Exception:
            _logger.exception("The migration has stopped, and will go on at the next start")
            return
