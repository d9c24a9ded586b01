"""What a shard remembers of shops between turns. Losing it costs a few extra fetches at most."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from actors.core.context import Context
from lowtide.scheduling.allowance import Allowance
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.times import SECOND
from storage.tables.products import counts_by_host
from storage.tables.shops import read_shops

_WAIT_WEIGHT = 0.1
_REPLAN_AFTER_MIN, _REPLAN_AFTER_MAX = 5 * SECOND, 60 * SECOND
_PLANS_A_SECOND = 40  # one costs as much as an outcome, so with many shops they are kept longer


@dataclass
class Memory:
    shard: str
    context: Context
    # By shop: ordinary readings that its breaker has not been told of yet.
    steady: Counter[str] = field(default_factory=Counter)
    allowances: dict[tuple[str, str], Allowance] = field(default_factory=dict)  # by shop and use
    # By host and tier: the usual time between fetches.
    waits: dict[tuple[str, str], float] = field(default_factory=dict)
    _plans: dict[str, SchedulePlan] = field(default_factory=dict)  # by host
    _planned_at: int = 0

    async def load_plans(self, hosts: Iterable[str], now: int) -> None:
        """Reads in one go what `plan` will be asked for."""
        kept_for = min(len(self._plans) * SECOND // _PLANS_A_SECOND, _REPLAN_AFTER_MAX)
        if abs(now - self._planned_at) > max(kept_for, _REPLAN_AFTER_MIN):
            self._planned_at, self._plans = now, {}
        db, settings = self.context.db, self.context.settings
        names = {host: settings.shop_name_at(host) for host in hosts if host not in self._plans}
        if names:
            shops = await read_shops(db, settings, dict.fromkeys(names.values()))
            for host, counts in (await counts_by_host(db, names)).items():
                shop, state = shops[names[host]]
                self._plans[host] = SchedulePlan.of(counts, shop, state.usual_rate(shop))

    async def plan(self, host: str, now: int) -> SchedulePlan:
        await self.load_plans((host,), now)
        return self._plans[host]

    def allows(self, shop: str, use: str, per_second: float, burst: int, now: int) -> bool:
        allowance = self.allowances.setdefault((shop, use), Allowance())
        return allowance.take(now, per_second / self.context.settings.actors.shards, burst)

    def note_wait(self, host: str, tier: str, waited: int) -> None:
        usual = self.waits.get((host, tier), waited)
        self.waits[host, tier] = usual + (waited - usual) * _WAIT_WEIGHT
