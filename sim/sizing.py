"""Measures the bytes that each kind of record takes, with its indexes: `python -m sim.sizing`.

A real server tracks a simulated shop for a while, and another reads once the products of a sitemap.
Long histories are written by the shard's own code. Each SQLite file is measured, and with `--mongo`
its records are copied to a `mongod` from PATH and measured again.
"""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import click

from actors.core.messages import Discovered
from actors.core.turn import Turn
from actors.shard.archive import archive
from lowtide.history import Segment
from lowtide.ids import product_id
from lowtide.times import DAY, HOUR
from sim.harness.client import for_each
from sim.harness.receiver import Receiver
from sim.harness.seeding import stopped
from sim.harness.server import LOOPBACK, Server, shop_settings
from sim.harness.servers import MongoServer
from sim.shop import Catalog, Shop
from storage.adapters.sqlite import SqliteDatabase
from storage.ports import Commit, Span, Table
from storage.queries import pages, read_all
from storage.stores import DATABASE_FILE
from storage.tables.accounts import ALIASES
from storage.tables.alerts import ALERTS, INTERESTS, NOTIFICATIONS
from storage.tables.deliveries import DELIVERIES
from storage.tables.history import BLOCKS, open_key
from storage.tables.products import EVIDENCE, PRODUCTS

_PRODUCTS = 6000
_TRACKED = 3000
_HISTORIES = 200
_READING_S_MAX = 300

Tables = tuple[Table[Any], ...]


async def _track(server: Server, shop: Shop) -> None:
    async def track(number: int) -> None:
        # A target that is already met makes a notification and a delivery too.
        await server.admin.post("/alerts", {"product_url": shop.url(number), "target_cents": 10**7})

    async with Receiver() as receiver:
        await receiver.subscribe(server.admin, "admin")
        await for_each(range(_TRACKED), track)
        shop.set_change_chance(0.1)
        await asyncio.sleep(30)


async def _discover(server: Server, shop: Shop) -> None:
    async with stopped(server, time.time_ns() // 1_000_000, then_in_process=True) as (rig, _):
        await rig.apply(Discovered(product_id(url), url) for url in map(shop.url, range(_PRODUCTS)))
    db = await SqliteDatabase.open(server.data / DATABASE_FILE, [])
    async with asyncio.timeout(_READING_S_MAX):
        while not all(each.confirmed for each in await read_all(db, PRODUCTS, Span())):
            await asyncio.sleep(5)
    await db.close()


async def _write_histories(path: Path, changes: int, pace: int) -> None:
    """Times are to the millisecond and prices are random, which is the worst for compression."""
    db, dice = await SqliteDatabase.open(path, [BLOCKS]), Random(0)
    ends = {product_id(str(number)): 1_800_000_000_000 for number in range(_HISTORIES)}
    for _ in range(changes):
        turn = Turn(db, 0)
        await turn.load(BLOCKS, map(open_key, ends))
        for id, end in ends.items():
            first = end + dice.randrange(1, pace)
            ends[id], cents = first + dice.randrange(pace), dice.randrange(1000, 50_000)
            await archive(turn, Segment(id, first, ends[id], cents, "in_stock"))
        await db.commit(turn.commit)
    await db.close()


def _sqlite_size(path: Path, tables: Tables) -> int:
    """Dropping a table frees exactly its pages."""
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:

        def number(pragma: str) -> int:
            return int(connection.execute(f"PRAGMA {pragma}").fetchone()[0])

        free = number("freelist_count")
        connection.execute("BEGIN")
        for table in tables:
            connection.execute(f"DROP TABLE {table.name}")
        if PRODUCTS in tables:
            connection.execute("DROP TABLE zstd_dictionaries")
        return (number("freelist_count") - free) * number("page_size")


async def _mongo_size(source: SqliteDatabase, tables: Tables, url: str) -> int:
    """Compressed on disk, with indexes."""
    import pymongo

    from storage.adapters.mongo import MongoDatabase

    target = await MongoDatabase.open(url, tables)
    for table in tables:
        await target.clear(table)
        async for page in pages(source, table, Span(), size=50):
            commit = Commit()
            for record in page:
                commit.put(table, record)
            await target.commit(commit)
    await target.close()
    with pymongo.MongoClient[dict[str, int]](url) as client:
        client.admin.command("fsync")
        database = client.get_default_database()
        return sum(database.command("collStats", table.name)["totalSize"] for table in tables)


async def _say(path: Path, kinds: Mapping[str, Tables], mongo: MongoServer | None) -> None:
    """Each kind is counted in its first table."""
    db = await SqliteDatabase.open(path, [])
    for kind, tables in kinds.items():
        records = await read_all(db, tables[0], Span())
        count = sum(each.count for each in records) if BLOCKS in tables else len(records)
        in_mongo = await _mongo_size(db, tables, mongo.url) // count if mongo else "-"
        click.echo(f"{kind:38}{count:8}{_sqlite_size(path, tables) // count:8}{in_mongo:>9}")
    await db.close()


_SERVED: dict[Callable[[Server, Shop], Awaitable[None]], dict[str, Tables]] = {
    _discover: {"untracked product, with its aliases": (PRODUCTS, ALIASES)},
    _track: {
        "tracked product, with its aliases": (PRODUCTS, ALIASES),
        "evidence and watch": (INTERESTS, EVIDENCE),
        "alert": (ALERTS,),
        "notification": (NOTIFICATIONS,),
        "delivery": (DELIVERIES,),
    },
}


async def _measure(folder: Path, with_mongo: bool) -> None:
    async with AsyncExitStack() as stack:
        mongo = (
            await stack.enter_async_context(MongoServer(folder / "mongo")) if with_mongo else None
        )
        click.echo(f"{'record':38}{'count':>8}{'SQLite':>8}{'MongoDB':>9}   bytes each")
        for fill, kinds in _SERVED.items():
            async with Shop(Catalog(_PRODUCTS, 0)) as shop:
                settings = LOOPBACK + shop_settings("simulated", shop.host, 500, "5s")
                async with Server(settings, in_process=True) as server:
                    await fill(server, shop)
                    await server.stop()
                    await _say(server.data / DATABASE_FILE, kinds, mongo)
        for changes, pace in ((1000, HOUR), (1000, 12 * HOUR), (100, 4 * DAY), (10, 4 * DAY)):
            path = folder / f"{changes}-{pace}.sqlite"
            await _write_histories(path, changes, pace)
            await _say(path, {f"change, of {changes} at {pace // HOUR} h apart": (BLOCKS,)}, mongo)


@click.command(help=__doc__.partition("\n")[0])
@click.option("--mongo", is_flag=True, help="Measure in MongoDB too.")
def main(mongo: bool) -> None:
    with TemporaryDirectory(prefix="lowtide-") as name:
        asyncio.run(_measure(Path(name), mongo))


if __name__ == "__main__":
    main()
