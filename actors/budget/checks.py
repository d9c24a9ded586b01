"""Pages that a caller waits for: a person's check, or a search's survey. Nothing is stored."""

import asyncio
from collections.abc import Callable

from actors.budget.protocol import QUEUE_MIN, Order
from actors.budget.shop_budget import Queue, ShopBudget
from actors.core.context import Context
from lowtide.catalog.finding.survey import Kind, Survey
from lowtide.observations import Cause, Failure
from lowtide.reading import Hints, Reading
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Shop
from lowtide.times import SECOND, in_words
from storage.tables.shops import read_shop

CHECK_WAIT_S = 120

_QUEUE = (Lane.PRIORITY, "checks")  # where other queues have a shard's name
_SURVEYS = (Lane.NEW, "surveys")
_WAITING_MAX = 200

Result = Reading | Survey | Failure


class Checks:
    def __init__(self, context: Context, shop_budget: Callable[[Shop], ShopBudget]) -> None:
        self._context, self._budget_for = context, shop_budget
        self._waiting: dict[str, asyncio.Future[Result]] = {}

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
        found = await self._fetch(_QUEUE, Order(self._new_id(), 0, url, now, check=hints))
        assert not isinstance(found, Survey)
        late = f"the shop is slow, or its limit left no room in {in_words(CHECK_WAIT_S * SECOND)}"
        return found or Failure(Cause.UNREACHABLE, late)

    async def survey(self, url: str, kind: Kind) -> Survey | Failure | None:
        """It goes ahead of other first fetches, since a search asks for one page at a time."""
        found = await self._fetch(
            _SURVEYS, Order(self._new_id(), 0, url, 0, check=Hints(), survey=kind)
        )
        assert not isinstance(found, Reading)
        return found

    def _new_id(self) -> str:
        return f"check-{self._context.random.getrandbits(64):x}"

    async def _fetch(self, queue: Queue, order: Order) -> Result | None:
        id, shop_budget = (
            order.product,
            self._budget_for(self._context.settings.shop_for(order.url)),
        )
        self._waiting[id] = asyncio.get_running_loop().create_future()
        shop_budget.enqueue(queue, [order])
        try:
            return await asyncio.wait_for(self._waiting[id], CHECK_WAIT_S)
        except TimeoutError:
            return None
        finally:
            del self._waiting[id]
            shop_budget.withdraw(queue, id)

    def receive(self, results: dict[str, Result]) -> None:
        for id, result in results.items():
            if (answer := self._waiting.get(id)) and not answer.done():
                answer.set_result(result)
