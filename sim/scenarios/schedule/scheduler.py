"""Lowtide's own scheduling rules on a virtual clock, with heaps in place of the database's indexes.

Each token goes where `Spender` says, and each fetch passes through the functions that a shard
calls. It starts knowing nothing of how prices move.
"""

import heapq
import random
from collections import Counter, deque
from collections.abc import Callable, Sequence

from lowtide.changes import PRICE, Trigger, Watch
from lowtide.ids import product_id
from lowtide.products import Product, commands, price, schedule
from lowtide.products.events import MovesLearned
from lowtide.products.product import Conditions
from lowtide.scheduling.lanes import Lane, Spender, due_after, rest
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR, SECOND
from lowtide.verification.breaker import Breaker
from sim.scenarios.schedule.scoring import Run, rearms
from sim.scenarios.schedule.world import FETCHES_A_PRODUCT_PER_DAY, UNTRACKED_A_PRODUCT, Good

_START = 1000 * DAY  # the virtual clock's reading at the world's time 0
_REFIT_EVERY = HOUR // 2
_BREAKER = Breaker("")


class Scheduler:
    def __init__(self, goods: Sequence[Good], seed: int) -> None:
        self._goods, self._shop = goods, Shop()
        self._rate = len(goods) * FETCHES_A_PRODUCT_PER_DAY / DAY * SECOND
        self._heaps: dict[Lane, list[tuple[int, int]]] = {
            Lane.HOT: [],
            Lane.TRACKED: [],
            Lane.EXTRA: [],
        }
        self._armed = [[True] * len(good.targets) for good in goods]
        self._census: Counter[str] = Counter()
        self._keys: list[list[str]] = [[] for _ in goods]
        self._run = Run([[] for _ in goods], 0, 0, 0, 0)

        untracked, period = len(goods) * UNTRACKED_A_PRODUCT, due_after(Lane.UNTRACKED, self._shop)
        self._untracked = deque(_START - period + period * n // untracked for n in range(untracked))
        self._census[Lane.UNTRACKED] = untracked
        self._products = [
            commands.create(product_id(str(n)), "http://shop.test/", Lane.TRACKED, 0)
            for n in range(len(goods))
        ]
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
        for n in range(len(goods)):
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
            heads = {lane: since for lane, since in self._heads() if since + rests[lane] <= now}
            if not heads:
                continue
            lane = spender.choose(heads, now, shop)
            run.fetches += 1
            if lane is Lane.UNTRACKED:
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

    def _fetch(self, n: int, now: int) -> None:
        product, good, run = self._products[n], self._goods[n], self._run
        run.longest_wait = max(run.longest_wait, now - product.schedule.since)
        if product.schedule.tier is Lane.HOT:
            run.longest_hot_wait = max(run.longest_hot_wait or 0, now - product.schedule.since)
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
        self._file(n)

    def _confirm(self, product: Product, cents: int, now: int) -> None:
        conditions = Conditions(self._shop, _BREAKER, now, 0)
        for event in price.confirm(product, cents, None, now, conditions):
            if isinstance(event, MovesLearned):
                self._census.update(event.counts)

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
