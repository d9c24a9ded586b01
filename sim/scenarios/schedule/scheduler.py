"""Lowtide's own scheduling rules on a virtual clock, with heaps in place of the database's indexes.

Each token goes where `Spender` says, and each fetch passes through the functions that a shard
calls. It starts knowing nothing of how prices move.
"""

import heapq
import random
from collections import Counter, deque
from collections.abc import Callable, Sequence
from decimal import Decimal

from lowtide.changes import PRICE, Trigger, Watch
from lowtide.ids import product_id
from lowtide.products import Product, commands, leads, price, schedule
from lowtide.products.product import Conditions, Confirmed
from lowtide.reading import ListedOffer
from lowtide.scheduling.lanes import Lane, Spender, due_after, rest
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR, SECOND
from lowtide.verification.breaker import Breaker
from sim.scenarios.schedule.categories import Categories
from sim.scenarios.schedule.lists import Lists
from sim.scenarios.schedule.scoring import Run, rearms
from sim.scenarios.schedule.world import FETCHES_A_PRODUCT_PER_DAY, UNTRACKED_A_PRODUCT, Good

_START = 1000 * DAY  # the virtual clock's reading at the world's time 0
_REFIT_EVERY = HOUR // 2
_BREAKER = Breaker("")


class Scheduler:
    def __init__(
        self, goods: Sequence[Good], seed: int, categories: Categories | None = None
    ) -> None:
        self._goods, self._shop, self._categories = goods, Shop(), categories
        self._rate = len(goods) * FETCHES_A_PRODUCT_PER_DAY / DAY * SECOND
        self._heaps: dict[Lane, list[tuple[int, int]]] = {
            lane: [] for lane in (Lane.HOT, Lane.TRACKED, Lane.EXTRA, Lane.PRIORITY, Lane.NEW)
        }
        self._hot_checks: dict[int, int] = {}  # by product: its last check, if it was hot then
        self._wakes: list[tuple[int, int]] = []
        self._armed = [[True] * len(good.targets) for good in goods]
        self._census: Counter[str] = Counter()
        self._lists = Lists(self._page, self._shop, self._census)
        self._fit = SchedulePlan.of({}, self._shop, self._rate)
        self._keys: list[list[str]] = [[] for _ in goods]
        self._run = Run([[] for _ in goods], 0, 0, 0, 0)

        untracked, period = len(goods) * UNTRACKED_A_PRODUCT, due_after(Lane.UNTRACKED, self._shop)
        self._untracked = deque(_START - period + period * n // untracked for n in range(untracked))
        self._census[Lane.UNTRACKED] = untracked
        self._products = [
            commands.create(product_id(str(n)), "http://shop.test/", Lane.TRACKED, 0)
            for n in range(len(goods))
        ]
        self._numbers = {product.id: n for n, product in enumerate(self._products)}
        for n, product in enumerate(self._products):
            self._confirm(product, goods[n].prices[0], _START)
            product.watch = self._watch(n)
        dice = random.Random(seed)
        for _ in range(3):  # each pass counts what the last one decided
            self._fit = SchedulePlan.of(self._census, self._shop, self._rate)
            for n, product in enumerate(self._products):
                self._file(n)
                usual = product.schedule.pace or due_after(product.schedule.tier, self._shop)
                product.schedule.since = _START - dice.randrange(usual)
        for n, product in enumerate(self._products):
            product.price.confirmed = Confirmed(goods[n].prices[0], None, product.schedule.since)
            self._file(n)

    def run(self, days: int, progress: Callable[[int], None]) -> Run:
        spender, shop, run = Spender(), self._shop, self._run
        rests = {lane: rest(lane, shop) for lane in Lane}
        fitted_at = _START
        for token in range(int(days * DAY * self._rate / SECOND)):
            now = _START + int(token * SECOND / self._rate)
            if now - fitted_at >= _REFIT_EVERY:
                fitted_at, self._fit = now, SchedulePlan.of(self._census, shop, self._rate)
                progress((now - _START) // DAY)
            self._wake(now)
            heads = {lane: since for lane, since in self._heads() if since + rests[lane] <= now}
            lists = {
                lane: since
                for lane, since in self._lists.heads(now)
                if since < heads.get(lane, since + 1)
            }
            heads |= lists
            if not heads:
                continue
            lane = spender.choose(heads, now, shop)
            run.fetches += 1
            if lane in lists:
                self._read_list(lane, now)
            elif lane is Lane.UNTRACKED:
                run.untracked_interval = max(
                    run.untracked_interval, now - self._untracked.popleft()
                )
                self._untracked.append(now)
            else:
                self._fetch(heapq.heappop(self._heaps[lane])[1], now)
        return run

    def _heads(self) -> list[tuple[Lane, int]]:
        heads = [(Lane.UNTRACKED, self._untracked[0])]
        for lane, heap in self._heaps.items():
            while heap and self._products[heap[0][1]].schedule.place_in(lane) != heap[0][0]:
                heapq.heappop(heap)
            if heap:
                heads.append((lane, heap[0][0]))
        return heads

    def _wake(self, now: int) -> None:
        while self._wakes and self._wakes[0][0] <= now:
            at, n = heapq.heappop(self._wakes)
            if self._products[n].schedule.wake_at == at:
                schedule.wake(self._products[n], now)
                self._file(n)

    def _page(self, url: str, now: int) -> tuple[list[tuple[Product, ListedOffer]], str | None]:
        assert self._categories is not None
        tiles, further = self._categories.page(url, now - _START)
        offers = [(self._products[n], ListedOffer("", Decimal(c) / 100, "USD")) for n, c in tiles]
        return offers, further

    def _read_list(self, lane: Lane, now: int) -> None:
        conditions = Conditions(self._shop, _BREAKER, now, 0)
        for product, tile in self._lists.read(lane, self._fit, now):
            events = leads.on_tile(product, tile, self._fit.proof, conditions)
            self._lists.carry_out(product, events, self._fit, now)
            self._checked(self._numbers[product.id], now)

    def _fetch(self, n: int, now: int) -> None:
        product, good, run = self._products[n], self._goods[n], self._run
        # Since its own last fetch, whatever has stood in for others.
        own = product.confirmed.at if product.confirmed else _START
        run.longest_wait = max(run.longest_wait, now - own)
        if self._categories and leads.seeks_lists(product):
            named = leads.on_lists(product, (self._categories.category_of[n],))
            self._lists.carry_out(product, named, self._fit, now)
        if (checked := self._hot_checks.get(n)) is not None and product.schedule.tier is Lane.HOT:
            run.longest_hot_wait = max(run.longest_hot_wait or 0, now - checked)
        before, cents = product.buyable, good.price_at(now - _START)
        self._confirm(product, cents, now)
        if cents != before:
            run.sightings[n].append((now - _START, cents))
            self._armed[n] = [
                rearms(cents, target) or (armed and cents > target)
                for target, armed in zip(good.targets, self._armed[n], strict=True)
            ]
            product.watch = self._watch(n)
        schedule.after_outcome(product, now, self._shop)
        self._checked(n, now)

    def _checked(self, n: int, now: int) -> None:
        self._file(n)
        if self._products[n].schedule.tier is Lane.HOT:
            self._hot_checks[n] = now
        else:
            self._hot_checks.pop(n, None)

    def _confirm(self, product: Product, cents: int, now: int) -> None:
        conditions = Conditions(self._shop, _BREAKER, now, 0)
        events = leads.settle(product, cents, None, now, self._shop)
        events += price.confirm(product, cents, None, now, conditions)
        self._lists.carry_out(product, events, self._fit, now)

    def _watch(self, n: int) -> Watch:
        targets = zip(self._goods[n].targets, self._armed[n], strict=True)
        triggers = tuple(Trigger(PRICE, "<=", target) for target, armed in targets if armed)
        watch = Watch(len(self._armed[n]))
        watch.aim(triggers, 1)
        for trigger in triggers:
            watch.include(trigger)
        return watch

    def _file(self, n: int) -> None:
        product = self._products[n]
        schedule.retier(product, self._fit)
        if (keys := product.count_keys()) != self._keys[n]:
            self._census.subtract(self._keys[n])
            self._census.update(keys)
            self._keys[n] = keys
        for lane in (product.schedule.lane, Lane.EXTRA):
            if (since := product.schedule.place_in(lane)) is not None:
                heapq.heappush(self._heaps[lane], (since, n))
        if product.schedule.wake_at is not None:
            heapq.heappush(self._wakes, (product.schedule.wake_at, n))
