import asyncio
import itertools
import os
import signal

import pytest
from pymongo import MongoClient

from lowtide.errors import UserError
from sim.harness.servers import MongoServer
from storage.adapters.mongo import MongoDatabase
from storage.adapters.mongo.documents import field_of, range_query
from storage.ports import Commit, Span, Unavailable
from storage.queries import find
from storage.tables import TABLES
from tests.storage.samples import AWKWARD, NOTES, NOTES_BY_TAG, ODD, SAMPLES, Note, everything, put


@pytest.fixture
async def db(mongo_url, stack):
    db = await MongoDatabase.open(mongo_url, SAMPLES)
    stack.push_async_callback(db.close)
    return db


@pytest.fixture
def raw(mongo_url, db):
    with MongoClient(mongo_url, appname=db.client_name) as client:
        yield client.get_default_database()


def stages(plan):
    return [plan["stage"], *(stages(plan["inputStage"]) if "inputStage" in plan else [])]


async def test_documents_are_readable(db, raw):
    await put(db, NOTES, [Note("a", "hello", "x")])
    assert raw.notes.find_one() == {
        "_id": "a",
        "record": {"id": "a", "text": "hello", "tag": "x"},
        "by_tag": "x|a",
    }


async def test_every_scan_of_every_table_is_one_index_range(db, raw):
    await db.prepare(TABLES)
    for table in TABLES:
        shapes = itertools.product([None, *table.indexes], [(False, None), (True, Span("1", "2"))])
        for index, (reverse, keys) in shapes:
            query = range_query(Span("1", "9"), 10, index, reverse, keys)
            cursor = raw[table.name].find(projection={field_of(index): 1}, **query)
            plan = stages(cursor.explain()["queryPlanner"]["winningPlan"])
            assert plan == ["LIMIT", "PROJECTION_COVERED", "IXSCAN"], (table.name, index)


async def test_the_server_examines_only_what_is_asked_for(db, raw):
    await put(db, NOTES, [Note(f"{n:03}", tag=f"{n % 7}") for n in range(300)])
    raw.command("profile", 2)
    await db.get(NOTES, ["007", "250", "absent"])
    await db.scan(NOTES, Span("100"), limit=150)
    await db.scan(NOTES_BY_TAG, Span.prefix("3|"), limit=5, keys=Span("200", "300"))
    await db.entries(NOTES_BY_TAG, Span(), limit=5, reverse=True)
    raw.command("profile", 0)
    profile = raw.system.profile.find({"ns": f"{raw.name}.notes"}, sort=[("ts", 1)])
    assert [operation["docsExamined"] for operation in profile] == [2, 150, 5, 0]


async def test_a_commit_is_two_round_trips_however_many_tables(db, raw):
    def commands():
        metrics = raw.command("serverStatus")["metrics"]["commands"]
        names = ("bulkWrite", "commitTransaction", "find", "getMore", "insert", "update", "delete")
        return sum(metrics[name]["total"] for name in names)

    await put(db, NOTES, [Note("fence")])
    commit = Commit().swap(NOTES, "fence", 0, Note("fence", version=1)).put(ODD, AWKWARD)
    for n in range(150):
        commit.put(NOTES, Note(str(n))).delete(ODD, str(n))
    before = commands()
    await db.commit(commit)
    assert commands() - before == 2


async def test_a_writer_that_died_in_mid_commit_does_not_hold_up_its_successor(db, raw):
    await put(db, NOTES, [Note("fence")])
    with raw.client.start_session() as session:
        session.start_transaction()
        raw.notes.update_one({"_id": "fence"}, {"$set": {"record.version": 7}}, session=session)
        await db.commit(Commit().swap(NOTES, "fence", 0, Note("fence", "taken", version=1)))
    assert await find(db, NOTES, "fence") == Note("fence", "taken", version=1)


async def test_a_snapshot_past_the_window_says_what_to_change(db, raw):
    admin = raw.client.admin
    await put(db, NOTES, [Note("a")])
    try:
        async with db.snapshot() as snapshot:
            admin.command("setParameter", minSnapshotHistoryWindowInSeconds=0)
            with pytest.raises(Unavailable, match="minSnapshotHistoryWindowInSeconds"):
                for n in range(100):
                    await put(db, NOTES, [Note("a", str(n))])
                    assert await everything(snapshot, NOTES) == [Note("a")]
                    await asyncio.sleep(0.1)
    finally:
        admin.command("setParameter", minSnapshotHistoryWindowInSeconds=300)


async def test_a_standalone_server_is_refused(mongo_server, tmp_path):
    async with MongoServer(tmp_path, standalone=True) as server:
        with pytest.raises(UserError, match="not a replica set"):
            await MongoDatabase.open(server.url, SAMPLES)


async def test_a_malformed_url_is_a_mistake():
    with pytest.raises(UserError, match="`database`"):
        await MongoDatabase.open("mongodb://127.0.0.1:port/x", SAMPLES)


async def test_a_frozen_server_is_unavailable_to_a_crowd_and_loses_nothing(db, mongo_server):
    await put(db, NOTES, [Note("acknowledged")])
    os.kill(mongo_server.pid, signal.SIGSTOP)
    try:
        # Far more than Motor has threads: they must not each wait their turn to time out.
        calls = [put(db, NOTES, [Note("doubtful")]) for _ in range(300)]
        calls += [find(db, NOTES, "acknowledged") for _ in range(300)]
        outcomes = await asyncio.wait_for(asyncio.gather(*calls, return_exceptions=True), 60)
        assert {type(outcome) for outcome in outcomes} == {Unavailable}
    finally:
        os.kill(mongo_server.pid, signal.SIGCONT)
    await put(db, NOTES, [Note("later")])
    assert len(await db.get(NOTES, ["acknowledged", "later"])) == 2


async def test_closing_finishes_a_commit_whose_caller_has_gone(db, raw):
    before = asyncio.all_tasks()
    caller = asyncio.create_task(put(db, NOTES, [Note("a", "hello", "x")]))
    await asyncio.sleep(0)
    caller.cancel()
    await db.close()
    assert asyncio.all_tasks() == before
    assert raw.notes.count_documents({}) == 1
