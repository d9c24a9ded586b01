"""Measures the bytes that each kind of record takes, with its indexes: `python -m sim.sizing`.

A real server tracks a simulated shop for a while. Its SQLite file is measured, and if `mongod` is
on PATH the records are copied there and measured again.
"""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from sim.harness.client import for_each
from sim.harness.receiver import Receiver
from sim.harness.server import LOOPBACK, Server, shop_settings
from sim.harness.servers import MongoServer
from sim.shop import Catalog, Shop
from storage.adapters.sqlite import SqliteDatabase
from storage.ports import Commit, Span
from storage.queries import pages
from storage.stores import DATABASE_FILE
from storage.tables import TABLES

_PRODUCTS = 3000
_MEASURED = (
    "products",
    "aliases",
    "evidence",
    "segments",
    "alerts",
    "interests",
    "notifications",
    "deliveries",
)


async def _fill(server: Server, shop: Shop, receiver: Receiver) -> None:
    await receiver.subscribe(server.admin, "admin")

    async def track(number: int) -> None:
        # A target that is already met makes a notification and a delivery too.
        await server.admin.post("/alerts", {"product_url": shop.url(number), "target_cents": 10**7})

    await for_each(range(_PRODUCTS), track)
    shop.set_change_chance(0.1)
    await asyncio.sleep(30)


def _sqlite_sizes(path: Path) -> dict[str, tuple[int, int]]:
    """By table: its records, and its bytes. Dropping a table frees exactly its pages."""
    sizes = {}
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:

        def number(sql: str) -> int:
            return int(connection.execute(sql).fetchone()[0])

        for name in _MEASURED:
            records, free = number(f"SELECT count(*) FROM {name}"), number("PRAGMA freelist_count")
            connection.execute(f"DROP TABLE {name}")
            sizes[name] = (
                records,
                (number("PRAGMA freelist_count") - free) * number("PRAGMA page_size"),
            )
    return sizes


async def _mongo_sizes(path: Path, folder: Path) -> dict[str, int]:
    """Compressed on disk, with indexes."""
    import pymongo

    from storage.adapters.mongo import MongoDatabase

    tables = [table for table in TABLES if table.name in _MEASURED]
    source = await SqliteDatabase.open(path, tables)
    async with MongoServer(folder) as mongo:
        target = await MongoDatabase.open(mongo.url, tables)
        for table in tables:
            async for page in pages(source, table, Span(), size=200):
                commit = Commit()
                for record in page:
                    commit.put(table, record)
                await target.commit(commit)
        await asyncio.gather(source.close(), target.close())
        with pymongo.MongoClient[dict[str, int]](mongo.url) as client:
            client.admin.command("fsync")
            database = client.get_default_database()
            return {name: database.command("collStats", name)["totalSize"] for name in _MEASURED}


async def main() -> None:
    async with Shop(Catalog(_PRODUCTS, 0)) as shop, Receiver() as receiver:
        settings = LOOPBACK + shop_settings("simulated", shop.host, 500, "5s")
        async with Server(settings, in_process=True) as server:
            await _fill(server, shop, receiver)
            await server.stop()
            path = server.data / DATABASE_FILE
            mongo = (
                await _mongo_sizes(path, server.folder / "mongo") if shutil.which("mongod") else {}
            )
            print(f"{'record':15}{'count':>8}{'SQLite':>8}{'MongoDB':>9}   bytes each")
            for name, (records, size) in _sqlite_sizes(path).items():
                in_mongo = mongo.get(name, 0) // records or "-"
                print(f"{name:15}{records:8}{size // records:8}{in_mongo:>9}")


if __name__ == "__main__":
    asyncio.run(main())
