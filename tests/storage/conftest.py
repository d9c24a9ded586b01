import secrets
from contextlib import AsyncExitStack

import pytest

from lowtide.settings import Settings
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.formats import STAMPS
from storage.stores import open_database, open_log
from tests.storage.samples import SAMPLES


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def mongo_url(mongo_server):
    return mongo_server.url_of(f"test_{secrets.token_hex(4)}")


@pytest.fixture(params=["memory", "sqlite", "mongo"])
def connect(request, tmp_path, stack):
    """Each call opens the same new database, as another process would."""
    url = request.getfixturevalue("mongo_url") if request.param == "mongo" else None
    memory = MemoryDatabase()

    async def connect(tables=()):
        if request.param == "memory":
            db = memory
        else:
            db = await stack.enter_async_context(open_database(Settings(database=url), tmp_path))
        await db.prepare([STAMPS, *tables])
        return db

    return connect


@pytest.fixture
async def db(connect):
    return await connect(SAMPLES)


@pytest.fixture(params=["memory", "sqlite", "redis"])
async def log(request, tmp_path, stack):
    if request.param == "memory":
        return MemoryLog()
    url = None
    if request.param == "redis":
        server = request.getfixturevalue("redis_server")
        await server.wipe()
        url = server.url
    return await stack.enter_async_context(open_log(Settings(log=url), tmp_path))
