"""Hands one shop's tokens to fetchers, and keeps track of what each fetcher holds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from actors.budget.permission import ROBOTS_PATH, Need, origin_of
from actors.budget.protocol import Job, Order, Purpose, Token
from actors.budget.shop_budget import ShopBudget, Waiting
from lowtide.observations import Cause, Failure
from lowtide.scheduling.tokens import LOOK_AHEAD_S
from lowtide.settings import Settings
from lowtide.sources.templates import endpoint_for

# Well under a fetcher's capacity, so that a slow shop cannot fill it.
_JOBS_A_SHOP = 256
# More pages than this would only wait for the shop's browser until their time ran out.
_JOBS_A_RENDERED_SHOP = 2


class Held(NamedTuple):
    account: ShopBudget
    url: str
    waiting: Waiting | None


@dataclass
class FetcherState:
    """The budget's view of one fetcher."""

    heard_s: float
    receipt: int = 0  # of the latest call
    jobs: dict[int, Held] = field(default_factory=dict)
    load: Counter[str] = field(default_factory=Counter)  # jobs by shop
    answers: dict[int, Token | Failure] = field(default_factory=dict)
    halted: set[str] = field(default_factory=set)

    def release(self, job: int, *, done: bool) -> Held | None:
        held = self.jobs.pop(job, None)
        if held is not None:
            self.load.subtract([held.account.shop.name])
            if held.waiting:
                held.account.release(held.waiting, done=done)
            else:
                held.account.permission.fetching.discard(origin_of(held.url))
        return held


@dataclass
class Round:
    """One fetcher's turn to be given work."""

    line: FetcherState
    lines: dict[str, FetcherState]
    numbers: Iterator[int]
    era: int
    room: int
    now: int
    now_s: float
    settings: Settings
    jobs: list[Job] = field(default_factory=list)

    def serve(self, account: ShopBudget) -> None:
        # Jobs under way come first: they hold connections and have deadlines.
        waiting, account.asks = account.asks, []
        for fetcher, ask in waiting:
            if fetcher in self.lines:
                answer = self._answer(account, ask.url, ask.purpose)
                if answer is None:
                    account.asks.append((fetcher, ask))
                else:
                    self.lines[fetcher].answers[ask.id] = answer
        while self._can_take_order(account) and (head := account.peek(self.now)):
            answer, endpoint = self._answer_order(account, head.order)
            if answer is None:
                return
            account.pop()
            self._start(account, head.order.url, head, answer, endpoint)

    def _answer_order(
        self, account: ShopBudget, order: Order
    ) -> tuple[Token | Failure | None, str]:
        """The answer for an order's first request, and the endpoint that it goes to, if any."""
        shop = account.shop
        if order.poll:
            return self._answer(account, order.url, Purpose.of(order.poll)), ""
        if not shop.endpoint or self.settings.refusal(shop, order.url):
            return self._answer(account, order.url, Purpose.PAGE), ""
        try:
            endpoint = endpoint_for(shop.endpoint, order.url, shop.hints)
            is_own = self.settings.shop_for(endpoint).name == shop.name
        except ValueError:  # the endpoint cannot speak for this link
            return self._answer(account, order.url, Purpose.PAGE), ""
        # An endpoint elsewhere needs a token of its own host too, which the fetcher asks for.
        purpose = Purpose.SUPPORT if is_own else Purpose.EXEMPT
        return self._answer(account, endpoint, purpose), endpoint

    def _answer(self, account: ShopBudget, url: str, purpose: Purpose) -> Token | Failure | None:
        if purpose is Purpose.PAGE and (reason := self.settings.refusal(account.shop, url)):
            return Failure(Cause.FORBIDDEN, reason)
        if purpose is not Purpose.EXEMPT:
            need = account.permission.need(url, self.now)
            if need is Need.FETCH_ROBOTS and self._can_start(account):
                token = self._take_token(account)
                assert token is not None
                account.permission.fetching.add(origin_of(url))
                self._start(account, origin_of(url) + ROBOTS_PATH, None, token)
            if need is not None:
                return None
            if refusal := account.permission.refusal(url):
                return refusal
        return self._take_token(account)

    def _can_take_order(self, account: ShopBudget) -> bool:
        busy = account.shop.render and self.line.load[account.shop.name] >= _JOBS_A_RENDERED_SHOP
        return not busy and self._can_start(account)

    def _can_start(self, account: ShopBudget) -> bool:
        return (
            len(self.jobs) < self.room
            and self.line.load[account.shop.name] < _JOBS_A_SHOP
            and account.next_send_s(self.now_s) <= self.now_s + LOOK_AHEAD_S
        )

    def _take_token(self, account: ShopBudget) -> Token | None:
        time_s = account.next_send_s(self.now_s)
        if time_s > self.now_s + LOOK_AHEAD_S:
            return None
        number = next(self.numbers)
        expiry_s = account.grant(number, time_s)
        return Token(account.shop.name, number, time_s, expiry_s, account.shop.market)

    def _start(
        self,
        account: ShopBudget,
        url: str,
        waiting: Waiting | None,
        answer: Token | Failure,
        endpoint: str = "",
    ) -> None:
        job = Job(
            next(self.numbers),
            account.shop.name,
            url,
            waiting.order if waiting else None,
            answer,
            account.hints,
            account.state.shortcut,
            endpoint,
            account.shop.render,
            self.era,
            account.terms,
        )
        self.jobs.append(job)
        self.line.jobs[job.id] = Held(account, url, waiting)
        self.line.load[job.shop] += 1
