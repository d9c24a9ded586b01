"""The way in: one page's bytes become one reading."""

import logging
from datetime import UTC, date, datetime

from msgspec import structs
from stringzilla import find  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.endpoint import read_endpoint
from lowtide.reading.hints import Hints
from lowtide.reading.model import PageKind, Reading
from lowtide.reading.parsing.assembly import has_shadow_roots, with_shadow_roots_open
from lowtide.reading.parsing.limits import RefusedError, check_markup
from lowtide.reading.parsing.menus import without_menus
from lowtide.reading.parsing.page import Page
from lowtide.reading.parsing.source import decode
from lowtide.reading.product import read_page

logger = logging.getLogger(__name__)


def extract(
    body: bytes | str,
    url: str,
    *,
    content_type: str | None = None,
    hints: Hints | None = None,
    today: date | None = None,
) -> Reading:
    """Reads a page that was served at `url`. Never raises: `problem` says why there is no price.

    `today` settles which dated offers hold. It is the date in UTC, unless given.
    """
    try:
        return _read(body, url, content_type, hints, today or datetime.now(UTC).date())
    except RefusedError as refusal:
        return Reading(PageKind.REFUSED, problem=str(refusal))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in a compiled library is not an Exception
        # One strange page must not stop a fetcher, but it is still a fault of the reader's.
        logger.warning("Could not read %s", url, exc_info=True)
        return Reading(PageKind.OTHER, problem=f"the reader failed: {type(error).__name__}")


def parse(body: bytes | str, url: str) -> Page:
    """The page as `extract` sees it, for fitting the scorer."""
    url, html, _, hints = decode(body, url, None, None)
    return _page(html, url, hints, datetime.now(UTC).date())


def _read(
    body: bytes | str, url: str, content_type: str | None, hints: Hints | None, today: date
) -> Reading:
    url, html, encoding, hints = source = decode(body, url, content_type, hints)
    if hints.price_path and not (text := source.text).lstrip().startswith("<"):
        return read_endpoint(text, hints.price_path, hints)
    reading = read_page(_page(html, url, hints, today))
    return structs.replace(reading, encoding=encoding) if encoding else reading


def _page(html: bytes, url: str, hints: Hints, today: date) -> Page:
    html = _worth_parsing(html, hints)
    # A shop's own selectors may point anywhere.
    markup = html if hints.price_selector or hints.stock_selector else without_menus(html)
    check_markup(markup)
    page = Page(markup, url, hints, today)
    if has_shadow_roots(page.by_tag["template"]):
        check_markup(markup := with_shadow_roots_open(markup))
        page = Page(markup, url, hints, today)
    page.html = html  # a menu may name the currency
    return page


def _worth_parsing(html: bytes, hints: Hints) -> bytes:
    start = max(find(html, hints.ignore_before.encode()), 0) if hints.ignore_before else 0
    end = find(html, hints.ignore_after.encode(), start) if hints.ignore_after else -1
    return html[start:] if end < 0 else html[start:end]
