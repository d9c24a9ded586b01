"""Reads a sitemap or a sitemap index a piece at a time, so that memory stays flat."""

import gzip
import io
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from lowtide.times import from_datetime

SITEMAP_BYTES_MAX = 50 * 1024 * 1024
SITEMAP_LINKS_MAX = 50_000

_PIECE = 64 * 1024
_TEXT_MAX = 4096  # longer than any link that could be fetched
_DEPTH_MAX = 20
_ENTRY_IN = {"urlset": "url", "sitemapindex": "sitemap"}


class Entry(NamedTuple):
    url: str
    modified_at: int | None
    is_sitemap: bool


def read_sitemap(body: bytes) -> Iterator[Entry]:
    """Raises ValueError at a fault or a limit, after giving all the entries before it."""
    for count, entry in enumerate(_entries(body)):
        if count == SITEMAP_LINKS_MAX:
            raise ValueError(f"the sitemap has over {SITEMAP_LINKS_MAX:,} links")
        yield entry


def _entries(body: bytes) -> Iterator[Entry]:
    parser = _Parser()
    for piece in _pieces(body):
        try:
            parser.feed(piece)
        except (expat.ExpatError, LookupError, ValueError) as error:
            yield from parser.take()
            raise ValueError(f"the sitemap cannot be read: {error}") from None
        yield from parser.take()


def _pieces(body: bytes) -> Iterator[bytes]:
    """The last piece is empty."""
    file = gzip.GzipFile(fileobj=io.BytesIO(body)) if is_gzip(body) else io.BytesIO(body)
    try:
        # Templates often put a blank line before the XML declaration.
        piece = file.read(_PIECE).removeprefix(b"\xef\xbb\xbf").lstrip()
        while piece:
            if file.tell() > SITEMAP_BYTES_MAX:
                raise ValueError(f"the sitemap is over {SITEMAP_BYTES_MAX >> 20} MB")
            yield piece
            piece = file.read(_PIECE)
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the sitemap cannot be unzipped: {error}") from None
    yield b""


def is_gzip(body: bytes) -> bool:
    return body.startswith(b"\x1f\x8b")


class _Parser:
    def __init__(self) -> None:
        self._expat = expat.ParserCreate()
        self._expat.StartElementHandler = self._open
        self._expat.EndElementHandler = self._close
        self._expat.CharacterDataHandler = self._text
        self._expat.StartDoctypeDeclHandler = self._refuse_doctype
        self._path: list[str] = []
        self._prefix = ""  # of the root, which sets it apart from extensions such as image:loc
        self._fields: dict[str, str] = {}
        self._entries: list[Entry] = []
        self._fed = 0

    def feed(self, piece: bytes) -> None:
        self._expat.Parse(piece, not piece)
        self._fed += len(piece)
        # Expat holds an unfinished tag whole, and scans it again with each piece.
        if piece and self._fed - self._expat.CurrentByteIndex > 16 * _PIECE:
            raise ValueError("it has a tag or comment of over 1 MB")

    def take(self) -> list[Entry]:
        entries, self._entries = self._entries, []
        return entries

    def _refuse_doctype(self, *_: object) -> NoReturn:
        # With no document type there are no entities to expand or to fetch.
        raise ValueError("it has a DOCTYPE, as a web page does and a sitemap must not")

    def _open(self, name: str, _: object) -> None:
        if not self._path:
            self._prefix = name[: name.find(":") + 1]
            if name.removeprefix(self._prefix) not in _ENTRY_IN:
                raise ValueError(f"it starts with <{name[:40]}>, not <urlset> or <sitemapindex>")
        if len(self._path) == _DEPTH_MAX:
            raise ValueError("it is nested too deeply")
        self._path.append(name.removeprefix(self._prefix))

    def _text(self, text: str) -> None:
        if len(self._path) == 3 and (name := self._path[2]) in ("loc", "lastmod"):
            self._fields[name] = (self._fields.get(name, "") + text).lstrip()[:_TEXT_MAX]

    def _close(self, _: str) -> None:
        name = self._path.pop()
        if len(self._path) == 1:
            fields, self._fields = self._fields, {}
            if name == _ENTRY_IN[self._path[0]] and (url := fields.get("loc", "").strip()):
                modified_at = _time(fields.get("lastmod", "").strip())
                self._entries.append(Entry(url, modified_at, name == "sitemap"))


def _time(text: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
