"""A catalog's first run at one large shop, by Lowtide's own rules on a virtual clock.

It starts knowing only the products' links, in no order. A twentieth of the tiles say "from".
"""

import random
from collections import Counter, deque
from decimal import Decimal

from msgspec import Struct

from lowtide.ids import product_id
from lowtide.observations import Observation
from lowtide.products import Product, commands, leads, listings, outcomes
from lowtide.products.events import Events, OfferMade
from lowtide.products.offers import Listed
from lowtide.products.product import Conditions
from lowtide.reading import ListedOffer
from lowtide.scheduling.lanes import Lane, Spender
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR, SECOND
from lowtide.verification.breaker import Breaker
from sim.scenarios.schedule.categories import address, after
from sim.scenarios.schedule.lists import Lists

_START = 1000 * DAY
_PAGES_A_CATEGORY = 10
_FROM_ONE_IN = 20
_REFIT_EVERY = 5 * SECOND


class Covered(Struct):
    products: int
    hours: float
    list_requests: int
    product_requests: int
    by_source: dict[str, int]
    wrong_prices: int


class FirstRun:
    def __init__(self, count: int, per_page: int, delay: int, seed: int) -> None:
        self._per_page, self._delay, self._shop = per_page, delay, Shop()
        self._counts: Counter[str] = Counter()
        self._lists = Lists(self._page, self._shop, self._counts)
        self._plan = SchedulePlan.of({}, self._shop, SECOND / delay)
        self._sources: Counter[str] = Counter()
        self._wrong = 0
        self._products = [
            commands.create(product_id(str(n)), f"http://shop.test/p/{n}", Lane.NEW, _START)
            for n in range(count)
        ]
        for product in self._products:
            listed = Listed("item", product.url, run=1, since=_START, by_list=True)
            listings.enlist(product, listed, _START, self._shop)
        self._waiting = deque(random.Random(seed).sample(self._products, count))

    def run(self) -> Covered:
        spender, shop, now, fitted_at, singles = Spender(), self._shop, _START, _START, 0
        while self._sources.total() < len(self._products):
            now += self._delay
            if now - fitted_at >= _REFIT_EVERY:
                fitted_at, self._plan = now, SchedulePlan.of(self._counts, shop, self._plan.rate)
            while self._waiting[0].schedule.lane is not Lane.NEW:
                self._waiting.popleft()
            lane = spender.choose({Lane.NEW: _START, **dict(self._lists.heads(now))}, now, shop)
            conditions = Conditions(shop, Breaker(""), now, 0)
            if lane is Lane.NEW:
                singles += 1
                self._fetch(self._waiting[0], conditions)
                continue
            for product, tile in self._lists.read(lane, self._plan, now):
                keys = product.count_keys()
                events = leads.on_tile(product, tile, self._plan.proof, conditions)
                self._file(product, keys, events, now)
        hours, requests = (now - _START) / HOUR, self._lists.requests
        return Covered(len(self._products), hours, requests, singles, self._sources, self._wrong)

    def _fetch(self, product: Product, conditions: Conditions) -> None:
        n, keys, now = _number(product), product.count_keys(), conditions.now
        events = leads.on_lists(product, (address(n // self._per_page // _PAGES_A_CATEGORY, 1),))
        seen = Observation(_cents(n), "USD", "in_stock", support=2)
        fetch = outcomes.Fetch(product.schedule.order + 1, 0, now, seen, {}, ())
        self._file(product, keys, events + outcomes.on_outcome(product, fetch, conditions), now)

    def _file(self, product: Product, keys: list[str], events: Events, now: int) -> None:
        self._counts.subtract(keys)
        self._counts.update(product.count_keys())
        self._lists.carry_out(product, events, self._plan, now)
        for event in events:
            if isinstance(event, OfferMade) and event.listed.run:
                self._sources[event.offer.source] += 1
                self._wrong += event.offer.cents != _cents(_number(product))

    def _page(self, url: str, _: int) -> tuple[list[tuple[Product, ListedOffer]], str | None]:
        category, page = map(int, url.split("/")[-2:])
        first = (category * _PAGES_A_CATEGORY + page - 1) * self._per_page
        tiles = []
        for n, product in enumerate(self._products[first : first + self._per_page], first):
            is_from = n % _FROM_ONE_IN == 0
            price = Decimal(_cents(n) - 300 * is_from) / 100
            tiles.append((product, ListedOffer(product.url, price, "USD", is_from=is_from)))
        return tiles, after(url) if tiles and page < _PAGES_A_CATEGORY else None


def _number(product: Product) -> int:
    return int(product.url.rpartition("/")[2])


def _cents(n: int) -> int:
    return 1000 + n % 9000
