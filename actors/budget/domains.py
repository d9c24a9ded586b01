"""The limit that all shops under one registrable domain share, on top of their own.

Shops keep their names, and with them their settings, markets and stored state. A domain has
nothing stored: its limit follows from the settings, and its lease is those of its shops.
"""

from collections.abc import Iterable

from lowtide.scheduling.shop_state import Controls
from lowtide.scheduling.tokens import LOOK_AHEAD_S, Limit, TokenPool
from lowtide.settings import Settings, Shop

_DEFAULT_RATE = Shop().requests_per_second


class Domain:
    def __init__(self) -> None:
        self.pool = TokenPool()
        self.shops: set[str] = set()  # those that the budget holds now
        self.rates: dict[str, float] = {}  # by shop: the limits that the operator has set
        self.limit = Limit.of(_DEFAULT_RATE).with_slack()
        self.out_of_turn = 0  # how many of its latest tokens went to shops with priority orders

    @property
    def interval_s(self) -> float:
        return self.limit.window_s / self.limit.sends

    def is_spent(self, now_s: float) -> bool:
        return self.pool.next_send_s(self.limit, now_s) > now_s + LOOK_AHEAD_S

    def set_rate(self, shop: str, rate: float | None) -> None:
        if rate is None:
            self.rates.pop(shop, None)
        else:
            self.rates[shop] = rate
        # The highest, so that each shop can reach its setting and none adds to another's.
        self.limit = Limit.of(max(self.rates.values(), default=_DEFAULT_RATE)).with_slack()


def shops_under(domains: Iterable[Domain]) -> set[str]:
    return {shop for domain in domains for shop in domain.shops}


class Domains:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._domains: dict[str, Domain] = {}
        for name in settings.shops:
            self.control(Controls(name))

    def control(self, controls: Controls) -> list[Domain]:
        """Returns the domains whose limit it changed."""
        shop = controls.resolve(self._settings)
        is_set = shop.name in self._settings.shops or controls.requests_per_second is not None
        before = {domain: domain.limit for domain in self._of(shop)}
        for domain in before:
            domain.set_rate(shop.name, shop.requests_per_second if is_set else None)
        return [domain for domain, limit in before.items() if domain.limit != limit]

    def _of(self, shop: Shop) -> list[Domain]:
        names = self._settings.domains_of(shop)
        return [self._domains.setdefault(name, Domain()) for name in names]

    def join(self, shop: Shop) -> list[Domain]:
        domains = self._of(shop)
        for domain in domains:
            domain.shops.add(shop.name)
        return domains

    def leave(self, shop: Shop) -> None:
        for name in self._settings.domains_of(shop):
            domain = self._domains[name]
            domain.shops.remove(shop.name)
            if not (domain.shops or domain.rates):
                del self._domains[name]
