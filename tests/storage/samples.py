"""Tables that know nothing about prices."""

from msgspec import Struct

from storage.ports import Commit, Span, Table
from storage.queries import pages


class Note(Struct, frozen=True, omit_defaults=True):
    id: str
    text: str = ""
    tag: str | None = None
    version: int = 0


class Point(Struct, frozen=True, array_like=True):
    x: int
    y: int


class Odd(Struct, frozen=True):
    id: str
    numbers: tuple[int, ...]
    by_name: dict[str, str | None]
    by_number: dict[int, Point]
    blob: bytes


NOTES = Table("notes", Note, lambda n: n.id)
NOTES_BY_TAG = NOTES.index("tag", lambda n: n.tag and f"{n.tag}|{n.id}")
ODD = Table("odd", Odd, lambda o: o.id)
SAMPLES = [NOTES, ODD]

AWKWARD = Odd(
    "é😀 '\"%$.",
    (-(2**63), -1, 0, 2**31, 2**53 + 1, 2**63 - 1),
    {"a.b": "$set", "$gt": "line\nbreak\u2028\x00", "": None},
    {-5: Point(2**40, 2)},
    bytes(range(256)),
)


async def put(db, table, records):
    commit = Commit()
    for record in records:
        commit.put(table, record)
    await db.commit(commit)


async def everything(db, order):
    return [record async for page in pages(db, order, Span()) for record in page]
