"""Checksums a clipping's markup in slices, so that only those whose bytes change are outlined.

A slice runs from one telling line to a later one, and is found again by counting such lines. So
elements may come and go in it. The last slice is the margin, and is measured in tags.
"""

from collections.abc import Iterator
from itertools import islice
from zlib import crc32

from lowtide.reading.model import Fingerprint, Slice
from lowtide.reading.shortcut.clipping import Clipping
from lowtide.reading.shortcut.outline import Line, outline
from lowtide.reading.shortcut.windows import tags_after

_SLICES = 14
_BYTES_MIN = 1_000
_TAGS_APPENDED = 50  # looked for after a clipping that ends with its page


def slices_of(clipping: Clipping, *, every_line: bool) -> tuple[tuple[Slice, ...], bytes]:
    """Also gives the whole outline."""
    markup, encoding = clipping.shown, clipping.encoding
    size = max(len(markup) // _SLICES, _BYTES_MIN)
    *lines, _ = outline(markup, 0, encoding, every_line=every_line)
    slices: list[Slice] = []
    at, taken = 0, []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        taken.append(line)
        # A long way to the next telling line is left to a slice of its own.
        if (end := line[0]) > at and (
            end >= at + size or following is None or following[0] > at + 2 * size
        ):
            slices.append(_slice(markup[at:end], len(taken), taken))
            at, taken = end, [(end, b"")]
    tags = markup.count(b"<", at) + (0 if clipping.beyond else _TAGS_APPENDED)
    margin = tags_after(markup + clipping.beyond, at, tags)
    last = list(outline(margin, 0, encoding, every_line=every_line))
    return (*slices, _slice(margin, tags, last)), b"".join(text for _, text in lines + last)


def followed(clipping: Clipping, known: Fingerprint) -> Iterator[Slice | None]:
    """What each known slice has become. Ends with None if the clipping falls short of one."""
    markup, at = clipping.shown + clipping.beyond, 0
    for each in known.slices[:-1]:
        if crc32(markup[at : at + each.length]) != each.checksum:
            found = outline(markup, at, known.encoding, every_line=known.every_line)
            lines = list(islice(found, each.extent))
            if lines[-1][0] == len(markup):
                yield None
                return
            each = _slice(markup[at : lines[-1][0]], each.extent, lines)
        yield each
        at += each.length
    last = known.slices[-1]
    margin = tags_after(markup, at, last.extent)
    if clipping.beyond and margin.count(b"<") < last.extent:
        yield None
    elif crc32(margin) == last.checksum:
        yield last
    else:
        lines = list(outline(margin, 0, known.encoding, every_line=known.every_line))
        yield _slice(margin, last.extent, lines)


def _slice(markup: bytes, extent: int, lines: list[Line]) -> Slice:
    return Slice(len(markup), crc32(markup), extent, crc32(b"".join(text for _, text in lines)))
