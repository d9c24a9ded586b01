"""How a seed's shops misbehave, and which of Lowtide's other sources it uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from sim.shop import Misbehaviour

# The highest chance of each, for a product that is stocked.
TRAITS = {
    Misbehaviour.BRANCH: 0.4,
    Misbehaviour.VARIANTS: 0.4,
    Misbehaviour.COOKIE_REDIRECT: 0.4,
}
# For a request, or for a row of a feed.
SLIPS = {
    Misbehaviour.TYPO: 0.2,
    Misbehaviour.CUT_BODY: 0.1,
    Misbehaviour.SECURITY_REJECTION: 0.02,
    Misbehaviour.CHALLENGE: 0.02,
    Misbehaviour.BLOCK_PAGE: 0.02,
    Misbehaviour.FEED_TYPO: 0.15,
    Misbehaviour.FUTURE_SALE: 0.15,
}
# For a shop, as it opens.
HABITS = {Misbehaviour.MEMBERS_ONLY: 0.8, Misbehaviour.STUCK_VALIDATORS: 0.6}
# The most times that each begins in a run, on average.
EPISODES = {
    Misbehaviour.BIG_DROP: 1.5,
    Misbehaviour.ALTERNATING_PRICE: 1.5,
    Misbehaviour.WAVERING_DROP: 1.5,
    Misbehaviour.TWO_TEMPLATES: 1.5,
    Misbehaviour.SALE_MARKUP: 1.5,
    Misbehaviour.INSTALMENTS: 1.5,
}
# The share of runs that have each.
EXTRAS = {
    "feed": 0.3,
    "crowd": 0.4,
    "catalog": 0.3,
    "admin": 0.4,
    "validators stick": 0.4,
    "flapping": 0.15,
    "belief abused": 0.08,
    "redesign, then sale": 0.05,
}

_HIGHEST = TRAITS | SLIPS | HABITS | EPISODES


@dataclass(frozen=True)
class Untidiness:
    rates: dict[Misbehaviour, float] = field(default_factory=dict)
    extras: tuple[str, ...] = ()

    def among(self, kinds: dict[Misbehaviour, float]) -> dict[Misbehaviour, float]:
        return {kind: rate for kind, rate in self.rates.items() if kind in kinds}


def draw_untidiness(random: Random, storm: Sequence[str]) -> Untidiness:
    """Each misbehaviour is left out of half the runs. What a storm names is there, and often."""
    rates = {k: random.uniform(0, most) for k, most in _HIGHEST.items() if random.random() < 0.5}
    rates |= {kind: 4 * most for kind, most in _HIGHEST.items() if kind in storm}
    extras = [name for name, share in EXTRAS.items() if random.random() < share or name in storm]
    return Untidiness(rates, tuple(extras))
