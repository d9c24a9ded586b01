"""The poller's work on the pages of lists, and its share of their shops' counts."""

from collections import Counter
from collections.abc import Callable

from actors.core.context import Context
from actors.core.messages import ListAsked, ListNamed
from actors.core.roster import POLLER
from actors.core.turn import Turn
from actors.shard.products.memory import Memory
from lowtide.lists import pages
from lowtide.scheduling.list_counts import SAVED
from lowtide.scheduling.shop_counts import ShopCounts
from lowtide.settings import Shop
from lowtide.sources.polls import Polled, PollState
from lowtide.urls import host_of
from storage.tables.products import SHOP_COUNTS, shop_counts_key
from storage.tables.shops import POLLS, read_shop


class Lists:
    def __init__(self, context: Context, store: Callable[[Turn, PollState], None]) -> None:
        self._context, self._store = context, store
        self._memory = Memory(POLLER, context)

    async def is_wanted(self, state: PollState, now: int) -> bool:
        plan = await self._memory.plan(host_of(state.poll.url), now)
        return pages.is_wanted(state, plan, await self._shop(state))

    async def named(self, turn: Turn, message: ListNamed) -> None:
        url, products = message.url, [message.subject]
        known = await turn.get(POLLS, pages.page_id(url))
        shop = self._context.settings.shop_for(url)
        state = pages.named(known, url, products, shop, turn.now, asked=message.asked)
        await self._put(turn, known, state)

    async def give(self, turn: Turn, shop: Shop) -> None:
        for url in shop.list_pages:
            known = await turn.get(POLLS, pages.page_id(url))
            await self._put(turn, known, pages.given(known, url, shop, turn.now))

    async def ask(self, turn: Turn, message: ListAsked) -> None:
        if (known := await turn.get(POLLS, message.page)) and known.place and known.place.held > 1:
            await self._put(turn, known, pages.ask(known, turn.now))

    async def postpone(self, turn: Turn, id: str) -> None:
        if known := await turn.get(POLLS, id):
            shop = await self._shop(known)
            await self._put(turn, known, pages.postponed(known, shop, turn.now))

    async def settle(self, turn: Turn, state: PollState, polled: Polled) -> None:
        shop, worth = await self._shop(state), polled.worth
        after = pages.after(state, polled, shop, turn.now)
        await self._put(turn, state, after, saved=(worth.checks if worth else 0) - 1)
        if worth is not None:
            known = await turn.get(POLLS, pages.next_id(state))
            if further := pages.following(state, worth, known, shop, turn.now):
                await self._put(turn, known, further)

    async def _shop(self, state: PollState) -> Shop:
        """Never from a cache: an admin may have named the list a moment ago."""
        return (await read_shop(self._context.db, self._context.settings, state.poll.shop)).shop

    async def _put(self, turn: Turn, old: PollState | None, new: PollState, saved: int = 0) -> None:
        if new == old:
            return
        host = host_of(new.poll.url)
        self._store(turn, pages.in_lane(new, await self._memory.plan(host, turn.now)))
        before, after = pages.count_keys(old), pages.count_keys(new)
        if saved or before != after:
            stored = await turn.get(SHOP_COUNTS, shop_counts_key(host, POLLER))
            counts = Counter(stored.counts if stored else {})
            counts.subtract(before)
            counts.update({**after, SAVED: saved})
            turn.put(SHOP_COUNTS, ShopCounts(host, POLLER, {k: n for k, n in counts.items() if n}))
