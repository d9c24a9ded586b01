"""Builds one gzip stream from large parts deflated once and small parts that are always new.

Compressing a whole page for each request would cost more than everything Lowtide does with it.
"""

import struct
import sys
import zlib
from collections.abc import Sequence

import brotli
from isal import isal_zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_BLOCK = b"\x03\0"


class Fixed:
    """Text that is the same on every page."""

    def __init__(self, text: str | bytes) -> None:
        self.plain = text.encode() if isinstance(text, str) else text
        self.crc = zlib.crc32(self.plain)
        # A flush ends the blocks on a whole byte without ending the stream.
        deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        self.deflated = deflater.compress(self.plain) + deflater.flush(zlib.Z_FULL_FLUSH)


Part = Fixed | str
"""A `str` is sent as one uncompressed block, so it must be under 64 KB."""


def plain(parts: Sequence[Part]) -> bytes:
    return b"".join(part.plain if isinstance(part, Fixed) else part.encode() for part in parts)


def gzipped(parts: Sequence[Part], *, ended: bool = True) -> bytes:
    blocks = [_GZIP_HEADER]
    crc = size = 0
    for part in parts:
        if isinstance(part, Fixed):
            data = part.plain
            blocks.append(part.deflated)
            crc = isal_zlib.crc32_combine(crc, part.crc, len(data))
        else:
            data = part.encode()
            blocks += struct.pack("<BHH", 0, len(data), len(data) ^ 0xFFFF), data
            crc = isal_zlib.crc32(data, crc)
        size += len(data)
    if ended:
        blocks += _LAST_BLOCK, struct.pack("<II", crc, size)
    return b"".join(blocks)


def cut_short(parts: Sequence[Part], encoding: str) -> bytes:
    """A stream that gives all of these parts, and breaks off where more should follow."""
    if encoding == "br":
        stream = brotli.Compressor(quality=0)
        return bytes(stream.process(plain(parts)) + stream.flush())
    if encoding == "zstd":
        return zstd.ZstdCompressor(-5).compress(plain(parts), zstd.ZstdCompressor.FLUSH_BLOCK)
    return gzipped(parts, ended=False)
