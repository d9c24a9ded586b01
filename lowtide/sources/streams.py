"""Reads a large body a piece at a time: unzipped, as lines, or as XML records."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NoReturn
from xml.parsers import expat

PIECE = 64 * 1024

_LINE_MAX = 1024 * 1024
_TEXT_MAX = 4096  # longer than any link that could be fetched
_FIELDS_MAX = 500
_DEPTH_MAX = 20

Record = tuple[str, dict[str, str]]  # an element's name, and the text of each of its children


def is_zipped(body: bytes) -> bool:
    return body.startswith((b"\x1f\x8b", b"PK\x03\x04"))


def pieces(body: bytes, what: str, bytes_max: int) -> Iterator[bytes]:
    """Raises ValueError, with a message that starts with `what`."""
    try:
        file, size = _opened(body, what), 0
        while piece := file.read(PIECE):
            if (size := size + len(piece)) > bytes_max:
                raise ValueError(f"{what} is over {bytes_max >> 20} MB")
            yield piece
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise ValueError(f"{what} cannot be unzipped: {error}") from None


def _opened(body: bytes, what: str) -> IO[bytes] | gzip.GzipFile:
    file = io.BytesIO(body)
    if not body.startswith(b"PK\x03\x04"):
        return gzip.GzipFile(fileobj=file) if is_zipped(body) else file
    archive = zipfile.ZipFile(file)
    members = [m for m in archive.infolist() if not (m.is_dir() or "__MACOSX" in m.filename)]
    if len(members) != 1 or members[0].compress_type > zipfile.ZIP_DEFLATED:
        raise ValueError(f"{what} must be a plain zip of one file, and not a workbook")
    return archive.open(members[0])


def lines(parts: Iterable[bytes], encoding: str, what: str) -> Iterator[str]:
    """Each ends in a line feed, whatever ended it."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), True)
    rest = ""
    for part in parts:
        *whole, rest = (rest + decoder.decode(part)).split("\n")
        yield from (line + "\n" for line in whole)
        if len(rest) > _LINE_MAX:
            raise ValueError(f"{what} has a line of over {_LINE_MAX:,} characters")
    if rest := rest + decoder.decode(b"", final=True):
        yield rest


def xml_records(
    parts: Iterable[bytes | str], is_record: Callable[[list[str]], bool], what: str
) -> Iterator[Record]:
    """Raises ValueError at a fault, after giving all the records before it.

    `is_record` is given the names from the root down to an element, and may raise ValueError.
    """
    parser = _Parser(is_record)
    for part in parts:
        yield from parser.feed(part, what)
    yield from parser.feed(b"", what, is_last=True)


class _Parser:
    def __init__(self, is_record: Callable[[list[str]], bool]) -> None:
        self._is_record = is_record
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._open
        self._expat.EndElementHandler = self._close
        self._expat.CharacterDataHandler = self._add_text
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype
        self._path: list[str] = []
        self._prefix = ""  # of the root, which sets it apart from extensions such as image:loc
        self._record_depth = 0  # while a record is open
        self._fields: dict[str, str] = {}
        self._text = ""
        self._records: list[Record] = []
        self._fed = 0

    def feed(self, part: bytes | str, what: str, *, is_last: bool = False) -> Iterator[Record]:
        fault = None
        try:
            self._expat.Parse(part, is_last)
            self._fed += len(part if isinstance(part, bytes) else part.encode())
            # Expat holds an unfinished tag whole, and scans it again with each piece.
            if not is_last and self._fed - self._expat.CurrentByteIndex > 16 * PIECE:
                raise ValueError("it has a tag or comment of over 1 MB")
        except (expat.ExpatError, LookupError, ValueError) as error:
            fault = ValueError(f"{what} cannot be read: {error}")
        records, self._records = self._records, []
        yield from records
        if fault:
            raise fault

    def _refuse_doctype(self, *_: object) -> NoReturn:
        # With no document type there are no entities to expand or to fetch.
        raise ValueError("it has a DOCTYPE, as a web page does")

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        path = self._path
        if not path:
            self._prefix = name[: name.find(":") + 1]
        elif len(path) == _DEPTH_MAX:
            raise ValueError("it is nested too deeply")
        path.append(name.removeprefix(self._prefix))
        if not self._record_depth:
            self._record_depth = len(path) if self._is_record(path) else 0
        elif len(path) == self._record_depth + 1:
            # Atom puts an entry's link in an attribute.
            is_own = attributes.get("rel", "alternate") == "alternate"
            self._text = attributes.get("href", "")[:_TEXT_MAX] if is_own else ""

    def _add_text(self, text: str) -> None:
        if self._record_depth and len(self._path) == self._record_depth + 1:
            self._text = (self._text + text).lstrip()[:_TEXT_MAX]

    def _close(self, _: str) -> None:
        depth, name = len(self._path), self._path.pop()
        if depth == self._record_depth:
            self._records.append((name, self._fields))
            self._record_depth, self._fields = 0, {}
        elif self._record_depth and depth == self._record_depth + 1:
            text = self._text.strip()
            if text and len(self._fields) < _FIELDS_MAX:
                self._fields.setdefault(name, text)
