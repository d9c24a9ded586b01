"""The copy loops between a database and a backup file."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lowtide.errors import UserError
from storage import formats
from storage.backup.file import BackupReader, Header, Summary, writing
from storage.formats import Stamp
from storage.ports import Commit, Log, ManagedDatabase, Span, Table
from storage.queries import pages

_PAGE = 500
_COMMIT_BYTES = 4 << 20

# What is being done, the records done so far, and how many there are if that is known.
Progress = Callable[[str, int, int | None], None]


async def back_up(
    db: ManagedDatabase,
    tables: Sequence[Table[Any]],
    path: Path,
    *,
    now: int,
    progress: Progress = lambda *_: None,
) -> Summary:
    stamp = await formats.read_stamp(db, formats.CURRENT)
    if stamp is None:
        raise UserError("there is nothing to back up: Lowtide has never run on this database")
    if stamp.number < formats.CURRENT.number:
        await db.prepare(tables)  # adds only what an older release, maybe still serving, ignores
    async with db.snapshot() as snapshot:
        formats.require_whole(await formats.read_stamp(snapshot, formats.CURRENT))
        # Records pass through this release's types, so the file is wholly in its format.
        with writing(path, Header(formats.CURRENT.number, now)) as writer:
            for table in tables:
                async for page in pages(snapshot, table, Span(), size=_PAGE):
                    writer.add(table, page)
                    progress("Copying", sum(writer.summary.records.values()), None)
                    await asyncio.sleep(0)  # SQLite's reads never yield, and Ctrl-C must get in
    return writer.summary


async def restore(
    db: ManagedDatabase,
    log: Log,
    tables: Sequence[Table[Any]],
    path: Path,
    *,
    replace: bool = False,
    progress: Progress = lambda *_: None,
) -> Summary:
    stamp = await formats.read_stamp(db, formats.CURRENT)
    await db.prepare(tables)
    if not (replace or (stamp and stamp.restoring)):
        for table in tables:
            if await db.entries(table, Span(), limit=1):
                raise UserError("the database already holds data: add --replace to discard it")

    with path.open("rb") as file:
        total = 0
        for total, _ in enumerate(BackupReader(file, tables, formats.CURRENT), 1):
            if total % _PAGE == 0:
                progress("Checking", total, None)
                await asyncio.sleep(0)

        number = formats.CURRENT.number
        stamp = await formats.write_stamp(db, stamp, Stamp(number, number, restoring=True))
        for table in tables:
            await db.clear(table)
        # The log holds results of fetches that the restored shards never ordered. Their order
        # numbers would make new results look stale. Nothing is lost: the products are still due.
        await log.clear()

        reader = BackupReader(file, tables, formats.CURRENT)
        commit, commit_bytes, retired = Commit(), 0, formats.CURRENT.retired
        for done, (table, record, size) in enumerate(reader, 1):
            if table not in retired:
                commit.put(table, record)
            commit_bytes += size
            if done % _PAGE == 0 or done == total or commit_bytes > _COMMIT_BYTES:
                await db.commit(commit)
                commit, commit_bytes = Commit(), 0
                progress("Restoring", done, total)
    await formats.write_stamp(db, stamp, Stamp(number, number))
    return reader.summary
