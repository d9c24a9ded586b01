import asyncio

from hypothesis import given
from hypothesis import strategies as st

from lowtide.signing import sign, verify
from storage.adapters.sqlite import SqliteDatabase
from storage.tables import TABLES
from storage.tables.server import server_secret


@given(st.text(), st.integers(0, 2**50))
def test_a_token_holds_for_its_purpose_and_secret_until_it_expires(subject, expiry):
    token = sign(b"one", "confirm", subject, expiry)
    assert verify(b"one", "confirm", token, expiry - 1) == subject
    assert verify(b"one", "confirm", token, expiry) is None
    assert verify(b"one", "sign-in", token, expiry - 1) is None
    assert verify(b"two", "confirm", token, expiry - 1) is None


@given(st.integers(0, 70), st.text(max_size=3))
def test_a_changed_token_is_refused(place, text):
    token = sign(b"one", "confirm", "ada", 5000)
    changed = token[:place] + text + token[place + 1 :]
    assert (verify(b"one", "confirm", changed, 0) is None) == (changed != token)


async def test_racing_callers_get_one_secret(tmp_path):
    db = await SqliteDatabase.open(tmp_path / "db", TABLES)
    made = await asyncio.gather(*(server_secret(db, "links") for _ in range(5)))
    assert len(set(made)) == 1
    assert await server_secret(db, "push") != made[0]
    await db.close()
