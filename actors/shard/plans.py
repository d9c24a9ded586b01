"""Keeps what is worked out from each host's census, and refits it now and then."""

from actors.core.context import Context
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.times import SECOND
from storage.tables.products import read_shop_counts
from storage.tables.shops import read_shop

_REFIT_AFTER = 5 * SECOND


class SchedulePlanCache:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._fitted_at = 0
        self._fits: dict[str, SchedulePlan] = {}

    async def of(self, host: str, now: int) -> SchedulePlan:
        if abs(now - self._fitted_at) > _REFIT_AFTER:
            self._fitted_at, self._fits = now, {}
        if host not in self._fits:
            db, settings = self._context.db, self._context.settings
            shop, state = await read_shop(db, settings, settings.shop_at(host).name)
            self._fits[host] = SchedulePlan.of(
                await read_shop_counts(db, host), shop, state.usual_rate(shop)
            )
        return self._fits[host]
