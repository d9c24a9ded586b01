"""Undoes a body's Content-Encoding, within a limit.

Unzipping is the largest cost of a page that has not changed. libdeflate does it in half the time
of any streaming library, but only for a whole body, so aiohttp is not left to do it on the way.
"""

import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import brotli
import deflate
from isal import isal_zlib

from actors.core.web import CutShort, WebError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OFFERED = "gzip, br, zstd"

_TRAILER = struct.Struct("<II")  # of gzip: the checksum and the size of what was packed
_STEP = 64 * 1024
_LAYERS_MAX = 2
_MEMBERS_MAX = 1024
# isal's stubs declare its error as an instance.
_DAMAGED: tuple[Any, ...] = (isal_zlib.error, brotli.error, zstd.ZstdError)
# Some servers put the character set in this header.
_NO_ENCODING = ("", "identity", "none", "utf-8", "utf8", "iso-8859-1")


class _Stream(Protocol):
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...


def unpack(packed: bytes, encoding: str, bytes_max: int) -> bytes:
    """It stops soon after `bytes_max`. Raises CutShort if the stream lacks its end."""
    names = [name for each in encoding.split(",") if (name := each.strip()) not in _NO_ENCODING]
    if len(names) > _LAYERS_MAX or not set(names) <= _UNPACKERS.keys():
        raise WebError(f"the answer is in an encoding that is not understood: {encoding[:40]!r}")
    body = packed
    for name in reversed(names):
        if not body:
            break
        try:
            body, ended = _UNPACKERS[name](body, bytes_max)
        except _DAMAGED:
            raise WebError(f"the answer could not be read: it is not valid {name}") from None
        if len(body) > bytes_max:
            break
        # A stream that was itself stopped at the limit is too long, not cut short.
        if len(packed) <= bytes_max:
            require_end(ended)
    return body


def require_end(ended: bool) -> None:
    if not ended:
        raise CutShort


def _gzip(packed: bytes, bytes_max: int) -> tuple[bytes, bool]:
    if body := _in_one_go(packed, bytes_max):
        return body, True
    return _in_steps(packed, bytes_max, lambda: isal_zlib.decompressobj(31), b"\x1f")


def _deflate(packed: bytes, bytes_max: int) -> tuple[bytes, bool]:
    # Some servers' "deflate" lacks the zlib header, whose first byte ends in 8.
    window = 15 if packed[0] & 0xF == 8 else -15
    return _in_steps(packed, bytes_max, lambda: isal_zlib.decompressobj(window), None)


def _zstd(packed: bytes, bytes_max: int) -> tuple[bytes, bool]:
    return _in_steps(packed, bytes_max, zstd.ZstdDecompressor, b"")


def _brotli(packed: bytes, bytes_max: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    body = stream.process(packed, output_buffer_limit=bytes_max + 1)
    return body, stream.is_finished()


def _in_one_go(packed: bytes, bytes_max: int) -> bytes | None:
    """None for anything but one whole gzip member within the limit."""
    with suppress(struct.error, ValueError, deflate.DeflateError):
        checksum, size = _TRAILER.unpack(packed[-_TRAILER.size :])
        if 0 < size <= bytes_max:
            body = deflate.gzip_decompress(packed, size)
            # It stops silently after a first member, and the trailer is then another's.
            if (deflate.crc32(body), len(body)) == (checksum, size):
                return bytes(body)
    return None


def _in_steps(
    packed: bytes, bytes_max: int, new_stream: Callable[[], _Stream], further: bytes | None
) -> tuple[bytes, bool]:
    """`further` is how another member starts. Anything else after the end is padding."""
    body, stream, at, members = bytearray(), new_stream(), 0, 1
    while at < len(packed) and len(body) <= bytes_max:
        if stream.eof:
            if further is None or not packed.startswith(further, at):
                break
            stream, members = new_stream(), members + 1
            if members > _MEMBERS_MAX:
                raise WebError(f"the answer is packed in over {_MEMBERS_MAX:,} parts")
        step = packed[at : at + _STEP]
        body += stream.decompress(step, bytes_max + 1 - len(body))
        at += len(step) - len(stream.unused_data)
    return bytes(body), stream.eof


_UNPACKERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "br": _brotli, "zstd": _zstd}
