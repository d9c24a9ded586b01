"""The Database port's contract, on every adapter."""

import asyncio
import random

import pytest
from msgspec.structs import replace

from storage.ports import Commit, Conflict, Range, Span, entry_of
from storage.queries import find, first_parts
from tests.storage.samples import AWKWARD, NOTES, NOTES_BY_TAG, ODD, SAMPLES, Note, everything, put


async def test_records_come_back_as_they_went_in(db):
    await put(db, ODD, [AWKWARD])
    found = await db.get(ODD, iter([AWKWARD.id, "absent", AWKWARD.id]))
    assert found == {AWKWARD.id: AWKWARD}
    assert {type(number) for number in found[AWKWARD.id].numbers} == {int}

    found[AWKWARD.id].by_name.clear()
    assert await everything(db, ODD) == [AWKWARD]
    assert await db.get(ODD, []) == {}
    await db.commit(Commit())


async def test_scans_agree_with_a_sorted_list(db):
    rng = random.Random(1)

    def word():
        return "".join(rng.choices("aB|0é\uffff😀", k=rng.randint(1, 2)))

    def span():
        return rng.choice([Span(), Span(word(), word()), Span.prefix(word()), Span().after(word())])

    model = {}
    for _ in range(6):
        commit = Commit()
        for key in [word() for _ in range(20)]:
            if rng.random() < 0.25:
                commit.delete(NOTES, key)
                model.pop(key, None)
            else:
                model[key] = Note(key, tag=rng.choice([None, word(), word()]))
                commit.put(NOTES, model[key])
        await db.commit(commit)

        for _ in range(15):
            within, keys = span(), rng.choice([None, span()])
            order = rng.choice([NOTES, NOTES_BY_TAG])
            reverse, limit = rng.random() < 0.5, rng.choice([0, 1, 5, 1000])
            expected = sorted(
                (
                    (entry, note)
                    for note in model.values()
                    if (entry := entry_of(order, note)) is not None
                    and within.start <= entry < within.stop
                    and (keys is None or keys.start <= note.id < keys.stop)
                ),
                reverse=reverse,
            )[:limit]
            options = {"limit": limit, "reverse": reverse, "keys": keys}
            assert await db.scan(order, within, **options) == [note for _, note in expected]
            assert await db.entries(order, within, **options) == [entry for entry, _ in expected]


async def test_many_ranges_at_once_give_what_each_gives_alone(db):
    await put(db, NOTES, [Note(f"{n:02}", tag=f"{n % 7}") for n in range(40)])
    ranges = [Range(Span.under(f"{n % 9}"), n % 5) for n in range(140)]
    ranges += [Range(Span("5", "2"), 3), Range(Span(), 99)]
    for how in ({}, {"reverse": True, "keys": Span("10", "30")}):
        alone = {r: await db.entries(NOTES_BY_TAG, r.span, limit=r.limit, **how) for r in {*ranges}}
        assert await db.entries_each(NOTES_BY_TAG, ranges, **how) == [alone[r] for r in ranges]
    async with db.snapshot() as snapshot:
        assert await snapshot.entries_each(NOTES, [Range(Span("38"), 5)]) == [["38", "39"]]
        assert await snapshot.entries_each(NOTES, []) == []


async def test_first_parts(db):
    await put(db, NOTES, [Note("1", tag="b"), Note("2", tag="a"), Note("3", tag="b"), Note("4")])
    assert [part async for part in first_parts(db, NOTES_BY_TAG)] == ["a", "b"]


async def test_a_conflict_writes_nothing(db):
    kept = [Note("bystander"), Note("fence", version=3), Note("zero")]
    await put(db, NOTES, kept)
    stale = [
        Commit().insert(NOTES, Note("fence")),
        Commit().swap(NOTES, "fence", 2, Note("fence", version=4)),
        Commit().swap(NOTES, "fence", 0, Note("fence", version=1)),
        Commit().swap(NOTES, "fence", 2, None),
        Commit().swap(NOTES, "zero", 1, Note("zero", version=2)),
        Commit().swap(NOTES, "absent", 0, Note("absent", version=1)),
        Commit().swap(NOTES, "absent", 0, None),
        Commit().insert(NOTES, Note("twice")).insert(NOTES, Note("twice")),
        Commit().swap(NOTES, "zero", 0, None).swap(NOTES, "fence", 9, None),
    ]
    for commit in stale:
        commit.put(ODD, AWKWARD).delete(NOTES, "bystander").delete(NOTES, "absent")
        with pytest.raises(Conflict):
            await db.commit(commit)
    assert await everything(db, NOTES) == kept
    assert await everything(db, ODD) == []


async def test_swaps_and_an_omitted_version(db):
    await db.commit(Commit().insert(NOTES, Note("a", tag="x")).insert(NOTES, Note("b")))
    await db.commit(
        Commit()
        .swap(NOTES, "a", 0, Note("a", version=1))
        .swap(NOTES, "b", 0, None)
        .put(ODD, AWKWARD)
    )
    assert await everything(db, NOTES) == [Note("a", version=1)]
    assert await everything(db, NOTES_BY_TAG) == []
    await db.commit(Commit().swap(NOTES, "a", 1, None))
    assert await everything(db, NOTES) == []


async def test_of_racing_swaps_exactly_one_wins(connect):
    dbs = [await connect(SAMPLES) for _ in range(2)]
    await put(dbs[0], NOTES, [Note("fence")])

    async def take(n):
        commit = Commit().swap(NOTES, "fence", 0, Note("fence", f"by {n}", version=1))
        await dbs[n % 2].commit(commit.put(NOTES, Note(f"by {n}")))

    outcomes = await asyncio.gather(*map(take, range(6)), return_exceptions=True)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Conflict"] * 5 + ["NoneType"]
    work, fence = await everything(dbs[1], NOTES)
    assert fence.text == work.id


async def test_racing_puts_all_succeed_and_readers_see_whole_commits(db):
    keys = [f"{n:02}" for n in range(30)]
    writing = asyncio.gather(*(put(db, NOTES, [Note(k, str(n)) for k in keys]) for n in range(5)))
    while not writing.done():
        found = (await db.get(NOTES, keys)).values()
        assert len(found) in (0, 30) and len({note.text for note in found}) <= 1
        await asyncio.sleep(0.001)
    await writing


async def test_a_cancelled_commit_is_whole_or_absent(db):
    for n, delay in enumerate([0, 0.0005, 0.002, 0.01]):
        task = asyncio.create_task(put(db, NOTES, [Note(f"{n}a"), Note(f"{n}b")]))
        await asyncio.sleep(delay)
        task.cancel()
        await asyncio.wait([task])
    await put(db, NOTES, [Note("last")])
    found = {note.id for note in await everything(db, NOTES)}
    assert "last" in found
    assert all((f"{n}a" in found) == (f"{n}b" in found) for n in range(4))


async def test_a_snapshot_stands_still(db):
    note = Note("a", "before", "x")
    await put(db, NOTES, [note])
    async with db.snapshot() as snapshot:
        await db.commit(Commit().put(NOTES, replace(note, tag="y")).put(ODD, AWKWARD))
        assert await everything(snapshot, NOTES_BY_TAG) == [note]
        assert await everything(snapshot, ODD) == []
    assert await find(db, ODD, AWKWARD.id) == AWKWARD


async def test_clear_empties_one_table_and_keeps_it_usable(db):
    await db.commit(Commit().put(NOTES, Note("a", tag="x")).put(ODD, AWKWARD))
    await db.clear(NOTES)
    await put(db, NOTES, [Note("b", tag="x")])
    assert await everything(db, NOTES_BY_TAG) == [Note("b", tag="x")]
    assert await everything(db, ODD) == [AWKWARD]
