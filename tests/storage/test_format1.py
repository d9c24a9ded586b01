"""What release 0.1.0 stored opens whole. format1/README.md says how it was made."""

import asyncio
import json
import sys
import tarfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from msgspec.structs import replace

from actors.core.messages import Outcome, hand_offs
from actors.core.roster import Roster
from actors.shard import packing
from lowtide import settings
from lowtide.observations import Observation
from storage import formats
from storage.backup import restore
from storage.formats import CURRENT, STAMPS, migrate, migrate_page, read_stamp
from storage.ports import Commit, Index, Span, Unavailable
from storage.stores import open_database, open_log, open_stores
from storage.tables import TABLES
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.history import BLOCKS, LOOSE_BLOCKS, ROLLUPS
from storage.tables.owners import HAND_OFFS, OWNERS, SET_ASIDE
from storage.tables.products import PRODUCTS, PRODUCTS_BY_DUE
from tests.storage.format1 import migrating
from tests.storage.format1.asking import ask


class Stored:
    def __init__(self, folder):
        with tarfile.open(Path(__file__).with_name("format1") / "stored.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        self.folder = folder
        self.settings = settings.load(folder / "settings.toml")
        facts = json.loads((folder / "facts.json").read_text())
        self.now, self.keys, self.ids = facts["now"], facts["keys"], facts["ids"]
        self.answers = facts["answers"]

    async def open(self, stack, way):
        data = self.folder / "data"
        if way != "folder":
            data = self.folder / "restored"
            data.mkdir()
            async with (
                open_database(self.settings, data) as db,
                open_log(self.settings, data) as log,
            ):
                await restore(db, log, TABLES, self.folder / "backup")
        self.data = data
        self.stores = await stack.enter_async_context(open_stores(self.settings, data))

    async def ask(self, questions):
        return await ask(self.settings, self.stores, self.now, self.keys, questions)

    async def get(self, user, path, name=None):
        question = f"{user} {path}/{self.ids[name]}" if name else f"{user} {path}"
        return (await self.ask([question]))[question][1]

    async def product(self, name):
        return (await self.stores.db.get(PRODUCTS, [self.ids[name]]))[self.ids[name]]

    async def fetch(self, name, like, **page):
        """Its link's page is read, and says what the product `like` last did."""
        product, other = await self.product(name), await self.product(like)
        read = other.verification
        seen = Observation(
            other.confirmed.cents,
            other.currency,
            "in_stock",
            other.details,
            place=read.place,
            validators=None,
            basis=read.basis,
            hints=read.hints,
            support=2,
            **page,
        )
        outcome = Outcome(product.id, 1 << 60, self.now, seen)
        (hand_off,) = hand_offs([outcome], Roster(self.settings.actors), "test", name)
        await self.stores.db.commit(Commit().put(HAND_OFFS, hand_off))
        await self.drain()

    async def drain(self):
        await migrating.drain(self.settings, self.stores, self.now)


@pytest.fixture(params=["folder", "backup", "mongo"])
def way(request):
    return request.param


@pytest.fixture
def stored(tmp_path, way, request):
    stored = Stored(tmp_path)
    if way == "mongo":
        stored.settings = replace(stored.settings, database=request.getfixturevalue("mongo_url"))
    return stored


def differences(old, new, path):
    """What was lost or changed. A field that is new is neither."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(missing)"), f"{path} .{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path} [{index}]")
    elif old != new:
        yield f"{path}: {old!r} became {new!r}"


async def test_the_api_answers_as_it_did(stored, stack, way):
    await stored.open(stack, way)
    assert list(differences(stored.answers, await stored.ask(stored.answers), "")) == []


async def test_input_that_was_waiting_is_applied(stored, stack, way):
    await stored.open(stack, way)
    db, log = stored.stores
    assert await db.scan(HAND_OFFS, Span(), limit=1)
    await stored.drain()
    assert await db.scan(SET_ASIDE, Span(), limit=10) == []
    assert await db.scan(HAND_OFFS, Span(), limit=10) == []
    shard = (await db.get(OWNERS, ["shard-0"]))["shard-0"]
    assert await log.read(0, shard.position, 10) == []

    get = stored.get
    assert (await get("ada", "/alerts", "created alert"))["target_cents"] == 2000
    assert (await get("bob", "/alerts", "rise alert"))["note"] == "edited"
    assert (await get("ada", "/alerts", "percent alert"))["status"] == 404
    assert (await get("ada", "/products", "private"))["current_cents"] == 8500
    assert (await get("ada", "/products", "erased"))["status"] == 404
    assert (await get("ada", "/products", "added"))["url"].endswith("/added")
    assert (await get("admin", "/shops/example"))["requests_per_second"] == 7
    assert [each["verdict"] for each in (await get("admin", "/quarantine"))["quarantine"]] == [
        "rejected"
    ] * 2
    assert len((await get("admin", f"/catalogs/{stored.ids['catalog']}/runs"))["runs"]) == 2
    assert (await get("admin", "/symbols/ACME"))["name"] == "Acme Ltd"
    if way == "folder":  # a backup leaves the log out
        assert (await get("ada", "/products", "kettle"))["current_cents"] == 7400
        assert (await get("ada", "/products", "found"))["url"].endswith("/found")
        assert (await get("admin", "/symbols/ACME"))["price"] == "12.6"
        told = (await get("bob", "/notifications"))["notifications"]
        assert [n["cents"] for n in told if n["alert_id"] == stored.ids["armed alert"]] == [7400]


async def test_the_migration_changes_no_answer_and_indexes_the_merged_links(stored, stack, way):
    await stored.open(stack, way)
    db = stored.stores.db
    before = await db.scan(PRODUCTS, Span(), limit=100)
    await migrate(db)
    stamp = await read_stamp(db)
    assert (stamp.number, stamp.migrated) == (CURRENT.number,) * 2
    assert await db.scan(PRODUCTS, Span(), limit=100) == before
    for table in TABLES:  # what 0.1.0 wrote as keys and entries is what this release would write
        records = await db.scan(table, Span(), limit=10_000)
        assert await db.entries(table, Span(), limit=10_000) == list(map(table.key, records))
        for name, entry in table.indexes.items():
            expected = sorted(filter(None, map(entry, records)))
            assert await db.entries(Index(table, name, entry), Span(), limit=10_000) == expected
    due = {each.id for each in await db.scan(PRODUCTS_BY_DUE, Span(), limit=100)}
    assert {stored.ids["at"], stored.ids["old link"]} <= due
    assert list(differences(stored.answers, await stored.ask(stored.answers), "")) == []


async def test_links_that_only_looked_alike_are_separated(stored, stack, way):
    await stored.open(stack, way)
    await migrate(stored.stores.db)
    await stored.drain()
    ids, get = stored.ids, stored.get
    assert (await get("bob", "/alerts", "at alert"))["product_id"] == ids["de"]

    await stored.fetch("at", like="de", canonical=(await stored.product("at")).url)
    await stored.fetch(
        "old link", like="kettle", redirected_to=(await stored.product("kettle")).url
    )
    alert = await get("bob", "/alerts", "at alert")
    assert (alert["product_id"], alert["target_cents"]) == (ids["at"], 5000)
    assert (await get("bob", "/products", "at"))["url"].endswith("/at/kettle")
    assert (await get("ada", "/alerts", "de alert"))["product_id"] == ids["de"]
    # The shop itself redirects this one, so it stays merged and is not fetched again.
    assert (await get("bob", "/alerts", "moved alert"))["product_id"] == ids["kettle"]
    assert not (await stored.product("old link")).fetched
    assert await stored.stores.db.scan(SET_ASIDE, Span(), limit=1) == []


async def segments_in(db):
    return [each for b in await db.scan(BLOCKS, Span(), limit=10_000) for each in b.segments()]


@pytest.fixture
async def check(stored, stack, way, monkeypatch):
    """Opens the data without migrating it, and gives a check that it still says the same."""
    monkeypatch.setattr(formats, "migrate", lambda *_: asyncio.sleep(0))
    await stored.open(stack, way)
    db = stored.stores.db
    assert list(differences(stored.answers, await stored.ask(stored.answers), "")) == []
    with monkeypatch.context() as patch:
        patch.setattr(packing.Packing, "chores", lambda *_: asyncio.sleep(0, []))
        await stored.drain()  # the input that was waiting, which does change answers
    answers, segments = await stored.ask(stored.answers), await segments_in(db)
    told = await db.scan(NOTIFICATIONS, Span(), limit=1000)
    charts = {question: answer for question, answer in answers.items() if "/history" in question}
    assert len(segments) > 1000 and told and charts

    async def compare(*, finished):
        assert await segments_in(db) == segments
        assert await stored.ask(charts) == charts
        if finished:
            assert await stored.ask(stored.answers) == answers
            assert await db.scan(NOTIFICATIONS, Span(), limit=1000) == told
            assert await db.entries(ROLLUPS, Span(), limit=1) == []
            blocks = await db.scan(BLOCKS, Span(), limit=100)
            assert len(blocks) < 12 and not any(block.loose for block in blocks)

    return compare


async def test_a_migration_that_fails_at_every_step_changes_no_answer(stored, check, monkeypatch):
    """The shards pack history meanwhile. Half of the commits are lost, or else their replies."""
    monkeypatch.setattr(packing, "_LARGE_BLOCKS_PER_TURN", 1)
    db = stored.stores.db
    commits, commit = count(), db.commit

    async def commit_or_die(writes):
        migrates = writes.writes.keys() & {BLOCKS, ROLLUPS} or writes.swaps[0].table is STAMPS
        number = next(commits) % 4 if migrates else None
        if number != 0:
            await commit(writes)
        if number in (0, 1):
            raise Unavailable

    monkeypatch.setattr(db, "commit", commit_or_die)
    unfinished = True
    while unfinished or await db.entries(LOOSE_BLOCKS, Span(), limit=1):
        with suppress(Unavailable):
            unfinished = await migrate_page(db)
        with suppress(Unavailable):
            await stored.drain()  # by new actors each time
        await check(finished=False)

    assert next(commits) > 3
    await check(finished=True)


@pytest.mark.slow
async def test_a_migration_whose_process_is_killed_changes_no_answer(stored, check, way):
    database = stored.settings.database if way == "mongo" else ""
    arguments = stored.folder / "settings.toml", database, stored.data, str(stored.now)
    halfway = 0
    for commits in count(3, 2):
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", migrating.__name__, *arguments, stdout=asyncio.subprocess.PIPE
        )
        if all([await process.stdout.readline() for _ in range(commits)]):
            process.kill()
        if await process.wait() == 0:
            break
        assert process.returncode < 0
        await check(finished=False)
        halfway += bool(await stored.stores.db.entries(LOOSE_BLOCKS, Span(), limit=1))

    assert halfway
    await check(finished=True)
