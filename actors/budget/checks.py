"""Pages that someone wants read at once. They wait as priority orders, and nothing is stored."""

import asyncio
from collections.abc import Callable

from actors.budget.protocol import QUEUE_MIN, Order
from actors.budget.shop_budget import ShopBudget
from actors.core.context import Context
from lowtide.observations import Cause, Failure
from lowtide.reading import Hints, Reading
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Shop
from lowtide.times import SECOND, in_words
from storage.tables.shops import read_shop

CHECK_WAIT_S = 120

_QUEUE = (Lane.PRIORITY, "checks")  # where other queues have a shard's name
_WAITING_MAX = 200


class Checks:
    def __init__(self, context: Context, shop_budget: Callable[[Shop], ShopBudget]) -> None:
        self._context, self._budget_for = context, shop_budget
        self._waiting: dict[str, asyncio.Future[Reading | Failure]] = {}

    async def read(self, url: str, hints: Hints) -> Reading | Failure:
        context, now = self._context, self._context.clock.now()
        listed = context.settings.shop_for(url)
        shop, state = await read_shop(context.db, context.settings, listed.name)
        if shop.paused:
            return Failure(Cause.FORBIDDEN, f"{shop.name} is paused")
        if (left := state.backoff.until - now) > CHECK_WAIT_S * SECOND:
            return Failure(Cause.BLOCKED, f"the shop pushed back; try again in {in_words(left)}")
        shop_budget = self._budget_for(listed)
        if shop_budget.queued(_QUEUE) >= QUEUE_MIN or len(self._waiting) >= _WAITING_MAX:
            return Failure(Cause.UNREACHABLE, "too many checks are waiting; try again shortly")
        id = f"check-{context.random.getrandbits(64):x}"
        self._waiting[id] = asyncio.get_running_loop().create_future()
        shop_budget.enqueue(_QUEUE, [Order(id, 0, url, now, check=hints)])
        try:
            return await asyncio.wait_for(self._waiting[id], CHECK_WAIT_S)
        except TimeoutError:
            late = (
                f"the shop is slow, or its limit left no room in {in_words(CHECK_WAIT_S * SECOND)}"
            )
            return Failure(Cause.UNREACHABLE, late)
        finally:
            del self._waiting[id]
            shop_budget.withdraw(_QUEUE, id)

    def receive(self, results: dict[str, Reading | Failure]) -> None:
        for id, result in results.items():
            if (answer := self._waiting.get(id)) and not answer.done():
                answer.set_result(result)
