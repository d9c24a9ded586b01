"""Shops' settings with an admin's overrides, for code that cannot wait for the database."""

from lowtide.settings import Settings, Shop
from storage.ports import Reader, Span
from storage.queries import pages
from storage.tables.shops import CONTROLS

_FRESH_S = 1.0


async def read_overridden(db: Reader, settings: Settings) -> dict[str, Shop]:
    """The shops that have an admin's overrides, by name."""
    return {
        shop.name: shop
        async for page in pages(db, CONTROLS, Span())
        for controls in page
        # Overrides lapse when their host is listed under a shop of another name.
        if (shop := controls.resolve(settings)).name == controls.shop
    }


class ShopCache:
    def __init__(self, db: Reader, settings: Settings) -> None:
        self._db, self._settings = db, settings
        self._overridden: dict[str, Shop] = {}
        self.intervals: dict[str, tuple[int, ...]] = {}  # of the shops where an admin changed them
        self._read_s = float("-inf")

    async def refresh(self, now_s: float) -> None:
        if now_s - self._read_s >= _FRESH_S:
            self._overridden = await read_overridden(self._db, self._settings)
            self.intervals = {
                name: _intervals(shop)
                for name, shop in self._overridden.items()
                if _intervals(shop) != _intervals(self._settings.shop_named(name))
            }
            self._read_s = now_s

    def at(self, host: str) -> Shop:
        shop = self._settings.shop_at(host)
        return self._overridden.get(shop.name, shop)


def _intervals(shop: Shop) -> tuple[int, ...]:
    return shop.min_interval, shop.hot_interval, shop.tracked_interval
