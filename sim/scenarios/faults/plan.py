"""What a seed decides before its run begins.

Each seed leaves some kinds of fault out, so that the others come thick enough to meet, and so that
one kind cannot always hide the harm that another does.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from lowtide.settings import Actors, Settings, Shop
from lowtide.times import SECOND, Duration
from sim.scenarios.faults.model.events import Spans
from sim.scenarios.faults.untidiness import Untidiness, draw_untidiness
from sim.shop.feed import FEED_PATH

FAULTS_FOR_S = 40
HEALING_S_MAX = 600

# The highest chance that each fault has of striking one commit, read, call or request.
CHANCES = {
    "crash before commit": 0.03,
    "crash after commit": 0.03,
    "takeover during commit": 0.02,
    "commit refused": 0.05,
    "commit reply lost": 0.08,
    "commit lands late": 0.05,
    "read fails": 0.004,
    "slow read": 0.05,
    "append reply lost": 0.15,
    "crash before append": 0.03,
    "crash after append": 0.03,
    "call lost": 0.02,
    "call reply lost": 0.02,
    "call repeated": 0.05,
    "call delayed": 0.05,
    "wake-up lost": 0.8,
    "slow connection": 0.15,
    "slow page": 0.15,
    "connection dropped": 0.1,
    "request resent": 0.1,
    "request refused": 0.05,
    "shop error": 0.1,
    "receiver error": 0.2,
    "receiver reply lost": 0.15,
}

# Bounds made small, so that a few dozen alerts overflow them as often as thousands would.
_SMALL_BOUNDS = {
    "actors.matcher.backlog._FIRST_PAGE": (1, 4),
    "actors.matcher.backlog._ALERTS_PER_TURN": (4, 8),
    "actors.matcher.backlog._SUBJECTS_PER_TURN": (1, 3),
    "actors.matcher.backlog._CHANGES_PER_SUBJECT": (1, 3),
    "actors.core.inputs.inbox._BATCHES_PER_TURN": (2, 16),
    "actors.core.messages._MESSAGES_PER_HAND_OFF": (3, 20),
    "actors.shard.dispatcher.ORDER_DEADLINE": (3 * SECOND, 10 * SECOND),
    "lowtide.scheduling.conditional.PROOFS_NEEDED": (1, 2),
    "lowtide.verification.breaker._WINDOW": (5 * SECOND, 15 * SECOND),
}
_SMALL_BLOCKS = {"storage.blocks.SMALL": 2, "storage.blocks.LARGE": 6}
# Hours and days become seconds.
_SHORT_SPANS = {
    "day": "actors.shard.products.lows.DAY",
    "further_after": "lowtide.alerts.transitions.FURTHER_AFTER",
    "quiet_day": "lowtide.alerts.quiet.QUIET_DAY",
    "stock_cooldown": "lowtide.alerts.rules.Stock.cooldown",
    "quote_cooldown": "lowtide.alerts.rules.Compare.cooldown",
}
_REAL_BOUNDS_SHARE = 0.05
_STORMS_SHARE = 0.3


@dataclass(frozen=True)
class Plan:
    settings: Settings
    chances: dict[str, float]
    bounds: dict[str, int]  # the actors' constants to replace, by their full names
    crowd: int  # how many alerts wait for the same drop
    skew_s: float  # the most that a clock is wrong by
    untidiness: Untidiness = field(default_factory=Untidiness)
    spans: Spans = field(default_factory=Spans)


def draw_plan(random: Random, storm: Sequence[str] = ()) -> Plan:
    """The faults of a storm come far more often than usual. Some seeds choose one themselves."""
    untidiness = draw_untidiness(random, storm)
    fed = random.choice(("busy.example", "small.example")) if "feed" in untidiness.extras else None

    def shop(host: str, rates: tuple[float, ...], rest_s: float) -> Shop:
        return Shop(
            hosts=(host,),
            requests_per_second=random.choice(rates),
            min_interval=Duration(rest_s * SECOND),
            hot_interval=Duration(10 * SECOND),
            tracked_interval=Duration(20 * SECOND),
            feed=f"https://{host}{FEED_PATH}" if host == fed else "",
            feed_interval=random.choice(("4s", "8s", "25s")),
        )

    settings = Settings(
        actors=Actors(
            shards=random.choice((1, 1, 2)),
            fetchers=random.choice((1, 2, 2)),
            notifiers=random.choice((1, 1, 2)),
        ),
        shops={
            "busy": shop("busy.example", (2, 4, 10), random.choice((0.3, 1, 2))),
            "small": shop("small.example", (0.5, 1, 2), random.choice((2, 5, 8))),
        },
    )
    chances = {
        fault: random.uniform(0, most) for fault, most in CHANCES.items() if random.random() < 0.6
    }
    if not storm and random.random() < _STORMS_SHARE:
        storm = random.sample(list(CHANCES), 2)
    chances |= {fault: min(4 * CHANCES[fault], 1) for fault in storm if fault in CHANCES}
    skew_s = random.choice((0, 0.05, 0.5, 3))
    if random.random() < _REAL_BOUNDS_SHARE:
        return Plan(settings, chances, {}, 260, skew_s, untidiness)
    bounds = {name: random.randint(*span) for name, span in _SMALL_BOUNDS.items()}
    spans = {span: random.randint(SECOND, 6 * SECOND) for span in _SHORT_SPANS}
    spans["quiet_day"] *= 4  # long enough for a price to drop three times
    bounds |= _SMALL_BLOCKS | {name: spans[span] for span, name in _SHORT_SPANS.items()}
    return Plan(
        settings, chances, bounds, random.randint(10, 20), skew_s, untidiness, Spans(**spans)
    )
