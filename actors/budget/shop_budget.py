"""All that the budget holds for one shop: its state, its tokens, and the work that waits."""

from collections import OrderedDict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from actors.budget.domains import Domain
from actors.budget.permission import Permission
from actors.budget.protocol import Ask, Order
from lowtide.observations import Failure
from lowtide.scheduling.conditional import Finding, Terms, believed, weighed
from lowtide.scheduling.lanes import Lane, Spender
from lowtide.scheduling.shop_state import RobotsFile, ShopState
from lowtide.scheduling.tokens import LOOK_AHEAD_S, Limit, TokenPool
from lowtide.settings import Shop

_OUT_OF_TURN_MAX = 2  # enough for a robots.txt and a page
_WAIT_FOR_FETCHER_S = 1.0

Queue = tuple[Lane, str]  # a lane and a shard, whose orders are kept by `since`


class Waiting(NamedTuple):
    queue: Queue
    order: Order


class ShopBudget:
    def __init__(self, shop: Shop, domains: Sequence[Domain] = ()) -> None:
        self.configure(shop)
        self.domains = domains
        self.state = ShopState(shop.name)
        self.saved: ShopState | None = None  # None until it is loaded
        self.lease_held = False
        self.active_s = 0.0  # when it last had a use for the lease
        self.expiry_s = float("-inf")  # of its latest token
        self.last_fetcher = ""  # which may still have a connection to it
        self._waiting_since_s = float("inf")  # for that fetcher
        self._pool = TokenPool()
        self.permission = Permission(shop.name)
        self.asks: list[tuple[str, Ask]] = []  # with the fetcher that asked
        self.under_way: dict[str, int] = {}  # by product: its order's `since`
        self._behind: dict[str, Waiting] = {}  # by product: the order that follows that one
        self._queues: dict[Queue, OrderedDict[str, Order]] = {}
        self._spender = Spender()
        self._next: Waiting | None = None
        self._early_misses: set[Finding] = set()  # reported before the state was loaded

    def configure(self, shop: Shop) -> None:
        self.shop, self.hints = shop, shop.reading_hints

    @property
    def limit(self) -> Limit:
        return Limit.of(self.state.rate(self.shop)).with_slack()

    @property
    def terms(self) -> Terms:
        return Terms(believed(self.state.validators), self.shop.tracked_interval)

    @property
    def has_work(self) -> bool:
        return bool(self._queues or self.asks or self._next)

    @property
    def _has_priority(self) -> bool:
        return any(lane is Lane.PRIORITY for lane, _ in self._queues) or (
            self._next is not None and self._next.queue[0] is Lane.PRIORITY
        )

    @property
    def goes_first(self) -> bool:
        """A job under way or a person waits on it. It cannot starve the others of its domain."""
        return bool(self.asks) or (
            self._has_priority
            and all(
                len(domain.shops) == 1 or domain.out_of_turn < _OUT_OF_TURN_MAX
                for domain in self.domains
            )
        )

    def is_only_held_by_domains(self, now_s: float) -> bool:
        return self._pool.next_send_s(self.limit, now_s) <= now_s + LOOK_AHEAD_S

    def waits_for_last_fetcher(self, now_s: float) -> bool:
        """Asked when another could have it. A busy shop is worth a connection from each."""
        limit = self.limit
        if limit.window_s / limit.sends <= LOOK_AHEAD_S or self._has_priority:
            return False
        self._waiting_since_s = min(self._waiting_since_s, now_s)
        # Where shops share a limit, one that waited would lose its turn.
        is_alone = all(len(domain.shops) == 1 for domain in self.domains)
        return is_alone and now_s < self._waiting_since_s + _WAIT_FOR_FETCHER_S

    @property
    def unused(self) -> bool:
        return not (self.has_work or self.under_way or self.state.leased or self.permission.unsaved)

    def next_send_s(self, now_s: float) -> float:
        """The earliest time that both its own limit and its domains' allow."""
        shared = [domain.pool.next_send_s(domain.limit, now_s) for domain in self.domains]
        return max([self._pool.next_send_s(self.limit, now_s), *shared])

    def grant(self, token: int, time_s: float) -> float:
        """Returns the token's expiry."""
        for domain in self.domains:
            domain.pool.grant(token, domain.limit, time_s)
            domain.out_of_turn = domain.out_of_turn + 1 if self._has_priority else 0
        self.expiry_s = self._pool.grant(token, self.limit, time_s)
        self._waiting_since_s = float("inf")
        return self.expiry_s

    def used(self, token: int, time_s: float, answered_s: float) -> None:
        self._pool.used(token, time_s, answered_s)
        for domain in self.domains:
            domain.pool.used(token, time_s, answered_s)

    def at_rest(self, now_s: float) -> bool:
        """None of its sends can still count against a limit, and it is not backed off."""
        return self._pool.at_rest(self.limit, now_s) and all(
            self.expiry_s + domain.limit.window_s <= now_s for domain in self.domains
        )

    def wait_for_predecessor(self, expiry_s: float) -> None:
        """An earlier budget's tokens for this shop may be used until then."""
        self.expiry_s = max(self.expiry_s, expiry_s)
        self._pool.hold_until(expiry_s + self.limit.window_s)
        for domain in self.domains:
            domain.pool.hold_until(expiry_s + domain.limit.window_s)

    def load(self, stored: ShopState, robots: list[RobotsFile], now: int, now_s: float) -> None:
        """A fetcher may have reported on this shop already, to a budget that was just replaced."""
        self.permission.load(file for file in robots if file.origin not in self.permission.unsaved)
        self.saved, stored = stored, stored.as_of(now)
        self.state = replace(
            stored,
            backoff=max(stored.backoff, self.state.backoff, key=lambda backoff: backoff.until),
            retry_at=max(stored.retry_at, self.state.retry_at),
            crawl_delay=self.permission.crawl_delay,
            misses=stored.misses | self.state.misses,
        )
        while self._early_misses:
            self.weigh(self._early_misses.pop())
        self.active_s = now_s
        self._observe_backoff(now, now_s)

    def queued(self, queue: Queue) -> int:
        return len(self._queues.get(queue, ()))

    def enqueue(self, queue: Queue, orders: Iterable[Order]) -> None:
        disordered = False
        for order in orders:
            # Of two fetches at once, nobody could tell which had seen the newer price.
            if order.product in self.under_way:
                # Only a repeat is dropped. A priority order wants a fetch that begins after it.
                if self.under_way[order.product] != order.since or queue[0] is Lane.PRIORITY:
                    self._behind[order.product] = Waiting(queue, order)
                continue
            for other in [key for key, held in self._queues.items() if order.product in held]:
                if other != queue:
                    self._remove(other, order.product)
            held = self._queues.setdefault(queue, OrderedDict())
            disordered |= bool(held) and order.since < next(reversed(held.values())).since
            held[order.product] = order
        # Only the head of a queue is looked at, so an old order must not wait behind newer ones.
        if disordered:
            by_age = sorted(self._queues[queue].items(), key=lambda each: each[1].since)
            self._queues[queue] = OrderedDict(by_age)

    def peek(self, now: int) -> Waiting | None:
        """The order that the next token goes to. It keeps that place until `pop`."""
        if self._next is None and self._queues:
            heads: dict[Lane, Waiting] = {}
            for queue, held in self._queues.items():
                order = next(iter(held.values()))
                if queue[0] not in heads or order.since < heads[queue[0]].order.since:
                    heads[queue[0]] = Waiting(queue, order)
            since = {lane: head.order.since for lane, head in heads.items()}
            self._next = heads[self._spender.choose(since, now, self.shop)]
            self._remove(self._next.queue, self._next.order.product)
            self.under_way[self._next.order.product] = self._next.order.since
        return self._next

    def pop(self) -> None:
        self._next = None

    def release(self, taken: Waiting, *, done: bool) -> None:
        """An order that was not done waits again, unless a newer one has come."""
        product = taken.order.product
        del self.under_way[product]
        if following := self._behind.pop(product, None if done else taken):
            self.enqueue(following.queue, [following.order])

    def withdraw(self, queue: Queue, product: str) -> None:
        """Drops an order, unless a fetcher has it already."""
        if self._next and self._next.order.product == product:
            self.release(self._next, done=True)
            self.pop()
        elif product in self._queues.get(queue, ()):
            self._remove(queue, product)

    def _remove(self, queue: Queue, product: str) -> None:
        del self._queues[queue][product]
        if not self._queues[queue]:
            del self._queues[queue]

    def pushed_back(self, retry_after: int, now: int, now_s: float) -> None:
        self.state = self.state.as_of(now)
        backoff = self.state.backoff.pushed_back(now, self.state.usual_rate(self.shop), retry_after)
        retry_at = min(now + retry_after, backoff.until) if retry_after else 0
        self.state = replace(
            self.state, backoff=backoff, retry_at=max(retry_at, self.state.retry_at)
        )
        self._observe_backoff(now, now_s)

    def _observe_backoff(self, now: int, now_s: float) -> None:
        until = self.state.backoff.until
        self._pool.hold_until(now_s + (until - now) / 1000)
        for domain in self.domains:
            domain.pool.hold_until(now_s + (min(self.state.retry_at, until) - now) / 1000)

    def answered(self, now: int) -> None:
        self.state = replace(self.state, backoff=self.state.backoff.answered(now))

    def weigh(self, finding: Finding) -> None:
        if self.saved is not None:
            self.state = replace(self.state, validators=weighed(self.state.validators, finding))
        elif not finding.right:
            self._early_misses.add(finding)

    def robots_fetched(self, origin: str, result: str | Failure, now: int, now_s: float) -> None:
        self.permission.fetched(origin, result, now)
        delay = self.permission.crawl_delay
        if delay > self.state.crawl_delay:
            # The request for robots.txt itself counts against the delay that it announced.
            self._pool.hold_until(now_s + delay / 1000)
        self.state = replace(self.state, crawl_delay=delay)
