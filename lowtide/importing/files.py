"""Tells what kind of file an import is, and reads it."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from lowtide.importing.changedetection import is_backup, read_backup
from lowtide.importing.entries import Entry, Hints, Ignored, Past, Rejected, Wish
from lowtide.importing.keepa import is_keepa, read_keepa
from lowtide.importing.tables import read_table

_BATCH = 250
_LINK_MAX = 8192


def read_batches(file: IO[bytes], hints: Hints) -> Iterator[list[Entry | Ignored]]:
    entries: Iterator[Entry | Ignored]
    if is_backup(file):
        entries = read_backup(file)
    else:
        entries = read_keepa(file) if is_keepa(file) else read_table(file, hints)
    while batch := list(islice(map(_within_limits, entries), _BATCH)):
        yield batch


def _within_limits(entry: Entry | Ignored) -> Entry | Ignored:
    if isinstance(entry, Wish | Past) and len(entry.link) > _LINK_MAX:
        return Rejected(entry.where, f"its link has over {_LINK_MAX:,} characters")
    return entry
