"""A backup file is gzipped JSON lines: a header, a line for each record, and an end marker.

{"lowtide_backup":1,"taken_at":1798786800000}
["owners",{"name":"shard-0","epoch":3,"version":812}]
[null,{"owners":1}]
"""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from lowtide.errors import UserError
from storage.adapters.records import decoder, encode
from storage.formats import Format
from storage.ports import Table

_LINE_BYTES_MAX = 64 << 20
_HEADER_BYTES_MAX = 4096
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, ValueError, RecursionError)

_decode_line = msgspec.json.Decoder(tuple[str | None, msgspec.Raw]).decode


class Header(msgspec.Struct, frozen=True):
    format: int = msgspec.field(name="lowtide_backup")
    taken_at: int


class Summary(msgspec.Struct):
    taken_at: int
    records: dict[str, int]  # by table


class BackupWriter:
    def __init__(self, stream: gzip.GzipFile, header: Header) -> None:
        self._stream = stream
        self.summary = Summary(header.taken_at, {})
        stream.write(encode(header) + b"\n")

    def add(self, table: Table[Any], records: Sequence[msgspec.Struct]) -> None:
        self._stream.write(b"".join(encode((table.name, record)) + b"\n" for record in records))
        self.summary.records[table.name] = self.summary.records.get(table.name, 0) + len(records)


@contextmanager
def writing(path: Path, header: Header) -> Iterator[BackupWriter]:
    """The file appears whole or not at all, and only its owner can read it."""
    path = path.resolve()
    if path.exists() and not _may_be_replaced(path):
        raise UserError(f"{path} exists and is not a Lowtide backup: choose another name")
    descriptor, name = tempfile.mkstemp(".partial", f".{path.name}.", path.parent)
    with ExitStack() as cleanup:
        cleanup.callback(Path(name).unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb") as file:
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as stream:
                writer = BackupWriter(stream, header)
                yield writer
                stream.write(encode((None, writer.summary.records)) + b"\n")
            file.flush()
            os.fsync(file)
        Path(name).replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        cleanup.callback(os.close, folder)
        os.fsync(folder)  # or the new name could be lost with the power


def _may_be_replaced(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with gzip.open(path) as stream:
            return path.stat().st_size == 0 or bool(_read_header(stream))
    except _DAMAGE:
        return False


def _read_header(stream: gzip.GzipFile) -> Header:
    return msgspec.json.decode(stream.readline(_HEADER_BYTES_MAX), type=Header)


class BackupReader:
    def __init__(self, file: BinaryIO, tables: Sequence[Table[Any]], format: Format) -> None:
        self._file = file
        self._tables = {table.name: table for table in tables}
        file.seek(0)
        self._stream = gzip.GzipFile(fileobj=file, mode="rb")
        try:
            header = _read_header(self._stream)
        except _DAMAGE:
            raise UserError(
                f"{file.name} is not a Lowtide backup, which is a gzip file that `lowtide backup`"
                " wrote (if it was unpacked, gzip it again)"
            ) from None
        format.check(file.name, header.format, header.format)
        self.summary = Summary(header.taken_at, {})

    def __iter__(self) -> Iterator[tuple[Table[Any], msgspec.Struct, int]]:
        """Each record with its table and size. The file is whole only if this comes to its end."""
        counts = self.summary.records
        try:
            while line := self._stream.readline(_LINE_BYTES_MAX):
                name, body = _decode_line(line)
                if name is None:
                    # Reading on also makes gzip compare its checksum.
                    if msgspec.json.decode(body) != counts or self._stream.read(1):
                        raise ValueError("its end marker does not match its records")
                    return
                if (table := self._tables.get(name)) is None:
                    raise UserError(
                        f"{self._file.name} holds the table {name!r}, which this Lowtide does not"
                        " know: upgrade Lowtide"
                    )
                counts[name] = counts.get(name, 0) + 1
                yield table, decoder(table)(body), len(line)
            raise ValueError("it has no end marker")
        except _DAMAGE as error:
            raise UserError(f"{self._file.name} is cut short or damaged: {error}") from None
