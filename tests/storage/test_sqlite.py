import asyncio
import resource
import subprocess
import sys
from contextlib import contextmanager

import pytest

from storage.adapters.sqlite import SqliteDatabase, SqliteLog
from storage.ports import Unavailable
from tests.storage.samples import NOTES, SAMPLES, Note, everything, put


@contextmanager
def no_file_grows_past(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_a_full_disk_is_unavailable_and_loses_nothing(tmp_path):
    db = await SqliteDatabase.open(tmp_path / "db", SAMPLES)
    log = await SqliteLog.open(tmp_path / "log")
    notes, bodies = [], []
    with no_file_grows_past(500_000):
        with pytest.raises(Unavailable):
            for n in range(100):
                pair = [Note(f"{n:02}{half}", "x" * 20_000) for half in "ab"]
                await put(db, NOTES, pair)
                notes += pair
        with pytest.raises(Unavailable):
            for n in range(100):
                await log.append({0: bytes([n]) * 40_000})
                bodies.append(bytes([n]) * 40_000)
        assert notes and await everything(db, NOTES) == notes

    await put(db, NOTES, [Note("later")])
    await log.append({0: b"later"})
    assert [entry.body for entry in await log.read(0, None, 200)] == [*bodies, b"later"]
    await db.close()
    await log.close()
    db = await SqliteDatabase.open(tmp_path / "db", SAMPLES)
    assert await everything(db, NOTES) == [*notes, Note("later")]
    await db.close()


async def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "db").write_text("my shopping list\n" * 100)
    with pytest.raises(Unavailable, match=f"{path}: file is not a database"):
        await SqliteDatabase.open(path, SAMPLES)
    assert path.read_text() == "my shopping list\n" * 100


OPENER = """
import asyncio, pathlib, sys
from lowtide.settings import Settings
from storage.stores import open_stores

async def main():
    for folder in sys.stdin:
        async with open_stores(Settings(), pathlib.Path(folder.strip())) as stores:
            await stores.log.append({0: b""})
            print((await stores.log.read(0, None, 1))[0].position.log, flush=True)

asyncio.run(main())
"""


async def test_several_processes_open_a_new_folder_at_once(tmp_path, stack):
    processes = []
    for _ in range(5):
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", OPENER, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        stack.push_async_callback(process.wait)
        stack.callback(process.stdin.close)
        processes.append(process)
    for n in range(20):
        (folder := tmp_path / str(n)).mkdir()
        for process in processes:
            process.stdin.write(f"{folder}\n".encode())
        identities = {await process.stdout.readline() for process in processes}
        assert len(identities) == 1 and b"" not in identities
