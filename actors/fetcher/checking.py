"""Fetches a page for a caller who waits: for its whole reading with the evidence, or its links."""

import asyncio
import logging

from msgspec.structs import replace

from actors.budget.protocol import Job, Purpose
from actors.fetcher.reading import read_in_full
from actors.fetcher.rendering.renderer import Renderer, needs_browser
from actors.fetcher.revalidation import fetch
from actors.fetcher.visit import PAGE_BYTES_MAX, Page, Visit
from lowtide.catalog.finding.survey import Kind, Survey, survey
from lowtide.observations import Cause, Failure, observe
from lowtide.reading import Hints, PageKind, Reading
from lowtide.reading.hints import overlaid
from lowtide.reading.lists.reader import with_list
from lowtide.sources.sitemaps import SITEMAP_BYTES_MAX

logger = logging.getLogger(__name__)


async def check_page(
    visit: Visit, job: Job, own: Hints, renderer: Renderer
) -> Reading | Survey | Failure:
    """`own` is laid over the shop's hints."""
    try:
        if job.order and job.order.survey:
            return await _survey(visit, job, job.order.survey)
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


async def _survey(visit: Visit, job: Job, kind: Kind) -> Survey | Failure:
    bytes_max = SITEMAP_BYTES_MAX if kind == "sitemap" else PAGE_BYTES_MAX
    page = await visit.page(job.url, {}, purpose=Purpose.of_survey(kind), bytes_max=bytes_max)
    if isinstance(page, Failure):
        return page
    body, content_type = page.response.body, page.response.headers.get("content-type")
    found = await asyncio.to_thread(survey, kind, body, page.url, content_type, job.hints)
    (visit.pushed_back if isinstance(found, Failure) else visit.answered)(page)
    return found
