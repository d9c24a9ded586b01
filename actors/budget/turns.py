"""The order in which shops are offered a fetcher's room, and a shared domain's tokens."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from math import inf

from actors.budget.domains import Domain
from actors.budget.shop_budget import ShopBudget
from actors.core.waiting import Agenda
from lowtide.scheduling.tokens import LOOK_AHEAD_S

_SHOPS_PER_ROUND = 1000
_LOOK_AGAIN_S = 0.03


class Turns:
    """Shops that someone waits on go first, and then the longest unserved."""

    def __init__(self, shops: Mapping[str, ShopBudget]) -> None:
        self._shops = shops
        self._agenda: Agenda[str] = Agenda()
        self._due: Agenda[str] = Agenda()  # by the expiry of each one's latest token

    def add(self, shop: str, time_s: float) -> None:
        self._agenda.add(shop, time_s)

    def next_s(self, now_s: float) -> float:
        soon_s = now_s + _LOOK_AGAIN_S if self._due.first() < inf else inf
        return min(self._agenda.first(), soon_s)

    def round(self, now_s: float, has_room: Callable[[], bool]) -> Iterator[ShopBudget]:
        """Each shop whose turn it is. One that has work left afterwards is given another."""
        ahead: Counter[Domain] = Counter()
        for shop_budget in self._in_order(now_s, has_room):
            if not shop_budget.has_work or shop_budget.shop.paused:
                continue
            yield shop_budget
            next_s = shop_budget.next_send_s(now_s) - LOOK_AHEAD_S
            # Far back in a domain's line, it sleeps for half the time until its turn can come.
            held_by = [each for each in shop_budget.domains if each.is_spent(now_s)]
            line_s = max((ahead[each] // 2 * each.interval_s for each in held_by), default=0)
            if shop_budget.is_only_held_by_domains(now_s):
                ahead.update(held_by)
            self.add(shop_budget.shop.name, max(next_s + line_s, now_s + _LOOK_AGAIN_S))

    def _in_order(self, now_s: float, has_room: Callable[[], bool]) -> Iterator[ShopBudget]:
        awaited = []
        for name in self._agenda.take(now_s, limit=len(self._shops) + _SHOPS_PER_ROUND):
            if shop_budget := self._shops.get(name):
                if shop_budget.goes_first:
                    awaited.append(shop_budget)
                else:
                    self._due.add(name, shop_budget.expiry_s)
        yield from sorted(awaited, key=lambda each: each.expiry_s)
        for _ in range(_SHOPS_PER_ROUND):
            if not has_room() or self._due.first() == inf:
                return
            (name,) = self._due.take(inf, limit=1)
            if name in self._shops:
                yield self._shops[name]
