"""Safeguards taken away on purpose, each with the check that must notice."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from lowtide.scheduling.tokens import Limit
from sim.faults import flawed
from storage.ports import Database


@dataclass(frozen=True)
class Mutation:
    check: str
    patches: Mapping[str, object] = field(default_factory=dict)  # replacements, by full name
    storm: tuple[str, ...] = ()  # the faults that show the flaw, so that few seeds are needed
    database: Callable[[Database], Any] = lambda db: db

    def __call__(self, db: Database) -> Database:
        return cast(Database, self.database(db))


def _replace(check: str, name: str, flaw: object, *storm: str) -> Mutation:
    return Mutation(check, {name: flaw}, storm)


MUTATIONS = {
    # Owners.
    "no-epoch-check": Mutation(
        "fence", storm=("takeover during commit",), database=flawed.NoEpochCheck
    ),
    "no-fence-for-hand-offs": Mutation(
        "hand-offs", storm=("commit lands late",), database=flawed.NoEpochCheck
    ),
    "position-apart": Mutation("log", storm=("crash after commit",), database=flawed.PositionApart),
    "delete-raises": _replace(
        "soundness", "lowtide.alerts.transitions.delete", lambda alert, now: 1 / 0
    ),
    # Politeness.
    "loose-limit": _replace("limit", "actors.budget.account.Account.limit", Limit(5, 1)),
    "no-retry-after": _replace(
        "retry-after",
        "actors.fetching.visit.retry_after",
        lambda header, now: None,
        "request refused",
    ),
    "no-robots": _replace("robots", "lowtide.robots.Robots.allows", lambda robots, url: True),
    # Prices.
    "rounded-prices": _replace(
        "changes", "lowtide.observations.to_cents", lambda price, currency: round(price) * 100
    ),
    "no-second-look": _replace("changes", "lowtide.verification.quarantine.BIG_MOVE_PERCENT", 1000),
    "no-archive": _replace(
        "history", "actors.shard.archive.archive", lambda turn, closed: asyncio.sleep(0)
    ),
    "wrong-lows": _replace("series", "actors.shard.products.lows.lowest", lambda values: 1),
    "wild-ticks": _replace("ticks", "lowtide.quotes.ticks.is_jump", lambda before, after: False),
    # Alerts.
    "no-margin": _replace("alerts", "lowtide.alerts.rules._share", lambda target, margin: 0),
    "short-steps": _replace("alerts", "lowtide.alerts.transitions.FURTHER_PERCENT", 1),
    "no-cooldown": _replace("alerts", "lowtide.alerts.alert.Alert.cooldown", 0),
    "no-rescaling": _replace(
        "alerts", "lowtide.alerts.rules.Compare.rescaled", lambda rule, factor: rule
    ),
    "forgotten-results": _replace(
        "deliveries",
        "actors.notifier.courier.Courier.reload",
        flawed.reload_without_results,
        "commit refused",
    ),
}
