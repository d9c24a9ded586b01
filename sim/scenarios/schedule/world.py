"""A shop's prices and its users' targets, at a thousandth of the full scenario.

The figures are assumptions, not fitted to any real shop. No policy is shown any of them.
"""

import math
import random
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate

from lowtide.times import DAY, HOUR

ALERTS_A_PRODUCT = 2.5
UNTRACKED_A_PRODUCT = 24
FETCHES_A_PRODUCT_PER_DAY = 2.16


@dataclass(frozen=True)
class World:
    name: str
    skew: float = 1.0  # Zipf's exponent, of alerts over products
    spread: float = 1.0  # of the logarithm of products' rates
    moves_a_day: float = 0.12
    move_size: float = 0.03
    days_between_sales: float = 45
    sale_hours: float = 24  # the median
    lists: bool = False  # its products are spread over the shops of `categories`


WORLDS = (
    World("base"),
    World("short sales", sale_hours=6),
    World("rare sales", days_between_sales=450),
    World("even interest", skew=0.5),
    World("alike products", spread=0.3),
    World("lists", lists=True),
)


@dataclass
class Good:
    times: list[int]  # of each price; the first is 0
    prices: list[int]
    targets: list[int]

    def price_at(self, time: int) -> int:
        return self.prices[bisect_right(self.times, time) - 1]


def make_goods(world: World, count: int, days: int, seed: int) -> list[Good]:
    """The most tracked first. Each has at least one alert."""
    dice = random.Random(seed)
    alerts = [1] * count
    shares = list(accumulate(1 / rank**world.skew for rank in range(1, count + 1)))
    for index in dice.choices(
        range(count), cum_weights=shares, k=int(count * (ALERTS_A_PRODUCT - 1))
    ):
        alerts[index] += 1
    return [_good(world, dice, each, days * DAY) for each in sorted(alerts, reverse=True)]


def _good(world: World, dice: random.Random, alerts: int, length: int) -> Good:
    def moments(mean_a_day: float) -> list[int]:
        rate = mean_a_day * dice.lognormvariate(-(world.spread**2) / 2, world.spread) / DAY
        found, time = [], 0.0
        while (time := time + dice.expovariate(rate)) < length:
            found.append(math.ceil(time))
        return found

    steps = [(time, dice.gauss(0, world.move_size)) for time in moments(world.moves_a_day)]
    sale_ends = 0
    for start in moments(1 / world.days_between_sales):
        if start > sale_ends:
            depth = math.log(1 - dice.uniform(0.1, 0.4))
            sale_ends = start + math.ceil(world.sale_hours * HOUR * dice.lognormvariate(0, 1))
            steps += [(start, depth), (sale_ends, -depth)]
    steps = [(0, math.log(dice.uniform(2000, 50_000))), *sorted(s for s in steps if s[0] < length)]
    prices = [round(math.exp(level)) for level in accumulate(step for _, step in steps)]
    cuts = (min(0.15 * dice.lognormvariate(0, 0.5), 0.9) for _ in range(alerts))
    return Good([time for time, _ in steps], prices, [int(prices[0] * (1 - cut)) for cut in cuts])
