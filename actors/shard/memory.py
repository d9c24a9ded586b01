"""What a shard remembers between turns. Losing it costs a few extra fetches at most."""

from collections import Counter
from dataclasses import dataclass, field

from actors.core.context import Context
from actors.shard.plans import SchedulePlanCache
from lowtide.scheduling.allowance import Allowance

_WAIT_WEIGHT = 0.1


@dataclass
class Memory:
    shard: str
    context: Context
    plans: SchedulePlanCache
    steady: Counter[str] = field(default_factory=Counter)  # by shop, not yet told to its breaker
    allowances: dict[tuple[str, str], Allowance] = field(default_factory=dict)  # by shop and use
    # By host and tier: the usual time between fetches.
    waits: dict[tuple[str, str], float] = field(default_factory=dict)

    def allows(self, shop: str, use: str, per_second: float, burst: int, now: int) -> bool:
        allowance = self.allowances.setdefault((shop, use), Allowance())
        return allowance.take(now, per_second / self.context.settings.actors.shards, burst)

    def note_wait(self, host: str, tier: str, waited: int) -> None:
        usual = self.waits.get((host, tier), waited)
        self.waits[host, tier] = usual + (waited - usual) * _WAIT_WEIGHT
