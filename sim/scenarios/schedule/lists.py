"""The poller's and the fetcher's rules for lists, with heaps in place of the database."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator

from lowtide.lists import pages, weighing
from lowtide.products import Product
from lowtide.products.events import Events, ListsNamed, MovesLearned, TileJudged
from lowtide.reading import ListedOffer
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.list_counts import DOUBT, doubt_after
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.settings import Shop
from lowtide.sources.polls import PROMISED, Polled, PollState

# A page's tiles and the next page's address, by its own address and the time.
Site = Callable[[str, int], tuple[list[tuple[Product, ListedOffer]], str | None]]


class Lists:
    def __init__(self, site: Site, shop: Shop, counts: Counter[str]) -> None:
        self._site, self._shop, self._counts = site, shop, counts
        self._states: dict[str, PollState] = {}
        self._due: dict[Lane, list[tuple[int, str]]] = {PROMISED: [], Lane.EXTRA: []}
        self.requests = 0

    def carry_out(self, product: Product, events: Events, plan: SchedulePlan, now: int) -> None:
        for event in events:
            match event:
                case MovesLearned():
                    self._counts.update(event.counts)
                case TileJudged():
                    self._counts[DOUBT] = doubt_after(self._counts[DOUBT], missed=event.missed)
                case ListsNamed():
                    for url in event.urls:
                        known, ids = self._states.get(pages.page_id(url)), [product.id]
                        state = pages.named(known, url, ids, self._shop, now, asked=event.asked)
                        self._put(state, plan)

    def heads(self, now: int) -> Iterator[tuple[Lane, int]]:
        """Each lane with a page that is due, and that page's place in it."""
        for lane, heap in self._due.items():
            while heap and heap[0][0] <= now:
                state = self._states[heap[0][1]]
                if (state.due_at, state.poll.lane) == (heap[0][0], lane):
                    yield lane, state.since(self._shop)
                    break
                heapq.heappop(heap)

    def read(self, lane: Lane, plan: SchedulePlan, now: int) -> list[weighing.Seen]:
        state, shop = self._states[heapq.heappop(self._due[lane])[1]], self._shop
        self.requests += 1
        offers, next_url = self._site(state.poll.url, now)
        told, worth = weighing.weigh(weighing.sightings(offers, now), state.poll.id, plan, shop)
        worth.next_url = next_url
        self._put(pages.after(state, Polled(worth=worth), shop, now), plan)
        known = self._states.get(pages.next_id(state))
        if further := pages.following(state, worth, known, shop, now):
            self._put(further, plan)
        return told

    def _put(self, state: PollState, plan: SchedulePlan) -> None:
        old, state = self._states.get(state.poll.id), pages.in_lane(state, plan)
        if state != old:
            self._counts.subtract(pages.count_keys(old))
            self._counts.update(pages.count_keys(state))
            self._states[state.poll.id] = state
            if not state.ended:
                heapq.heappush(self._due[state.poll.lane], (state.due_at, state.poll.id))
