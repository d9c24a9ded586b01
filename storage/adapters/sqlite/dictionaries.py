"""Compresses a table's cold records one by one, since SQLite does not compress its pages.

One record is too short to compress alone, so a dictionary is trained on the table's own records:
their field names, and the hosts and link prefixes that they share. A compressed record names its
dictionary, and none is ever deleted. A small table has none, and stays plain JSON.
"""

import asyncio
from collections import Counter
from functools import lru_cache
from typing import Any

from storage.adapters.records import encode
from storage.adapters.sqlite.file import SqliteFile, query
from storage.compression import zstd
from storage.ports import Table

CREATE = (
    "CREATE TABLE IF NOT EXISTS zstd_dictionaries"
    " (number INTEGER PRIMARY KEY, id INTEGER, for_table TEXT, content BLOB)"
)
SAMPLES_MAX = 1000

_SAMPLES_MIN = 200
_WRITES_BETWEEN_MAX = 200_000
_DICTIONARY_BYTES = 16 << 10
_WORTH_REPLACING = 0.9  # so that dictionaries stop being added once the records stop changing kind
_KEY_MARK = b"\0"  # stands for the key, which the row holds already; JSON has no such byte
_FRAME_START = b"\x28\xb5\x2f\xfd"


class Dictionaries:
    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        self._with_id = lru_cache(64)(self._load)
        self._compressors: dict[Table[Any], zstd.ZstdCompressor | None] = {}
        self._written: Counter[Table[Any]] = Counter()
        self._due_at: dict[Table[Any], int] = {}

    def plain(self, key: str, stored: bytes) -> bytes:
        if not stored.startswith(_FRAME_START):
            return stored
        dictionary = self._with_id(zstd.get_frame_info(stored).dictionary_id)
        return zstd.decompress(stored, dictionary).replace(_KEY_MARK, key.encode())

    def compressed(self, table: Table[Any], key: str, body: bytes) -> bytes | str:
        self._written[table] += 1
        if table not in self._compressors:
            self._compressors[table] = self._newest(table)
        compressor = self._compressors[table]
        return _compress(compressor, _without(key, body)) if compressor else body.decode()

    def take_due(self) -> list[Table[Any]]:
        """The tables to train on now. The pause grows with this process's writes to each."""
        written = self._written
        due = [table for table, n in written.items() if n >= self._due_at.get(table, _SAMPLES_MIN)]
        for table in due:
            self._due_at[table] = written[table] + min(written[table] // 2, _WRITES_BETWEEN_MAX)
        return due

    async def train(self, table: Table[Any], records: list[Any]) -> None:
        samples = [_without(table.key(r), encode(r)) for r in filter(table.is_cold, records)]
        if len(samples) < _SAMPLES_MIN:
            return
        if better := await asyncio.to_thread(_better_than, self._newest(table), samples):
            async with self._file.transaction() as connection:
                row = (better.dict_id, table.name, better.dict_content)
                connection.execute("INSERT INTO zstd_dictionaries VALUES (NULL, ?, ?, ?)", row)
        self._compressors[table] = self._newest(table)

    def _newest(self, table: Table[Any]) -> zstd.ZstdCompressor | None:
        sql = "SELECT id FROM zstd_dictionaries WHERE for_table = ? ORDER BY number DESC LIMIT 1"
        rows = query(self._file.reader, sql, (table.name,))
        return _compressor(self._with_id(rows[0][0])) if rows else None

    def _load(self, id: int) -> zstd.ZstdDict:
        sql = "SELECT content FROM zstd_dictionaries WHERE id = ?"
        return zstd.ZstdDict(query(self._file.reader, sql, (id,))[0][0])


def _better_than(current: zstd.ZstdCompressor | None, samples: list[bytes]) -> zstd.ZstdDict | None:
    """Judged on samples that it was not trained on."""
    held_out = len(samples) // 5
    try:
        trained = zstd.train_dict(samples[held_out:], _DICTIONARY_BYTES)
    except zstd.ZstdError:  # they have too little in common
        return None

    def size(compressor: zstd.ZstdCompressor | None) -> int:
        return sum(len(_compress(compressor, s) if compressor else s) for s in samples[:held_out])

    return trained if size(_compressor(trained)) < _WORTH_REPLACING * size(current) else None


def _without(key: str, body: bytes) -> bytes:
    return body.replace(key.encode(), _KEY_MARK)


def _compressor(dictionary: zstd.ZstdDict) -> zstd.ZstdCompressor:
    return zstd.ZstdCompressor(zstd_dict=dictionary.as_digested_dict)


def _compress(compressor: zstd.ZstdCompressor, body: bytes) -> bytes:
    return compressor.compress(body, zstd.ZstdCompressor.FLUSH_FRAME)
