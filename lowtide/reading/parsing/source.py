"""A response's bytes, made ready for a reader."""

import re
from codecs import BOM_UTF8
from typing import NamedTuple
from urllib.parse import urlsplit

from stringzilla import find  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.hints import Hints, hints_for, is_known
from lowtide.reading.parsing.decoding import to_utf8
from lowtide.reading.parsing.limits import BODY_BYTES_MAX, RefusedError

_HOST = re.compile(rb"https?://([a-z0-9.-]{1,253})")


class Source(NamedTuple):
    url: str  # empty if it is malformed
    html: bytes  # the text in UTF-8, which the parser takes
    encoding: str  # of the body; empty if that was text already
    hints: Hints  # the caller's, over those that Lowtide has for the shop

    @property
    def text(self) -> str:
        return self.html.decode("utf-8", "replace")


def decode(body: bytes | str, url: str, content_type: str | None, hints: Hints | None) -> Source:
    """Raises RefusedError."""
    if len(body) > BODY_BYTES_MAX:
        raise RefusedError(f"the page is over {BODY_BYTES_MAX >> 20} MB")
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        url = host = ""
    if isinstance(body, str):
        encoding, html = "", body.encode("utf-8", "replace")
    else:
        encoding, html = to_utf8(content_type, body, url)
    hints = hints_for(host if is_known(host) else _home_of(html), hints)
    return Source(url, html.removeprefix(BOM_UTF8), encoding, hints)


def _home_of(html: bytes) -> str:
    """The host of the page's canonical link, which a saved or mirrored copy still names."""
    at = find(html, b'rel="canonical"')
    found = at >= 0 and _HOST.search(html, html.rfind(b"<", 0, at), html.find(b">", at))
    return found[1].decode() if found else ""
