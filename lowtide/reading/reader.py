"""The way in: one page's bytes become one reading."""

import logging
import re
from codecs import BOM_UTF8
from urllib.parse import urlsplit

from msgspec import structs
from stringzilla import find  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.endpoint import read_endpoint
from lowtide.reading.hints import Hints, hints_for, is_known
from lowtide.reading.model import PageKind, Reading
from lowtide.reading.parsing.decoding import to_text
from lowtide.reading.parsing.limits import BODY_BYTES_MAX, RefusedError, check_markup
from lowtide.reading.parsing.page import Page
from lowtide.reading.product import read_page

logger = logging.getLogger(__name__)

_HOST = re.compile(rb"https?://([a-z0-9.-]{1,253})")


def extract(
    body: bytes | str, url: str, *, content_type: str | None = None, hints: Hints | None = None
) -> Reading:
    """Reads a page that was served at `url`. Never raises: `problem` says why there is no price."""
    if len(body) > BODY_BYTES_MAX:
        return Reading(PageKind.REFUSED, problem=f"the page is over {BODY_BYTES_MAX >> 20} MB")
    try:
        return _read(body, url, content_type, hints)
    except RefusedError as refusal:
        return Reading(PageKind.REFUSED, problem=str(refusal))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a compiled library is not an Exception
        # One strange page must not stop a fetcher, but it is still a fault of the reader's.
        logger.warning("Could not read %s", url, exc_info=True)
        return Reading(PageKind.OTHER, problem=f"the reader failed: {type(error).__name__}")


def _read(body: bytes | str, url: str, content_type: str | None, hints: Hints | None) -> Reading:
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        url = host = ""
    encoding, text = ("", body) if isinstance(body, str) else to_text(content_type, body)
    # The parser takes UTF-8, which most pages already are.
    is_utf8 = encoding == "utf-8" and "\ufffd" not in text
    html = body if isinstance(body, bytes) and is_utf8 else text.encode("utf-8", "replace")
    hints = hints_for(host if is_known(host) else _home_of(html), hints)
    if hints.price_path and not text.lstrip().startswith("<"):
        return read_endpoint(text, hints.price_path, hints)
    html = _worth_parsing(html.removeprefix(BOM_UTF8), hints)
    check_markup(html)
    reading = read_page(Page(html, url, hints))
    return structs.replace(reading, encoding=encoding) if encoding else reading


def _home_of(html: bytes) -> str:
    """The host of the page's canonical link, which a saved or mirrored copy still names."""
    at = find(html, b'rel="canonical"')
    found = at >= 0 and _HOST.search(html, html.rfind(b"<", 0, at), html.find(b">", at))
    return found[1].decode() if found else ""


def _worth_parsing(html: bytes, hints: Hints) -> bytes:
    start = max(find(html, hints.ignore_before.encode()), 0) if hints.ignore_before else 0
    end = find(html, hints.ignore_after.encode(), start) if hints.ignore_after else -1
    return html[start:] if end < 0 else html[start:end]
