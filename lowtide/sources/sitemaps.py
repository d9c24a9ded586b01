"""Reads a sitemap, in XML or plain text, or an index a piece at a time."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from typing import NamedTuple

from lowtide.sources import streams
from lowtide.times import from_datetime

SITEMAP_BYTES_MAX = 50 * 1024 * 1024
SITEMAP_LINKS_MAX = 50_000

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
    parts = streams.pieces(body, "the sitemap", SITEMAP_BYTES_MAX)
    # Templates often put a blank line before the XML declaration.
    first = next(parts, b"").removeprefix(BOM_UTF8).lstrip()
    parts = chain([first], parts)
    if first[:8].lower().startswith((b"http://", b"https://")):
        links = map(str.strip, streams.lines(parts, "utf-8", "the sitemap"))
        yield from (Entry(link, None, False) for link in links if link)
        return
    for name, fields in streams.xml_records(parts, _is_entry, "the sitemap"):
        if url := fields.get("loc"):
            yield Entry(url, _time(fields.get("lastmod", "")), name == "sitemap")


def _is_entry(path: list[str]) -> bool:
    if path[0] not in _ENTRY_IN:
        raise ValueError(f"it starts with <{path[0][:40]}>, not <urlset> or <sitemapindex>")
    return path[1:] == [_ENTRY_IN[path[0]]]


def _time(text: str) -> int | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
