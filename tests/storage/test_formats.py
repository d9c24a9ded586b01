"""The format check, and a sample migration: `cents` replaces `dollars` and gets an index."""

import asyncio
import random
import sys

import pytest
from msgspec import Struct

from lowtide.errors import UserError
from lowtide.settings import Settings
from storage import formats, stores
from storage.adapters.memory import MemoryDatabase
from storage.adapters.sqlite import SqliteDatabase
from storage.formats import STAMPS, Format, Migration, Stamp, expand, is_migrated, migrate_page
from storage.ports import Commit, Span, Table, Unavailable, sortable
from storage.stores import DATABASE_FILE, open_database, open_stores
from tests.storage.samples import everything, put


class Before(Struct):
    id: str
    dollars: int
    version: int = 0


class During(Struct, omit_defaults=True):
    id: str
    cents: int = 0
    dollars: int | None = None
    version: int = 0

    def __post_init__(self):
        if self.dollars is not None:
            self.cents, self.dollars = 100 * self.dollars, None


class After(Struct, forbid_unknown_fields=True):
    id: str
    cents: int
    version: int = 0


BEFORE = Table("tills", Before, lambda r: r.id)
DURING = Table("tills", During, lambda r: r.id)
AFTER = Table("tills", After, lambda r: r.id)
BEFORE_BY_DOLLARS = BEFORE.index("dollars", lambda r: f"{r.dollars}|{r.id}")
DURING_BY_CENTS = DURING.index("cents", lambda r: f"{sortable(r.cents)}|{r.id}")
AFTER_BY_CENTS = AFTER.index("cents", DURING_BY_CENTS.entry)
ONE, TWO, TWO_ONLY = Format(1), Format(2, (Migration(2, (DURING,)),)), Format(2)
TILLS = [Before(f"{n:02}", n + 1) for n in range(40)]


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr(formats, "_PAGE", 8)
    monkeypatch.setattr(formats, "_RETRY_S", 0.05)


async def fill(db):
    await expand(db, [BEFORE], ONE)
    await put(db, BEFORE, TILLS)


async def test_an_interrupted_migration_resumes_where_it_was(connect, monkeypatch):
    await fill(await connect())
    db = await connect()
    await expand(db, [DURING], TWO)
    with pytest.raises(UserError, match="format 2, but this Lowtide knows only up to 1"):
        await expand(db, [BEFORE], ONE)
    assert await migrate_page(db, TWO) and await migrate_page(db, TWO)

    async def die(commit):
        raise Unavailable

    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(db, "commit", die)  # after a page, and before its place is saved
        await migrate_page(db, TWO)
    assert not await is_migrated(db, 2)
    assert len(await everything(db, DURING_BY_CENTS)) == 24
    assert [till.cents for till in await everything(db, DURING)] == [100 * t.dollars for t in TILLS]
    with pytest.raises(UserError, match="format 1, too old"):
        await expand(db, [AFTER], TWO_ONLY)

    db = await connect()
    assert (await expand(db, [DURING], TWO)).key == "15"
    await formats.migrate(db, TWO)
    assert await is_migrated(db, 2)
    await expand(db, [AFTER], TWO_ONLY)
    assert await everything(db, AFTER_BY_CENTS) == [After(t.id, 100 * t.dollars) for t in TILLS]


async def test_racing_migrations_neither_undo_nor_upset_an_owners_writes(connect):
    await fill(await connect())
    owner, *others = [await connect() for _ in range(3)]
    await asyncio.gather(*(expand(db, [DURING], TWO) for db in (owner, *others)))
    cache = {till.id: till for till in await everything(owner, DURING)}
    migrating = asyncio.gather(*(formats.migrate(db, TWO) for db in others))

    rng = random.Random(2)
    commits = 0
    while not migrating.done():
        # The owner never reloads, so a changed version or a lost write would show.
        commit = Commit()
        for till in rng.sample(list(cache.values()), 4):
            cache[till.id] = During(till.id, till.cents + 1, version=till.version + 1)
            commit.swap(DURING, till.id, till.version, cache[till.id])
        if len(cache) > 30:
            commit.delete(DURING, key := rng.choice(list(cache)))
            del cache[key]
        await owner.commit(commit)
        commits += 1
        await asyncio.sleep(0.01)

    assert commits > 1 and await is_migrated(owner, 2)
    expected = sorted(cache.values(), key=DURING_BY_CENTS.entry)
    assert await everything(owner, AFTER_BY_CENTS) == [
        After(till.id, till.cents, till.version) for till in expected
    ]


async def test_the_old_index_is_dropped(connect):
    await fill(db := await connect())
    await expand(db, [DURING], TWO)
    await formats.migrate(db, TWO)
    if isinstance(db, MemoryDatabase):
        assert await db.entries(BEFORE_BY_DOLLARS, Span(), limit=1) == []
    elif isinstance(db, SqliteDatabase):
        names = db._connection.execute("SELECT name FROM sqlite_schema WHERE type = 'index'")
        assert names.fetchall() == [("tills_by_cents",)]
    else:
        assert set(await db._database["tills"].index_information()) == {"_id_", "by_cents"}


async def test_opening_the_stores_migrates_in_the_background(tmp_path, monkeypatch):
    async with open_database(Settings(), tmp_path) as db:
        await fill(db)
    monkeypatch.setattr(formats, "CURRENT", TWO)
    monkeypatch.setattr(stores, "TABLES", [DURING])
    async with open_stores(Settings(), tmp_path) as (db, _):
        assert not await is_migrated(db, 2)
    async with open_stores(Settings(), tmp_path) as (db, _), asyncio.timeout(60):
        while not await is_migrated(db, 2):
            await asyncio.sleep(0.01)
        assert len(await everything(db, AFTER_BY_CENTS)) == len(TILLS)


async def test_a_newer_format_is_refused_before_anything_is_written(tmp_path):
    async with open_database(Settings(), tmp_path) as db:
        await put(db, STAMPS, [Stamp(formats.CURRENT.number + 1, 1)])
    before = (tmp_path / DATABASE_FILE).read_bytes()
    with pytest.raises(UserError, match="upgrade Lowtide"):
        async with open_stores(Settings(), tmp_path):
            pass
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    ("settings", "adapter", "driver"),
    [
        (Settings(database="mongodb://127.0.0.1:1/x"), "storage.adapters.mongo", "pymongo"),
        (Settings(log="redis://127.0.0.1:1"), "storage.adapters.redis", "redis"),
    ],
)
async def test_a_missing_driver_names_the_extra(settings, adapter, driver, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(adapter)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(UserError, match=f"{driver}: install Lowtide with its `cluster` extra"):
        async with open_stores(settings, tmp_path):
            pass
