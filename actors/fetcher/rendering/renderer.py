"""Renders a fetcher's pages, a few at a time and each within a deadline."""

import asyncio
from weakref import WeakValueDictionary

from actors.budget.protocol import Job
from actors.core.context import Context
from actors.core.web import Response
from actors.fetcher.rendering.scripts import Scripts
from actors.fetcher.visit import Page, Visit
from lowtide.observations import Cause, Failure, Observation, Result
from lowtide.reading import Hints, extract
from lowtide.urls import host_of

RENDER_DEADLINE_S = 60

_WAIT_S = 60
_BROWSERS_MAX = 2
_HTML = "text/html; charset=utf-8"


def needs_browser(job: Job, plain: Result) -> bool:
    """Never for a block page: a browser could solve its challenge, and Lowtide evades nothing."""
    if not job.render or job.endpoint:
        return False
    if isinstance(plain, Observation):
        return plain.cents == 0  # a placeholder
    no_price = (Cause.SHELL, Cause.UNREADABLE, Cause.NOT_A_PRODUCT)
    return isinstance(plain, Failure) and plain.cause in no_price


class Renderer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._browsers = asyncio.Semaphore(_BROWSERS_MAX)
        self._shop_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._scripts = Scripts()

    async def render(self, visit: Visit, page: Page, hints: Hints) -> Page | Failure:
        """The page as its scripts leave it, with a price or sold out."""
        shop = self._context.settings.shop_for(page.url).name
        # One browser a shop, so that a slow one cannot hold them all.
        lock = self._shop_locks.setdefault(shop, asyncio.Lock())
        late = "no browser came free in time"
        try:
            async with asyncio.timeout(_WAIT_S) as deadline, lock, self._browsers:
                deadline.reschedule(asyncio.get_running_loop().time() + RENDER_DEADLINE_S)
                late = f"it took over {RENDER_DEADLINE_S} seconds"
                drawn = await self._draw(visit, page, shop, hints)
        except TimeoutError:
            drawn = late
        except ImportError:
            drawn = "Playwright is missing; install Lowtide's `browser` extra"
        except Exception as error:
            drawn = str(error).partition("\n")[0][:200]
        if isinstance(drawn, str):
            return Failure(Cause.NOT_RENDERED, f"the page could not be rendered: {drawn}")
        return Page(page.url, Response(200, {"content-type": _HTML}, drawn))

    async def _draw(self, visit: Visit, page: Page, shop: str, hints: Hints) -> bytes | str:
        from actors.fetcher.rendering.browser import open_browser
        from actors.fetcher.rendering.drawing import Drawing

        settings, clock = self._context.settings, self._context.clock

        def is_own(url: str) -> bool:
            return _is_link(url) and settings.shop_for(url).name == shop

        async def load(url: str, headers: dict[str, str], is_script: bool) -> Response | Failure:
            if not _is_link(url):
                return Failure(Cause.FORBIDDEN, "it is not a link that can be fetched")
            key = f"{shop} {hints.source}", url
            if is_script and (kept := self._scripts.get(key, clock.monotonic_s())):
                return kept
            part = await visit.named_by(page.url, url, headers)
            if isinstance(part, Failure):
                return part
            if is_script:
                self._scripts.put(key, part.response, clock.monotonic_s())
            return part.response

        def says(markup: bytes) -> object:
            reading = extract(markup, page.url, content_type=_HTML, hints=hints)
            if reading.price is None and reading.availability != "out_of_stock":
                return None
            return reading.price, reading.availability

        async with open_browser(settings.chromium) as browser:
            return await Drawing(page, load, is_own).draw(browser, says)


def _is_link(url: str) -> bool:
    try:
        return bool(host_of(url))
    except ValueError:
        return False
