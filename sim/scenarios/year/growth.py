"""What a server holds at one time, and whether more than its history has grown."""

import gc
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from sim.scenarios.load.report import Check
from storage.ports import Table
from storage.stores import DATABASE_FILE, LOG_FILE
from storage.tables import history
from storage.tables.alerts import NOTIFICATIONS

HISTORY = {NOTIFICATIONS.name} | {x.name for x in vars(history).values() if isinstance(x, Table)}

_GROWTH_MAX = 1.25
_SLACK_BYTES = 20_000  # a small table varies by more than a quarter
_OBJECTS_GROWTH_MAX = 1.02


class Sample(Struct):
    day: int
    fetches: int
    told: int
    objects: int  # that Python has allocated, which counts every queue and cache
    files_bytes: int  # of the database and the log, without SQLite's write-ahead files
    tables_bytes: dict[str, int]  # of their records

    @property
    def history_bytes(self) -> int:
        return sum(size for name, size in self.tables_bytes.items() if name in HISTORY)

    @property
    def other_bytes(self) -> int:
        return sum(self.tables_bytes.values()) - self.history_bytes


def take_sample(data: Path, day: int, fetches: int, told: int) -> Sample:
    files_bytes, tables = 0, dict[str, int]()
    for name in (DATABASE_FILE, LOG_FILE):
        with closing(sqlite3.connect(data / name)) as file:
            size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            files_bytes += file.execute(size).fetchone()[0]
            tables |= dict(_table_sizes(file))
    gc.collect()
    return Sample(day, fetches, told, sys.getallocatedblocks(), files_bytes, tables)


def _table_sizes(file: sqlite3.Connection) -> Iterator[tuple[str, int]]:
    for (table,) in file.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
        columns = file.execute("SELECT name FROM pragma_table_info(?)", (table,))
        sizes = " + ".join(f'total(length("{column}"))' for (column,) in columns)
        if size := file.execute(f'SELECT {sizes} FROM "{table}"').fetchone()[0]:
            yield table, int(size)


def growth_checks(samples: Sequence[Sample]) -> list[Check]:
    """The end is compared with the first half, in which caches and kept deliveries fill up."""
    early, last = samples[: len(samples) // 2], samples[-1]
    grown = []
    for table, size in last.tables_bytes.items():
        before = max(sample.tables_bytes.get(table, 0) for sample in early)
        if table not in HISTORY and size > before * _GROWTH_MAX + _SLACK_BYTES:
            grown.append(f"{table}: from {before:,} to {size:,} bytes")
    objects = max(sample.objects for sample in early)
    return [
        Check("only history's tables grow", not grown, f"{len(grown)} others grew", (*grown,)),
        Check(
            "memory levels off",
            last.objects <= objects * _OBJECTS_GROWTH_MAX,
            f"from {objects:,} to {last.objects:,} objects in the second half",
        ),
    ]
