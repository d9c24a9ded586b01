"""A response's bytes, made ready for a reader."""

import re
from codecs import BOM_UTF8
from typing import NamedTuple
from urllib.parse import urlsplit

from stringzilla import find  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.hints import Hints, hints_for, is_known
from lowtide.reading.parsing.decoding import to_text
from lowtide.reading.parsing.limits import BODY_BYTES_MAX, RefusedError

_HOST = re.compile(rb"https?://([a-z0-9.-]{1,253})")


class Source(NamedTuple):
    url: str  # empty if it is malformed
    text: str
    html: bytes  # the text in UTF-8, which the parser takes
    encoding: str  # of the body; empty if that was text already
    hints: Hints  # the caller's, over those that Lowtide has for the shop


def decode(body: bytes | str, url: str, content_type: str | None, hints: Hints | None) -> Source:
    """Raises RefusedError."""
    if len(body) > BODY_BYTES_MAX:
        raise RefusedError(f"the page is over {BODY_BYTES_MAX >> 20} MB")
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        url = host = ""
    encoding, text = ("", body) if isinstance(body, str) else to_text(content_type, body, url)
    is_utf8 = encoding == "utf-8" and "\ufffd" not in text
    html = body if isinstance(body, bytes) and is_utf8 else text.encode("utf-8", "replace")
    hints = hints_for(host if is_known(host) else _home_of(html), hints)
    return Source(url, text, html.removeprefix(BOM_UTF8), encoding, hints)


def _home_of(html: bytes) -> str:
    """The host of the page's canonical link, which a saved or mirrored copy still names."""
    at = find(html, b'rel="canonical"')
    found = at >= 0 and _HOST.search(html, html.rfind(b"<", 0, at), html.find(b">", at))
    return found[1].decode() if found else ""
