"""What the adapters of the Log port share.

A number cannot be a position by itself: a log that is put back from an older copy gives the same
numbers to new entries. So each entry also has a mark that is never given twice, and a position
counts only while the entry it names is there. If it is not, then it was trimmed with everything
before it, or it belongs to another log or to entries that a restore undid. Either way, all
that is there now must be read, and none of it may be trimmed.
"""

import logging
import secrets
from collections.abc import Iterable

from storage.ports import Entry, Position

_logger = logging.getLogger(__name__)


def new_mark() -> str:
    return secrets.token_hex(8)


def place(position: Position | None) -> tuple[int, str]:
    """The number and the mark of the entry that a position names. No entry has number 0."""
    number, _, mark = (position.offset if position else "0").partition(".")
    return int(number), mark


def to_entries(
    identity: str, rows: Iterable[tuple[int, str, bytes]], after: Position | None
) -> list[Entry]:
    entries = [Entry(Position(identity, f"{number}.{mark}"), body) for number, mark, body in rows]
    if after and entries:
        first = entries[0].position
        if first.log != after.log or place(first)[0] <= place(after)[0]:
            _logger.warning("The log was wiped or restored, and is being read from its start")
    return entries


class LocalCounters:
    """Rate counters in the memory of one process."""

    def __init__(self) -> None:
        self._windows: dict[int, tuple[int, dict[str, int]]] = {}

    async def count(self, counter: str, amount: int, *, now: int, window: int) -> int:
        number, totals = self._windows.get(window, (-1, {}))
        if number != now // window:
            self._windows[window] = _, totals = now // window, {}
        totals[counter] = totals.get(counter, 0) + amount
        return totals[counter]
