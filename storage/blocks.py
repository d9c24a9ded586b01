"""Consecutive closed segments of one subject, packed into one record.

The newest few are in the subject's *open* block, which each change rewrites. A full one is sealed
and compressed, and enough small sealed blocks are merged into a large one.

There is no size in between. A small block fits inside a page of SQLite, and any larger record takes
a page of its own, which only a large block fills.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, product
from typing import Any

import msgspec
from msgspec import Struct

from lowtide.history import Rollup, Segment, by_day
from lowtide.money import VALUE_MAX
from storage.compression import zstd

SMALL = 48
LARGE = 7 * SMALL

# A segment's source, availability and `after_gap` are stored as their place in this list, so a new
# source goes last.
_KINDS: list[tuple[Any, Any, bool]] = list(
    product(
        ("fetch", "crowd", "feed", "visit", "import", "sibling", "list"),
        (None, "in_stock", "out_of_stock"),
        (False, True),
    )
)
_CODES = {kind: code for code, kind in enumerate(_KINDS)}

# MessagePack of columns: each time's distance from the one before, values and kinds. Roll-ups have
# lows and highs too.
_Values = list[int | None]
_encode = msgspec.msgpack.Encoder().encode
_decode_segments = msgspec.msgpack.Decoder(tuple[list[int], _Values, list[int]]).decode
_decode_days = msgspec.msgpack.Decoder(
    tuple[list[int], _Values, list[int], _Values, _Values]
).decode


class Block(Struct, frozen=True, omit_defaults=True):
    subject: str
    first_seen: int
    latest: int  # when its last segment began
    count: int
    rows: bytes
    rollups: bytes = b""  # of each day, if they are few enough to be worth their room
    open: bool = False
    loose: bool = False  # one segment from an earlier format, which its shard has yet to pack

    def segments(self, since: int = 0, until: int = VALUE_MAX) -> list[Segment]:
        """Those that begin in this period."""
        plain = self.rows if self.open or self.loose else zstd.decompress(self.rows)
        steps, values, codes = _decode_segments(plain)
        times, subject = list(accumulate(steps)), self.subject
        firsts, lasts = times[::2], times[1::2]
        part = slice(bisect_left(firsts, since), bisect_left(firsts, until))
        kinds = map(_KINDS.__getitem__, codes[part])
        return [
            Segment(subject, first, last, value, availability, source, gap)
            for first, last, value, (source, availability, gap) in zip(
                firsts[part], lasts[part], values[part], kinds, strict=True
            )
        ]

    def days(self) -> list[Rollup]:
        """Its first and last day may go on in the blocks beside it."""
        if not self.rollups:
            return by_day(self.segments())
        steps, values, codes, lows, highs = _decode_days(self.rollups)
        times, subject = list(accumulate(steps)), self.subject
        kinds = map(_KINDS.__getitem__, codes)
        return [
            Rollup(subject, first, last, value, availability, source, gap, low, high)
            for first, last, value, (source, availability, gap), low, high in zip(
                times[::2], times[1::2], values, kinds, lows, highs, strict=True
            )
        ]


def seal(segments: Sequence[Segment]) -> Block:
    rollups, days = b"", by_day(segments)
    if 2 * len(days) <= len(segments):
        rollups = _encode((*_columns(days), [d.low for d in days], [d.high for d in days]))
    first, rows = segments[0], zstd.compress(_encode(_columns(segments)))
    return Block(
        first.subject, first.first_seen, segments[-1].first_seen, len(segments), rows, rollups
    )


def pack(segments: Sequence[Segment]) -> list[Block]:
    """Any number of segments, as sealed blocks."""
    blocks, start = [], 0
    while (left := len(segments) - start) > 0:
        size = LARGE if is_large(left) else SMALL
        blocks.append(seal(segments[start : start + size]))
        start += size
    return blocks


def is_large(count: int) -> bool:
    return 3 * count >= 2 * LARGE


def extended(open: Block | None, segment: Segment) -> Block:
    """An open block with one more segment, made without unpacking the others."""
    steps, values, codes = _decode_segments(open.rows) if open else ([], [], [])
    steps += segment.first_seen - sum(steps), segment.last_seen - segment.first_seen
    values.append(segment.value)
    codes.append(_code(segment))
    rows = _encode((steps, values, codes))
    return Block(segment.subject, steps[0], segment.first_seen, len(codes), rows, open=True)


def from_one_segment(fields: dict[str, Any]) -> Block:
    """Before format 3, each segment was a record."""
    segment = msgspec.convert(fields, Segment)
    at = segment.first_seen
    return Block(segment.subject, at, at, 1, _encode(_columns([segment])), loose=True)


def _columns(rows: Sequence[Segment]) -> tuple[list[int], _Values, list[int]]:
    steps: list[int] = []
    before = 0
    for row in rows:
        steps += row.first_seen - before, row.last_seen - row.first_seen
        before = row.last_seen
    return steps, [row.value for row in rows], [_code(row) for row in rows]


def _code(row: Segment) -> int:
    return _CODES[row.source, row.availability, row.after_gap]
