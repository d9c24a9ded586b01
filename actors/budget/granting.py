"""Hands one shop's tokens to fetchers, and keeps track of what each fetcher holds."""

from collections import Counter, OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from actors.budget.permission import ROBOTS_PATH, origin_of
from actors.budget.protocol import Job, Order, Purpose, Token
from actors.budget.shop_budget import ShopBudget, Waiting
from lowtide.observations import Cause, Failure
from lowtide.scheduling.tokens import LOOK_AHEAD_S
from lowtide.settings import Settings
from lowtide.sources.templates import endpoint_for

# Well under a fetcher's capacity, so that a slow shop cannot fill it.
_JOBS_PER_SHOP = 256
# More pages than this would only wait for the shop's browser until their time ran out.
_JOBS_PER_RENDERED_SHOP = 2
_GIVEN_MAX = 10_000  # far more than are fetched while one outcome travels to its shard


class Held(NamedTuple):
    shop_budget: ShopBudget
    url: str
    waiting: Waiting | None


@dataclass
class FetcherState:
    """The budget's view of one fetcher."""

    alias: str
    last_call_s: float
    receipt: int = 0  # of the latest call
    jobs: dict[int, Held] = field(default_factory=dict)
    load: Counter[str] = field(default_factory=Counter)  # jobs by shop
    answers: dict[int, Token | Failure] = field(default_factory=dict)
    halted: set[str] = field(default_factory=set)
    left_to_it: set[str] = field(default_factory=set)  # shops that others passed over

    def release(self, job: int, *, done: bool) -> Held | None:
        held = self.jobs.pop(job, None)
        if held is not None:
            self.load.subtract([held.shop_budget.shop.name])
            if held.waiting:
                held.shop_budget.release(held.waiting, done=done)
            else:
                held.shop_budget.permission.fetching.discard(origin_of(held.url))
        return held


class Given:
    """The last order that was given out for each of the latest products."""

    def __init__(self) -> None:
        self._numbers: OrderedDict[str, int] = OrderedDict()

    def overtakes(self, order: Order) -> bool:
        """Notes it, and tells whether it was made before the shard took the last one's outcome."""
        last = self._numbers.pop(order.product, 0)
        self._numbers[order.product] = order.number
        if len(self._numbers) > _GIVEN_MAX:
            self._numbers.popitem(last=False)
        return last > order.after


@dataclass
class Round:
    """One fetcher's turn to be given work."""

    fetcher_state: FetcherState
    fetchers: dict[str, FetcherState]
    numbers: Iterator[int]
    given: Given
    fetch_generation: int
    room: int
    now: int
    now_s: float
    settings: Settings
    jobs: list[Job] = field(default_factory=list)
    left_more: bool = False  # to another fetcher
    _wanting: list[ShopBudget] = field(default_factory=list)

    def serve(self, shop_budget: ShopBudget) -> None:
        # Jobs under way come first: they hold connections and have deadlines.
        waiting, shop_budget.asks = shop_budget.asks, []
        for fetcher, ask in waiting:
            if fetcher in self.fetchers:
                answer = self._answer(shop_budget, ask.url, ask.purpose)
                if answer is None:
                    shop_budget.asks.append((fetcher, ask))
                else:
                    self.fetchers[fetcher].answers[ask.id] = answer
        # A TLS handshake costs as much as a page, so a shop stays with one fetcher if it can.
        last = self.fetchers.get(shop_budget.last_fetcher, self.fetcher_state)
        if last is not self.fetcher_state and shop_budget.waits_for_last_fetcher(self.now_s):
            self.left_more |= shop_budget.shop.name not in last.left_to_it
            last.left_to_it.add(shop_budget.shop.name)
        else:
            self._give_share(shop_budget)

    def fill(self) -> None:
        """Deals what room is left among the shops that could use more than their share."""
        while self._wanting:
            wanting, self._wanting = self._wanting, []
            for shop_budget in wanting:
                self._give_share(shop_budget)

    def _give_share(self, shop_budget: ShopBudget) -> None:
        """One job. With more in a row, a shop would need as many connections, and mostly idle."""
        if not (self._can_take_order(shop_budget) and (head := shop_budget.peek(self.now))):
            return
        answer, endpoint = self._answer_order(shop_budget, head.order)
        if answer is None:
            return
        shop_budget.pop()
        self._start(Held(shop_budget, head.order.url, head), answer, endpoint)
        self._wanting.append(shop_budget)

    def _answer_order(
        self, shop_budget: ShopBudget, order: Order
    ) -> tuple[Token | Failure | None, str]:
        """The answer for an order's first request, and the endpoint that it goes to, if any."""
        shop = shop_budget.shop
        if order.poll:
            return self._answer(shop_budget, order.url, Purpose.of(order.poll)), ""
        if order.survey:
            return self._answer(shop_budget, order.url, Purpose.of_survey(order.survey)), ""
        if not shop.endpoint or self.settings.refusal(shop, order.url):
            return self._answer(shop_budget, order.url, Purpose.PAGE), ""
        try:
            endpoint = endpoint_for(shop.endpoint, order.url, shop.hints)
            is_own = self.settings.shop_for(endpoint).name == shop.name
        except ValueError:  # the endpoint cannot speak for this link
            return self._answer(shop_budget, order.url, Purpose.PAGE), ""
        # An endpoint elsewhere needs a token of its own host too, which the fetcher asks for.
        purpose = Purpose.SUPPORT if is_own else Purpose.EXEMPT
        return self._answer(shop_budget, endpoint, purpose), endpoint

    def _answer(
        self, shop_budget: ShopBudget, url: str, purpose: Purpose
    ) -> Token | Failure | None:
        if purpose is Purpose.PAGE and (reason := self.settings.refusal(shop_budget.shop, url)):
            return Failure(Cause.FORBIDDEN, reason)
        if purpose is not Purpose.EXEMPT:
            if not shop_budget.permission.knows(url, self.now):
                origin, fetching = origin_of(url), shop_budget.permission.fetching
                if origin not in fetching and self._can_start(shop_budget):
                    token = self._take_token(shop_budget)
                    assert token is not None
                    fetching.add(origin)
                    self._start(Held(shop_budget, origin + ROBOTS_PATH, None), token)
                return None
            if refusal := shop_budget.permission.refusal(url):
                return refusal
        return self._take_token(shop_budget)

    def _can_take_order(self, shop_budget: ShopBudget) -> bool:
        shop, load = shop_budget.shop, self.fetcher_state.load
        busy = shop.render and load[shop.name] >= _JOBS_PER_RENDERED_SHOP
        return not busy and self._can_start(shop_budget)

    def _can_start(self, shop_budget: ShopBudget) -> bool:
        return (
            len(self.jobs) < self.room
            and self.fetcher_state.load[shop_budget.shop.name] < _JOBS_PER_SHOP
            and shop_budget.next_send_s(self.now_s) <= self.now_s + LOOK_AHEAD_S
        )

    def _take_token(self, shop_budget: ShopBudget) -> Token | None:
        time_s = shop_budget.next_send_s(self.now_s)
        if time_s > self.now_s + LOOK_AHEAD_S:
            return None
        number = next(self.numbers)
        expiry_s = shop_budget.grant(number, time_s)
        return Token(shop_budget.shop.name, number, time_s, expiry_s, shop_budget.shop.market)

    def _start(self, held: Held, answer: Token | Failure, endpoint: str = "") -> None:
        shop_budget, url, waiting = held
        job = Job(
            next(self.numbers),
            shop_budget.shop.name,
            url,
            waiting.order if waiting else None,
            answer,
            shop_budget.hints,
            shop_budget.shop.shortcut,
            endpoint,
            shop_budget.shop.render,
            self.fetch_generation,
            shop_budget.terms,
            suspended_layouts=shop_budget.state.suspended_layouts(self.now),
            in_full=waiting is not None and self.given.overtakes(waiting.order),
        )
        self.jobs.append(job)
        shop_budget.last_fetcher = self.fetcher_state.alias
        self.fetcher_state.jobs[job.id] = held
        self.fetcher_state.load[job.shop] += 1
