"""Fetches a page for a catalog's search, and gives the links on it."""

import asyncio
import logging

from actors.budget.protocol import Job, Purpose
from actors.fetcher.visit import PAGE_BYTES_MAX, Visit
from lowtide.catalog.finding.survey import Kind, Survey, survey
from lowtide.observations import Cause, Failure
from lowtide.sources.sitemaps import SITEMAP_BYTES_MAX

logger = logging.getLogger(__name__)


async def survey_page(visit: Visit, job: Job, kind: Kind) -> Survey | Failure:
    try:
        bytes_max = SITEMAP_BYTES_MAX if kind == "sitemap" else PAGE_BYTES_MAX
        page = await visit.page(job.url, {}, purpose=Purpose.of_survey(kind), bytes_max=bytes_max)
        if isinstance(page, Failure):
            return page
        visit.answered(page)
        body, content_type = page.response.body, page.response.headers.get("content-type")
        return await asyncio.to_thread(survey, kind, body, page.url, content_type, job.hints)
    except Exception:
        logger.exception("could not survey %s", job.url)
        return Failure(Cause.UNREADABLE, "the page could not be processed")
