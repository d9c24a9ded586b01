"""A shop's category pages, and how their tiles go wrong. The figures are assumptions."""

import random
from collections.abc import Sequence

from lowtide.times import HOUR, MINUTE
from sim.scenarios.schedule.world import UNTRACKED_A_PRODUCT, Good

# How far each of the world's shops has its tiles behind its pages. One shows no prices in lists.
LAGS = (5 * MINUTE, 15 * MINUTE, 30 * MINUTE, 2 * HOUR, None)
TILES_A_PAGE = 48

_PAGES_A_CATEGORY = 5
_FROM_SHARE = 0.1  # of products, whose tiles show a cheaper variant's price
_FROZEN_SHARE = 0.02  # whose tiles never change
_FLASH_SHARE = 0.001  # of all sightings, which show half the price


class Categories:
    """People track more in popular categories, and nearer their first pages."""

    def __init__(self, goods: Sequence[Good], lag: int | None, seed: int) -> None:
        self._goods, self._lag, self._dice = goods, lag, random.Random(seed)
        dice, a_category = self._dice, TILES_A_PAGE * _PAGES_A_CATEGORY
        count = -(-len(goods) * (1 + UNTRACKED_A_PRODUCT) // a_category)
        weights = {
            (category, page): interest / page
            for category in range(count)
            for interest in [dice.lognormvariate(0, 1)]
            for page in range(1, _PAGES_A_CATEGORY + 1)
        }
        self._shown: dict[str, list[int]] = {address(*place): [] for place in weights}
        self.category_of: list[str] = []
        while len(self.category_of) < len(goods):
            for place in dice.choices(list(weights), list(weights.values()), k=len(goods)):
                page = self._shown[address(*place)]
                if len(page) < TILES_A_PAGE and len(self.category_of) < len(goods):
                    page.append(len(self.category_of))
                    self.category_of.append(address(place[0], 1))
        self._luck = [dice.random() for _ in goods]

    def page(self, url: str, time: int) -> tuple[list[tuple[int, int]], str | None]:
        """Each tracked product's number and the cents on its tile, and the next page."""
        if self._lag is None:
            return [], None
        further = after(url)
        tiles = [(n, self._cents(n, max(time - self._lag, 0))) for n in self._shown[url]]
        return tiles, further if further in self._shown else None

    def _cents(self, n: int, time: int) -> int:
        luck = self._luck[n]
        cents = self._goods[n].price_at(0 if luck < _FROZEN_SHARE else time)
        if luck > 1 - _FROM_SHARE:
            return cents * 4 // 5
        return cents // 2 if self._dice.random() < _FLASH_SHARE else cents


def address(category: int, page: int) -> str:
    return f"http://shop.test/c/{category}/{page}"


def after(url: str) -> str:
    start, _, page = url.rpartition("/")
    return f"{start}/{int(page) + 1}"
