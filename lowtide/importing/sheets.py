"""Reads the rows of a CSV, TSV or XLSX file as people really save them, in flat memory."""

import csv
import io
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Literal, NamedTuple

from w3lib.encoding import read_bom

from lowtide.importing.cells import Lines, Number, SheetError, link_in
from lowtide.reading.amounts import amounts_in, tidy, to_number
from lowtide.reading.currencies import CODES, Market, digits_of

FILE_BYTES_MAX = 1 << 30

_LINE_MAX = 1 << 20
_HEADER_MAX = 100_000
_TITLE_LINES_MAX = 20
_DELIMITERS = ",;\t|"
NO_VALUE = frozenset(("-", "n/a", "na", "#n/a", "null", "none", "nan"))
_FORMULA_STARTS = frozenset("=+-@＝＋－＠")
_PLAIN_AMOUNT = re.compile(r"[0-9]{1,13}(?:\.[0-9]{1,2})?")
_UNIT = re.compile(
    rf"(?i)(.+?)[ _(\[,]+(?:in )?({'|'.join(sorted(CODES))}|[a-z]{{0,2}}[$€£¥₹])[)\]]?"
)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})")
_NAMED_DATES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_CLOCK = re.compile(
    r"(?i)[ T,]+(\d{1,2})(:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|[-+][\d:]+)?$"
)


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by the caller's column names; trimmed, and left out if empty
    values: list[str]  # every cell, for columns that the caller could not name beforehand
    problem: str | None


class Sheet:
    """`columns` gives the headings that each column may have, best first. The header is the first
    row that has, for each group in `needs`, one of that group's columns. With `units`, a heading
    such as "Price (EUR)" gives each row its `currency` cell.
    """

    def __init__(
        self,
        file: IO[bytes] | Generator[str, None, None],
        columns: Mapping[str, Sequence[str]],
        needs: Sequence[Sequence[str]],
        *,
        encoding: str = "utf-8",
        units: bool = False,
    ) -> None:
        self._known, self._needs, self._units = columns, needs, units
        self._currency: str | None = None
        self.first: list[str] = []  # the header's cells as they were
        self.header: list[str] = []
        self.columns: dict[str, int] = {}
        if isinstance(file, Generator):  # of lines that are decoded already
            self._lines = self._delimited(file)
            return
        if file.seek(0, io.SEEK_END) > FILE_BYTES_MAX:
            raise SheetError(f"the file is over {FILE_BYTES_MAX >> 20} MB")
        file.seek(0)
        start = file.read(4)
        if start == b"\xd0\xcf\x11\xe0":
            raise SheetError("this is an old or encrypted Excel file; save it as XLSX or CSV")
        marked, mark = read_bom(start)
        file.seek(len(mark or b""))
        if start == b"PK\x03\x04":
            self._lines = self._workbook(file)
            return
        try:
            self._lines = self._delimited(_text_lines(file, marked or encoding))
        except LookupError:
            raise SheetError(f"{encoding!r} is not a text encoding") from None

    def __iter__(self) -> Iterator[Row]:
        columns, width = tuple(self.columns.items()), len(self.header)
        for line, raw in self._lines:
            values = [cell.strip() if type(cell) is str else cell for cell in raw]
            if not any(values) or values == self.header:
                continue
            values += [""] * (width - len(values))
            cells = {
                name: link_in(cell) if name == "link" else cell
                for name, at in columns
                if (cell := values[at]) and (len(cell) > 4 or cell.lower() not in NO_VALUE)
            }
            if self._currency:
                cells.setdefault("currency", self._currency)
            # An unquoted "1,299.00" spills into the next column.
            spills = "it has more cells than the header; quote values that hold the delimiter"
            yield Row(line, cells, values, spills if any(values[width:]) else None)

    def _is_header(self, cells: list[str]) -> bool:
        self.first = cells
        self.header = [cell.strip().strip("'").strip() for cell in cells]
        split = [_UNIT.fullmatch(name[:100]) if self._units else None for name in self.header]
        names = [
            parts[1] if parts else name for parts, name in zip(split, self.header, strict=True)
        ]
        self.columns = find_columns(names, self._known)
        if not all(self.columns.keys() & set(group) for group in self._needs):
            return False
        marks = {parts[2].upper() for at in self.columns.values() if (parts := split[at])}
        if len(marks) > 1:
            raise SheetError(f"the headings name two currencies: {' and '.join(sorted(marks)[:2])}")
        self._currency = next(iter(marks), None)
        return True

    def _no_header(self) -> SheetError:
        wanted = " and ".join(f"a {' or '.join(group)} column" for group in self._needs)
        return SheetError(f"the file has no header line with {wanted}")

    def _delimited(self, text: Iterator[str]) -> Lines:
        for number, line in enumerate(islice(text, _TITLE_LINES_MAX), 1):
            for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
                cells = csv.reader([line[:_HEADER_MAX]], delimiter=delimiter, skipinitialspace=True)
                if self._is_header(next(cells)):
                    return _split(text, delimiter, number)
        raise self._no_header()

    def _workbook(self, file: IO[bytes]) -> Lines:
        from lowtide.importing.workbooks import worksheets  # slow to load

        for lines in worksheets(file):
            if any(self._is_header(cells) for _, cells in islice(lines, _TITLE_LINES_MAX)):
                return lines
        raise self._no_header()


def heading(text: str) -> str:
    """Without case, separators, or the prefix that Google's product feeds use."""
    return re.sub(r"^g:|[\W_]", "", text.strip().lower())


def find_columns(header: Sequence[str], known: Mapping[str, Sequence[str]]) -> dict[str, int]:
    plain = [heading(name) for name in header]
    return {
        column: plain.index(name)
        for column, names in known.items()
        if (name := next((name for name in map(heading, names) if name in plain), None))
    }


def _text_lines(file: IO[bytes], encoding: str) -> Iterator[str]:
    text = io.TextIOWrapper(file, encoding)
    try:
        while line := text.readline(_LINE_MAX):
            if len(line) == _LINE_MAX:
                raise SheetError(f"the file has a line of over {_LINE_MAX:,} characters")
            yield line
    except UnicodeError:
        raise SheetError(
            f"the file is not {encoding.upper()} text; save it as CSV UTF-8 or XLSX,"
            " or name its encoding (such as cp1252)"
        ) from None
    finally:
        if not file.closed:
            text.detach()  # or dropping it would close the caller's file


def _split(text: Iterator[str], delimiter: str, before: int) -> Lines:
    # A quote that is never closed would swallow the rest of the file, and this last line too.
    reader = csv.reader(chain(text, ["\0"]), delimiter=delimiter, skipinitialspace=True)
    line = before + 1
    try:
        for cells in reader:
            if cells and cells[-1].endswith("\0"):
                if cells == ["\0"]:
                    return
                raise csv.Error("a quote is never closed")
            yield line, cells
            line = before + reader.line_num + 1
    except csv.Error as error:
        raise SheetError(f"line {line}: {error}") from None


def read_amount(
    text: str, market: Market, fix: str = "say which mark is the decimal one"
) -> tuple[Decimal, str | None]:
    """An amount that is not negative, and its currency. Raises ValueError, naming the cause."""
    if _PLAIN_AMOUNT.fullmatch(text) or (isinstance(text, Number) and text[0] != "-"):
        return Decimal(text), market.currency
    text = tidy(text)
    found = list(amounts_in(text[:100], market))
    if len(found) != 1 or (found[0].start, found[0].end) != (0, len(text)):
        raise ValueError(f"{text[:40]!r} is not a price")
    written = found[0]
    if market.currency and written.currency != market.currency:
        raise ValueError(f"{text!r} is not in {market.currency}")
    digits = re.sub(r"^\D+|\D+$", "", text)
    two_ways = to_number(digits, None, ".") != to_number(digits, None, ",")
    if two_ways and market.decimal_mark is None and digits_of(written.currency):
        raise ValueError(f"{text!r} could have decimals or thousands; {fix}")
    return written.amount, written.currency


def read_time(
    text: str, *, order: Literal["dmy", "mdy"] | None = None, zone: tzinfo = UTC
) -> datetime:
    """A date is its midnight, and `zone` is for a time that names none. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        clock = _CLOCK.search(text)
        day = _read_date(text[: clock.start()] if clock else text, order)
        hour, rest, half, offset = clock.groups("") if clock else ("0", ":00", "", "")
        hours = int(hour) % 12 + 12 * (half.upper() == "PM") if half else int(hour)
        offset = "Z" if offset.isalpha() else offset
        try:
            moment = datetime.fromisoformat(f"{day}T{hours:02}{rest}{offset}")
        except ValueError:
            raise ValueError(f"{text[:40]!r} is not a time") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _read_date(text: str, order: str | None) -> date:
    forms: Sequence[str] = _NAMED_DATES
    if parts := _NUMERIC_DATE.fullmatch(text):
        year = "%Y" if len(parts[4]) == 4 else "%y"
        ways = {"dmy": f"%d %m {year}", "mdy": f"%m %d {year}"}
        order = order or ("dmy" if parts[2] == "." else None)  # nobody puts the month first so
        forms = ["%Y %m %d"] if len(parts[1]) == 4 else [ways[order]] if order else [*ways.values()]
    days = set()
    for form in forms:
        try:
            days.add(datetime.strptime(re.sub(r"[-/., ]+", " ", text), form).date())  # noqa: DTZ007
        except ValueError:
            continue
    if len(days) > 1:
        raise ValueError(f"{text!r} could have the day or the month first; write it as YYYY-MM-DD")
    if not days:
        raise ValueError(f"{text[:40]!r} is not a date")
    return days.pop()


def safe_cell(text: str) -> str:
    """Text that a spreadsheet will show rather than run as a formula."""
    return f"'{text}" if text.lstrip()[:1] in _FORMULA_STARTS or text[:1] in ("\t", "\r") else text


def original_cell(text: str) -> str:
    """Undoes `safe_cell`, for a file that Lowtide wrote."""
    return text[1:] if text[:1] == "'" and safe_cell(text[1:]) == text else text
