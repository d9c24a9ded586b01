from contextlib import AsyncExitStack

import pytest

from actors.network.client import open_web
from lowtide.settings import parse
from storage.adapters.sqlite import SqliteDatabase
from storage.tables import TABLES
from tests.channels.parts import MailServer, Office


@pytest.fixture
async def mail():
    async with MailServer() as server:
        yield server


@pytest.fixture
async def office(mail, tmp_path):
    settings = parse(
        'public_url = "https://prices.test"\n[network]\nallow_private = ["127.0.0.0/8"]\n'
        + mail.settings
    )
    async with AsyncExitStack() as stack:
        db = await SqliteDatabase.open(tmp_path / "db", TABLES)
        stack.push_async_callback(db.close)
        yield Office(settings, db, await stack.enter_async_context(open_web(settings.network)))
