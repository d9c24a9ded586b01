"""The mix of rules that both runs use, and the command that sets one in Lowtide."""

from random import Random
from typing import Any

from actors.core.messages import Create
from lowtide.alerts.alert import Alert, Options, alert_id
from lowtide.quotes.rules import quote_rule
from sim.oracle.market import QuoteRule, Series

# Each metric, how many rules in 100 use it, and its periods.
_MIX = (
    ("price", 40, (None,)),
    ("open", 5, (None,)),
    ("change", 10, (None,)),
    ("sma", 10, (10, 20, 50, 200)),
    ("ema", 10, (9, 12, 26, 50)),
    ("rsi", 15, (7, 14, 21)),
    ("price_vs_sma", 5, (20, 50, 200)),
    ("price_vs_ema", 5, (12, 26)),
)
_SERIES: list[Series] = [
    (metric, periods[n % len(periods)]) for metric, share, periods in _MIX for n in range(share)
]
_COMPARATORS = ("above", "below") * 2 + ("equal",)


def pick(random: Random) -> tuple[str, int | None, str]:
    """A metric, a period and a comparator."""
    return *random.choice(_SERIES), random.choice(_COMPARATORS)


def creation(rule: QuoteRule, subject: str, number: int, user: str, now: int) -> Create:
    given: Any = rule.metric, rule.period, rule.comparator, rule.value
    options = Options(rule.margin, rule.cooldown)
    id = alert_id(subject, f"{number:012x}")
    return Create(subject, Alert(id, subject, user, quote_rule(*given), now, (), options))
