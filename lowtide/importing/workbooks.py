"""Reads the cells of an XLSX file, with the links behind them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import partial
from itertools import chain, compress, count, pairwise, repeat
from operator import is_not
from typing import IO, Any

import openpyxl
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.packaging.relationship import get_dependents
from openpyxl.utils import range_boundaries
from openpyxl.xml.constants import REL_NS
from openpyxl.xml.functions import iterparse

from lowtide.importing.cells import Lines, Linked, Number, SheetError

UNZIPPED_BYTES_MAX = 2 << 30
COLUMNS_MAX = 1000

_ZIP_RATIO_MAX = 100  # a real workbook shrinks about tenfold
_HELD_PART_BYTES_MAX = 256 << 20  # all parts but the worksheets are read into memory
_FORMULA = re.compile(r'HYPERLINK\(\s*"(https?://[^"]+)"\s*[,;)]', re.IGNORECASE)

Links = dict[int, dict[int, str]]  # by row and column, from 1


def worksheets(file: IO[bytes]) -> Iterator[Lines]:
    try:
        archive = zipfile.ZipFile(file)
        _check_unzipped_size(archive.infolist())
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    except SheetError:
        raise
    except Exception as error:
        raise SheetError(f"this is not an XLSX workbook: {error}") from None
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield _lines(archive, sheet)


def _lines(archive: zipfile.ZipFile, sheet: Any) -> Lines:
    sheet.reset_dimensions()  # some programs get them wrong
    try:
        links = _links(archive, sheet._worksheet_path)
        for number, row in enumerate(sheet.iter_rows(), 1):
            if len(row) > COLUMNS_MAX:
                row = _without_empty_end(row, number)
            texts = [_cell_text(cell) for cell in row]
            for column, link in links.get(number, {}).items():
                if column <= len(texts):
                    texts[column - 1] = cell = Linked(texts[column - 1].strip() or link)
                    cell.link = link
            yield number, texts
    except SheetError:
        raise
    except Exception as error:  # a damaged part can fail in many ways
        raise SheetError(f"the workbook is damaged: {error}") from None


def _without_empty_end(row: tuple[Any, ...], number: int) -> list[Any]:
    """Formatting a whole row can leave an empty cell in the last of 16,384 columns."""
    held = list(compress(count(), map(is_not, row, repeat(EMPTY_CELL))))
    used = max((at + 1 for at in held if row[at].value is not None), default=0)
    if used > COLUMNS_MAX:
        raise SheetError(f"row {number} has a value beyond column {COLUMNS_MAX:,}; delete it")
    return list(row[:used])


def _links(archive: zipfile.ZipFile, path: str) -> Links:
    """openpyxl gives neither links nor formulas beside values when it reads in flat memory."""
    with archive.open(path) as part:
        pieces = pairwise(chain(iter(partial(part.read, 1 << 20), b""), [b""]))
        if not any(b"hyperlink" in (piece + after[:9]).lower() for piece, after in pieces):
            return {}
    targets = {}
    folder, _, name = path.rpartition("/")
    if (relations := f"{folder}/_rels/{name}.rels") in archive.namelist():
        targets = {each.id: each.Target for each in get_dependents(archive, relations)}
    links: Links = {}
    with archive.open(path) as part:
        for _, element in iterparse(part):
            name, place, link = element.tag.rpartition("}")[2], None, None
            if name == "c" and (formula := _FORMULA.match(element.findtext("{*}f") or "")):
                place, link = element.get("r"), formula[1]
            elif name == "hyperlink":
                place, link = element.get("ref"), targets.get(element.get(f"{{{REL_NS}}}id"))
            elif name == "row":
                element.clear()
            if place and link and link.startswith("http"):
                column, row, _, _ = range_boundaries(place)
                links.setdefault(row or 0, {})[column or 1] = link
    return links


def _check_unzipped_size(parts: list[zipfile.ZipInfo]) -> None:
    total = sum(part.file_size for part in parts)
    held = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    allowed = max(_ZIP_RATIO_MAX * sum(part.compress_size for part in parts), 16 << 20)
    if total > min(allowed, UNZIPPED_BYTES_MAX) or held > _HELD_PART_BYTES_MAX:
        raise SheetError(f"the workbook unpacks to {total >> 20} MB, too much; save it as CSV")


def _cell_text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and cell.number_format.endswith("%"):
        return f"{Decimal(f'{value * 100:.15g}'):f}%"  # typed as 15%, and held as 0.15
    if isinstance(value, float):
        # A spreadsheet shows 15 digits; the rest is the noise of binary fractions.
        return Number(f"{Decimal(f'{value:.15g}'):f}")
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    return Number(value) if type(value) is int else "" if value is None else str(value)
