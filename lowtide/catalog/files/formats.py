"""Turns pages of rows into the bytes of a CSV, JSON Lines or Parquet file."""

import csv
import io
from collections.abc import Callable
from importlib import import_module
from typing import Any

import msgspec

from lowtide.catalog.files.rows import Columns, Row
from lowtide.importing.sheets import safe_cell

_ROWS_A_GROUP = 50_000


class Csv:
    content_type = "text/csv; charset=utf-8"

    def __init__(self, columns: Columns) -> None:
        self._types = list(columns.values())
        self._start = "\ufeff"  # without it, Excel reads the file in a legacy encoding
        self._header = [list(map(safe_cell, columns))]

    def write(self, rows: list[Row]) -> bytes:
        columns: list[Any] = list(zip(*rows, strict=True))
        for at, type in enumerate(self._types if rows else ()):
            if type == "text":
                safe = {text: safe_cell(text) for text in set(columns[at]) if text}
                columns[at] = map(safe.get, columns[at])
            elif type == "time":
                columns[at] = msgspec.to_builtins(columns[at])
        text = io.StringIO()
        text.write(self._start)
        csv.writer(text).writerows((*self._header, *zip(*columns, strict=True)))
        self._start, self._header = "", []
        return text.getvalue().encode(errors="replace")

    def close(self) -> bytes:
        return self.write([])


class JsonLines:
    content_type = "application/x-ndjson"

    def __init__(self, columns: Columns) -> None:
        self._names, self._encode = list(columns), msgspec.json.Encoder().encode_lines

    def write(self, rows: list[Row]) -> bytes:
        return self._encode([dict(zip(self._names, row, strict=True)) for row in rows])

    def close(self) -> bytes:
        return b""


class Parquet:
    content_type = "application/vnd.apache.parquet"

    def __init__(self, columns: Columns) -> None:
        pyarrow, parquet = import_module("pyarrow"), import_module("pyarrow.parquet")

        types = {
            "text": pyarrow.string(),
            "integer": pyarrow.int64(),
            "number": pyarrow.float64(),
            "time": pyarrow.timestamp("ms", "UTC"),
            "date": pyarrow.date32(),
        }
        self._arrow, self._sink = pyarrow, io.BytesIO()
        self._schema = pyarrow.schema([(name, types[type]) for name, type in columns.items()])
        self._file = parquet.ParquetWriter(self._sink, self._schema, compression="zstd")
        self._held: list[Any] = []

    def write(self, rows: list[Row]) -> bytes:
        if rows:
            columns = list(zip(*rows, strict=True))
            self._held.append(self._arrow.record_batch(columns, schema=self._schema))
        if sum(map(len, self._held)) >= _ROWS_A_GROUP:
            self._write_group()
        return self._take()

    def close(self) -> bytes:
        self._write_group()
        self._file.close()
        return self._take()

    def _write_group(self) -> None:
        if self._held:
            self._file.write_table(self._arrow.Table.from_batches(self._held))
        self._held = []

    def _take(self) -> bytes:
        # Arrow counts the file's position itself, so the buffer can be emptied under it.
        written = self._sink.getvalue()
        self._sink.seek(0)
        self._sink.truncate()
        return written


Writer = Csv | JsonLines | Parquet
WRITERS: dict[str, Callable[[Columns], Writer]] = {
    "csv": Csv,
    "jsonl": JsonLines,
    "parquet": Parquet,
}
