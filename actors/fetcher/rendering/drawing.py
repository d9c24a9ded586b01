"""One page in the browser: serves its requests, and waits until it has drawn a price."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playwright.async_api import BrowserContext, Error, Route

from actors.core.web import Response
from actors.fetcher.visit import PAGE_BYTES_MAX, Page
from lowtide.observations import Cause, Failure
from lowtide.settings.shop import may_send

REQUESTS_MAX = 60

_BYTES_MAX = 50 * 1024 * 1024
_FETCHED = ("script", "xhr", "fetch")
_LOOK_EVERY_S = 0.5
_IDLE_LOOKS = 8  # a timer may draw the price well after the last request
_PASSED_ON = ("content-type", "access-control-allow-credentials")
_MARKUP = f"document.documentElement.outerHTML.slice(0, {PAGE_BYTES_MAX + 1})"

Load = Callable[[str, dict[str, str], bool], Awaitable[Response | Failure]]


class Drawing:
    def __init__(self, page: Page, load: Load, is_own: Callable[[str], bool]) -> None:
        self._page, self._load, self._is_own = page, load, is_own
        self._opened = False
        self._requests = self._bytes = 0
        self._loading: set[asyncio.Task[object]] = set()
        self._own_fault: str | None = None  # a passing one, at the shop itself
        self._refused: str | None = None

    async def draw(self, browser: BrowserContext, says: Callable[[bytes], object]) -> bytes | str:
        """The markup once `says` finds the same thing twice running, or else why it does not."""
        try:
            await browser.route("**/*", self._serve)
            tab = await browser.new_page()
            await tab.goto(self._page.url, wait_until="commit", timeout=0)
            before: tuple[int, object] | None = None
            idle = 0
            while idle < _IDLE_LOOKS and not self._own_fault:
                await asyncio.sleep(_LOOK_EVERY_S)
                if self._loading:
                    continue
                markup = str(await tab.evaluate(_MARKUP)).encode("utf-8", "replace")
                now = self._requests, says(markup)
                if now == before and now[1] and not (self._loading or self._own_fault):
                    return markup
                before, idle = now, idle + 1 if now == before else 0
            # With one of its own requests lost, whatever the page shows may be a placeholder.
            why = self._own_fault or self._refused
            return "its scripts drew no price" + (f"; {why}" if why else "")
        finally:
            self._requests = REQUESTS_MAX
            for task in self._loading:
                task.cancel()

    async def _serve(self, route: Route) -> None:
        request = route.request
        with suppress(Error):  # the page has dropped the request, or is closed
            if request.is_navigation_request() and not self._opened:
                self._opened = True
                await _fulfil(route, self._page.response)
            elif request.resource_type == "stylesheet":
                # The reader ignores style sheets, but a loader may wait for them.
                await route.fulfill(content_type="text/css", body="")
            elif request.resource_type in _FETCHED and (response := await self._fetch(route)):
                await _fulfil(route, response)
            else:
                await route.abort("aborted")

    async def _fetch(self, route: Route) -> Response | None:
        request, url = route.request, route.request.url
        if request.method != "GET":
            result: Response | Failure = Failure(Cause.FORBIDDEN, "only GET requests are sent")
        elif self._requests >= REQUESTS_MAX or self._bytes > _BYTES_MAX:
            result = Failure(Cause.FORBIDDEN, "the page loads too much")
        else:
            self._requests += 1
            headers = {name: text for name, text in request.headers.items() if may_send(name, text)}
            # A task of its own, so that the end of the drawing can cancel it.
            task = asyncio.ensure_future(
                self._load(url, headers, request.resource_type == "script")
            )
            self._loading.add(task)
            await asyncio.wait([task])
            self._loading.discard(task)
            if task.cancelled():
                return None
            result = task.result()
        if isinstance(result, Response):
            self._bytes += len(result.body)
            return result
        why = f"{url.partition('?')[0][:100]} was not loaded: {result.reason}"
        is_own = self._is_own(url)
        if is_own and not result.cause.lasting:
            self._own_fault = why
        if is_own or not self._refused:
            self._refused = why
        return None


async def _fulfil(route: Route, response: Response) -> None:
    headers = {name: response.headers[name] for name in _PASSED_ON if name in response.headers}
    # Left out, Playwright would allow every origin to read it.
    allowed = "access-control-allow-origin"
    headers[allowed] = response.headers.get(allowed, "https://nowhere.invalid")
    await route.fulfill(headers=headers, body=response.body)
