import asyncio
import gzip
import tracemalloc

import pytest

from lowtide.errors import UserError
from storage import formats
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.adapters.sqlite import SqliteDatabase
from storage.backup import back_up, restore
from storage.ports import Commit, Unavailable
from tests.storage.samples import AWKWARD, NOTES, NOTES_BY_TAG, ODD, SAMPLES, Note, everything, put

NOTES_SAVED = [Note(f"{n:02}", f"note {n}", f"{n % 3}") for n in range(25)]
MINE = Note("mine")


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    monkeypatch.setattr("storage.backup.copy._PAGE", 10)


async def filled(db):
    await formats.expand(db, SAMPLES)
    await put(db, NOTES, NOTES_SAVED)
    await put(db, ODD, [AWKWARD])
    return db


@pytest.fixture
async def file(tmp_path):
    (folder := tmp_path / "backups").mkdir()
    await back_up(await filled(MemoryDatabase()), SAMPLES, folder / "saved.gz", now=5)
    return folder / "saved.gz"


async def test_a_backup_restores_into_any_database_and_back(connect, file):
    db = await connect()
    summary = await restore(db, MemoryLog(), SAMPLES, file)
    assert (summary.taken_at, summary.records) == (5, {"notes": 25, "odd": 1})
    await formats.expand(db, SAMPLES)
    assert await everything(db, NOTES_BY_TAG) == sorted(NOTES_SAVED, key=lambda note: note.tag)
    assert await everything(db, ODD) == [AWKWARD]

    first = gzip.decompress(file.read_bytes())
    await back_up(db, SAMPLES, file, now=5)
    assert gzip.decompress(file.read_bytes()) == first
    assert file.stat().st_mode & 0o777 == 0o600


async def test_a_backup_is_one_moment(connect, file, monkeypatch):
    db = await filled(await connect())
    reader_type = type(db).__base__
    scan = reader_type.scan

    async def write_then_scan(self, *args, **options):
        await db.commit(Commit().put(NOTES, MINE).delete(NOTES, "24").delete(ODD, AWKWARD.id))
        return await scan(self, *args, **options)

    monkeypatch.setattr(reader_type, "scan", write_then_scan)
    before = gzip.decompress(file.read_bytes())
    await back_up(db, SAMPLES, file, now=5)
    assert gzip.decompress(file.read_bytes()) == before
    assert await db.get(NOTES, ["mine", "24"]) == {"mine": MINE}


async def test_data_is_replaced_only_on_request_and_the_log_goes_with_it(db, file):
    log = MemoryLog()
    await log.append({0: b"from after the backup"})
    await put(db, NOTES, [MINE])
    with pytest.raises(UserError, match="--replace"):
        await restore(db, log, SAMPLES, file)
    assert await everything(db, NOTES) == [MINE] and await log.backlog(0, None) == 1

    await restore(db, log, SAMPLES, file, replace=True)
    assert await everything(db, NOTES) == NOTES_SAVED and await log.backlog(0, None) == 0


async def test_an_interrupted_restore_is_never_served_and_can_be_run_again(connect, file):
    def interrupt(stage, done, total):
        if stage == "Restoring":
            raise asyncio.CancelledError

    with pytest.raises(asyncio.CancelledError):
        await restore(await connect(), MemoryLog(), SAMPLES, file, progress=interrupt)
    db = await connect()
    assert len(await everything(db, NOTES)) == 10
    with pytest.raises(UserError, match="has not finished"):
        await formats.expand(db, SAMPLES)
    with pytest.raises(UserError, match="has not finished"):
        await back_up(db, SAMPLES, file, now=6)

    await restore(db, MemoryLog(), SAMPLES, file)
    await formats.expand(db, SAMPLES)
    assert await everything(db, NOTES) == NOTES_SAVED


async def test_a_bad_file_is_refused_before_anything_is_touched(file):
    whole = file.read_bytes()
    text = gzip.decompress(whole)
    lines = text.splitlines(keepends=True)
    bad = [
        *((whole[:size], "cut short|not a Lowtide backup") for size in range(0, len(whole), 7)),
        *((whole[:-size], "cut short") for size in range(1, 12)),
        (whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:], "CRC"),
        (whole + whole, "does not match"),
        (text, "gzip it again"),
        (gzip.compress(b'{"some":"json"}'), "not a Lowtide backup"),
        (gzip.compress(b"".join(lines[:-1])), "no end marker"),
        (gzip.compress(b"".join(lines[:3] + lines[4:])), "does not match"),
        (gzip.compress(text.replace(b'"note 7"', b"7")), r"Expected `str`.*\$.text"),
        (gzip.compress(text.replace(b'"odd"', b'"even"')), "the table 'even'"),
        (
            gzip.compress(text.replace(b'backup":%d' % formats.CURRENT.number, b'backup":999')),
            "format 999",
        ),
    ]
    db, log = MemoryDatabase(), MemoryLog()
    await put(db, NOTES, [MINE])
    await log.append({0: b""})
    for content, reason in bad:
        file.write_bytes(content)
        with pytest.raises(UserError, match=reason):
            await restore(db, log, SAMPLES, file, replace=True)
    assert await everything(db, NOTES) == [MINE] and await log.backlog(0, None) == 1
    assert await formats.read_stamp(db) is None


async def test_a_failed_backup_leaves_the_last_one_as_it_was(file):
    def fail(*_):
        raise Unavailable

    before = file.read_bytes()
    with pytest.raises(Unavailable):
        await back_up(await filled(MemoryDatabase()), SAMPLES, file, now=6, progress=fail)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]


async def test_a_backup_overwrites_nothing_but_a_backup(tmp_path):
    (path := tmp_path / "settings.toml").write_text("precious")
    for target in (path, tmp_path):
        with pytest.raises(UserError, match="is not a Lowtide backup"):
            await back_up(await filled(MemoryDatabase()), SAMPLES, target, now=6)
    assert path.read_text() == "precious"


async def test_memory_does_not_grow_with_the_data(tmp_path, stack):
    db = await SqliteDatabase.open(tmp_path / "db", [formats.STAMPS])
    stack.push_async_callback(db.close)
    await filled(db)
    await put(db, NOTES, [Note(f"big {n}", "x" * 10_000) for n in range(1000)])
    tracemalloc.start()
    stack.callback(tracemalloc.stop)
    await back_up(db, SAMPLES, tmp_path / "saved.gz", now=5)
    await restore(db, MemoryLog(), SAMPLES, tmp_path / "saved.gz", replace=True)
    assert tracemalloc.get_traced_memory()[1] < 2_000_000  # of 10 MB
