"""Opens the database and the log that the settings name."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

from lowtide.errors import UserError
from lowtide.settings import Settings
from storage import formats
from storage.adapters.sqlite import SqliteDatabase, SqliteLog
from storage.ports import Database, Log, ManagedDatabase
from storage.tables import TABLES

DATABASE_FILE = "lowtide.sqlite"
LOG_FILE = "log.sqlite"


class Stores(NamedTuple):
    db: Database
    log: Log


@asynccontextmanager
async def open_stores(settings: Settings, data: Path) -> AsyncIterator[Stores]:
    """Raises UserError if the settings or the data need mending, and Unavailable for an outage."""
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_database(settings, data))
        stamp = await formats.expand(db, TABLES, formats.CURRENT)
        log = await stack.enter_async_context(open_log(settings, data))
        if stamp.migrated < stamp.number:
            migrating = asyncio.create_task(formats.migrate(db, formats.CURRENT))
            stack.push_async_callback(asyncio.wait, [migrating])
            stack.callback(migrating.cancel)
        yield Stores(db, log)


@asynccontextmanager
async def open_database(settings: Settings, data: Path) -> AsyncIterator[ManagedDatabase]:
    """Opens it without checking its format, and prepares only the table that records that."""
    db: ManagedDatabase
    if settings.database:
        with _cluster_extra("MongoDB"):
            from storage.adapters.mongo import MongoDatabase
        db = await MongoDatabase.open(settings.database, [formats.STAMPS])
    else:
        db = await SqliteDatabase.open(data / DATABASE_FILE, [formats.STAMPS])
    try:
        yield db
    finally:
        await db.close()


@asynccontextmanager
async def open_log(settings: Settings, data: Path) -> AsyncIterator[Log]:
    log: Log
    if settings.log:
        with _cluster_extra("Redis"):
            from storage.adapters.redis import RedisLog
        log = await RedisLog.open(settings.log)
    else:
        log = await SqliteLog.open(data / LOG_FILE)
    try:
        yield log
    finally:
        await log.close()


@contextmanager
def _cluster_extra(store: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{store} needs the package {error.name}: install Lowtide with its `cluster` extra"
            " (in a checkout, pip install '.[cluster]')"
        ) from None
