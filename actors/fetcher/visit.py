"""Gets one page: redirects, bounded retries and deadlines, with a token for every request."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

from yarl import URL

from actors.budget.permission import origin_of
from actors.budget.protocol import Purpose
from actors.core.context import Context
from actors.core.web import CutShort, Dropped, Forbidden, Response, WebError, patience
from actors.fetcher.cookies import Cookies
from actors.fetcher.intake import Intake
from actors.fetcher.signing import RequestSigner
from actors.fetcher.tokens import Permit, Refused, RequestGate, TokenClient
from actors.network.deadline import Deadline
from lowtide.carts import without_cart_action
from lowtide.observations import Cause, Failure
from lowtide.scheduling.backoff import retry_after
from lowtide.sources import bodies, refusals
from lowtide.sources.robots import ROBOTS_BYTES_MAX, robots_text
from lowtide.urls import host_of

PAGE_BYTES_MAX = 10 * 1024 * 1024
VISIT_DEADLINE_S = 50

_REDIRECTS_MAX = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING_FAULTS = (500, 502, 504)
_ACCEPT = {"Accept": "text/html,application/xhtml+xml,application/json;q=0.9,*/*;q=0.5"}
_RETRY_WAITS_S = (0.25, 0.5)


class Page(NamedTuple):
    url: str  # after redirects
    response: Response


class _Request(NamedTuple):
    url: str
    headers: Mapping[str, str]
    purpose: Purpose
    bytes_max: int
    worked: bool = False


class Visit:
    def __init__(
        self,
        context: Context,
        tokens: TokenClient,
        signer: RequestSigner,
        intake: Intake,
        permit: Permit | Failure | None,
    ) -> None:
        self._context, self._tokens, self._permit = context, tokens, permit
        self._signer, self._intake = signer, intake
        self._in_line = False
        self._only_market: str | None = None
        self._cookies = Cookies()
        self.last_page: Page | None = None  # that came with a body

    async def named_by(
        self, page_url: str, url: str, headers: Mapping[str, str], bytes_max: int = PAGE_BYTES_MAX
    ) -> Page | Failure:
        """Fetches an address that a page named. No other shop's headers or cookies are sent."""
        settings = self._context.settings
        visit = Visit(self._context, self._tokens, self._signer, self._intake, None)
        visit._only_market = settings.shop_for(page_url).name
        visit._cookies = self._cookies
        is_own = settings.shop_for(url).name == visit._only_market
        purpose = Purpose.SUPPORT if is_own else Purpose.PAGE
        return await visit.page(url, headers, purpose=purpose, bytes_max=bytes_max)

    async def page(
        self,
        url: str,
        headers: Mapping[str, str],
        *,
        purpose: Purpose = Purpose.PAGE,
        bytes_max: int = PAGE_BYTES_MAX,
        worked: bool = False,
    ) -> Page | Failure:
        """A page with status 200 or 304, or why there is none."""
        page = await self._follow(_Request(url, headers, purpose, bytes_max, worked), self._hop)
        if isinstance(page, Failure):
            return page
        status = page.response.status
        if page.response.cut:
            return Failure(Cause.UNREADABLE, f"the page is over {bytes_max / 2**20:.2g} MB")
        if bodies.is_cut_html(page.response.body, open_ended=page.response.open_ended):
            return Failure(Cause.UNREACHABLE, str(CutShort()))
        if status in (200, 203, 304):
            self.last_page = self.last_page if status == 304 else page
            return page
        if status in _REDIRECTS:
            return Failure(Cause.GONE, "the link redirects without end")
        return refusals.failure_of(status)

    async def robots(self, url: str) -> str | Failure:
        request = _Request(url, {"Accept": "*/*"}, Purpose.EXEMPT, ROBOTS_BYTES_MAX)
        page = await self._follow(request, lambda first, url: first._replace(url=url))
        if isinstance(page, Failure):
            return page
        status = page.response.status
        # RFC 9309 lets too many redirects count as "there is no file".
        text = robots_text(404 if status in _REDIRECTS else status, page.response.body)
        if text is None or refusals.is_block(status, page.response.headers):
            return Failure(Cause.UNREACHABLE, f"the shop's robots.txt answered HTTP {status}")
        return text

    def answered(self, page: Page) -> None:
        self._tokens.next_report.answered.add(self._context.settings.shop_for(page.url).name)

    def pushed_back(self, page: Page) -> None:
        wait = retry_after(page.response.headers.get("retry-after"), self._context.clock.now())
        self._tokens.pushed_back(self._context.settings.shop_for(page.url).name, wait)

    def _hop(self, first: _Request, url: str) -> _Request:
        """Headers may hold a key, so they and any exemption stay with the origin they were for."""
        if origin_of(url) == origin_of(first.url):
            return first._replace(url=url)
        shop_for = self._context.settings.shop_for
        same_shop = shop_for(url) == shop_for(first.url)
        stays = first.purpose is not Purpose.PAGE and same_shop
        # Belief in a validator is earned shop by shop.
        kept = {n: value for n, value in first.headers.items() if same_shop and n.startswith("If-")}
        purpose = Purpose.SUPPORT if stays else Purpose.PAGE
        return first._replace(url=url, headers=kept, purpose=purpose)

    async def _follow(
        self, first: _Request, hop: Callable[[_Request, str], _Request]
    ) -> Page | Failure:
        request = first
        try:
            async with Deadline(VISIT_DEADLINE_S * patience(first.bytes_max), self._is_own_delay):
                for _ in range(_REDIRECTS_MAX + 1):
                    page = await self._request_again_if_dropped(request)
                    location = page.response.headers.get("location")
                    if page.response.status not in _REDIRECTS or location is None:
                        break
                    request = hop(first, without_cart_action(_redirected(request.url, location)))
                return page
        except Refused as refusal:
            return refusal.failure
        except Forbidden as error:
            return Failure(Cause.FORBIDDEN, str(error))
        except ValueError as error:
            return Failure(Cause.FORBIDDEN, f"the link redirects to a bad address: {error}")
        except WebError as error:
            return Failure(Cause.UNREACHABLE, str(error))
        except TimeoutError:
            return Failure(Cause.UNREACHABLE, "the shop is too slow, or has asked Lowtide to wait")

    def _is_own_delay(self) -> bool:
        return self._in_line or self._tokens.is_cut_off

    async def _request_again_if_dropped(self, request: _Request) -> Page:
        # Not with tenacity, whose state holds each page in a cycle until the next collection.
        for wait_s in _RETRY_WAITS_S:
            with suppress(Dropped):
                return await self._request(request)
            await asyncio.sleep(wait_s)
        return await self._request(request)

    async def _wait_in_line(self, request_gate: RequestGate) -> None:
        request_gate.settle(answered=True)
        self._in_line = True
        try:
            await self._intake.turn()
        finally:
            self._in_line = False

    async def _request(self, request: _Request) -> Page:
        url = request.url
        signature = await self._signer.headers(url)
        request_gate = RequestGate(self._tokens, url, request.purpose)
        permit, self._permit = self._permit, None
        if isinstance(permit, Permit) and permit.shop != self._context.settings.shop_for(url).name:
            self._tokens.spend(permit)
            permit = None
        permit = await request_gate.prepare(permit)
        market = permit.headers if self._only_market in (None, permit.shop) else {}
        headers = _ACCEPT | {
            name.title(): value
            for each in (request.headers, market)
            for name, value in each.items()
        }
        headers |= signature
        if cookie := self._cookies.header(permit.shop, url, headers.get("Cookie", "")):
            headers["Cookie"] = cookie
        response = None
        try:
            response = await self._context.web.get(
                url.partition("#")[0],
                headers,
                request_gate.gate,
                bytes_max=request.bytes_max,
                turn=partial(self._wait_in_line, request_gate),
            )
        finally:
            request_gate.settle(answered=response is not None)
        self._cookies.keep(permit.shop, url, response.headers)
        if response.status in _PASSING_FAULTS:
            raise Dropped(f"the shop answered HTTP {response.status}")
        page = Page(url, response)
        if refusals.slows_shop(response.status, response.headers, request.worked):
            self.pushed_back(page)
        return page


def _redirected(url: str, location: str) -> str:
    """Not normalised: a shop may insist on parameters that Lowtide would strip."""
    # Escapes stay as they were sent, since a link may be signed.
    escaped = quote(location.strip(), safe="%/:?#@!$&'()*+,;=[]", errors="surrogateescape")
    target = URL(url, encoded=True).join(URL(escaped, encoded=True))
    fragment = f"#{target.raw_fragment}" if target.raw_fragment else ""
    return f"{target.scheme}://{host_of(str(target))}{target.raw_path_qs}{fragment}"
