"""SQLite compresses cold records, and nobody who uses the port can tell."""

import sqlite3
from contextlib import closing

import pytest
from msgspec import Struct

from lowtide.ids import digest
from storage.adapters.sqlite import SqliteDatabase
from storage.ports import Commit, Conflict, Span, Table
from tests.storage.samples import put


class Page(Struct):
    id: str
    url: str
    private: bool = False
    version: int = 0


PAGES = Table("pages", Page, lambda p: p.id, is_cold=lambda p: not p.private)
PAGES_BY_URL = PAGES.index("url", lambda p: p.url)


def pages(start, stop, site="https://shop.example/kitchen/kettles-and-toasters", **fields):
    return [Page(digest(str(n)), f"{site}/{n:05}", **fields) for n in range(start, stop)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "db"


@pytest.fixture
def connect(path, stack):
    async def connect():
        db = await SqliteDatabase.open(path, [PAGES])
        stack.push_async_callback(db.close)
        return db

    return connect


def ask(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchone()[0]


def compressed(path):
    return ask(path, "SELECT count(*) FROM pages WHERE typeof(record) = 'blob'")


async def fill(db, records):
    for start in range(0, len(records), 100):
        await put(db, PAGES, records[start : start + 100])


async def test_every_process_reads_and_swaps_what_another_compressed(connect, path):
    writer, other, records = await connect(), await connect(), pages(0, 600, version=3)
    await fill(writer, records)
    assert compressed(path) == 400
    assert await other.scan(PAGES_BY_URL, Span(), limit=1000) == records
    last = records[-1]
    async with other.snapshot() as snapshot:
        assert await snapshot.get(PAGES, [last.id]) == {last.id: last}
    for stale in (None, 2):
        with pytest.raises(Conflict):
            await other.commit(Commit().swap(PAGES, last.id, stale, last))
    await other.commit(Commit().swap(PAGES, last.id, 3, Page(last.id, last.url, version=4)))
    assert (await writer.get(PAGES, [last.id]))[last.id].version == 4

    await other.rewrite(PAGES, Span(), 1000)
    assert compressed(path) == 600


async def test_a_dictionary_is_replaced_only_for_a_new_kind_of_record(connect, path):
    records = pages(0, 1000)
    await fill(await connect(), records)
    trained = ask(path, "SELECT count(*) FROM zstd_dictionaries")
    for _ in range(3):
        await fill(await connect(), records)
    assert ask(path, "SELECT count(*) FROM zstd_dictionaries") == trained

    records += pages(1000, 2000, "https://zoo.example/garden-and-outdoors/tents/for-families")
    await fill(db := await connect(), records[1000:])
    assert ask(path, "SELECT count(*) FROM zstd_dictionaries") > trained
    assert await db.scan(PAGES_BY_URL, Span(), limit=3000) == records


async def test_private_records_leave_nothing_in_a_dictionary(connect, path):
    db = await connect()
    await fill(db, pages(0, 500, "https://secret.example/a-private-link", private=True))
    await fill(db, pages(500, 1000))
    assert 0 < compressed(path) < 500
    assert not ask(
        path, "SELECT max(instr(content, CAST('secret' AS BLOB))) FROM zstd_dictionaries"
    )
