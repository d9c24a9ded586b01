"""Fetches a page as a tracked one would be, and gives the whole reading with its evidence."""

import logging

from msgspec.structs import replace

from actors.budget.protocol import Job
from actors.fetcher.reading import read_in_full
from actors.fetcher.rendering.renderer import Renderer, needs_browser
from actors.fetcher.revalidation import fetch
from actors.fetcher.visit import Page, Visit
from lowtide.observations import Cause, Failure, observe
from lowtide.reading import Hints, PageKind, Reading
from lowtide.reading.hints import overlaid
from lowtide.reading.lists.reader import with_list

logger = logging.getLogger(__name__)


async def check_page(visit: Visit, job: Job, own: Hints, renderer: Renderer) -> Reading | Failure:
    """`own` is laid over the shop's hints."""
    try:
        hints, page = overlaid(job.hints, own), await fetch(visit, job)
        if isinstance(page, Failure):
            return page
        reading = await _read(page, hints)
        if reading.kind is PageKind.BLOCKED:
            visit.pushed_back(page)
        if not needs_browser(job, observe(reading, page.url, hints)):
            return reading
        drawn = await renderer.render(visit, page, hints)
        return drawn if isinstance(drawn, Failure) else await _read(drawn, hints)
    except Exception:
        logger.exception("could not check %s", job.url)
        return Failure(Cause.UNREADABLE, "the page could not be processed")


async def _read(page: Page, hints: Hints) -> Reading:
    reading = replace(await read_in_full(page, hints), landmarks=())
    body, content_type = page.response.body, page.response.headers.get("content-type")
    return with_list(reading, body, page.url, content_type, hints)
