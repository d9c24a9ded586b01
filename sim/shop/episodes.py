"""The sequences of prices served while a shop misbehaves, as one step for each request."""

from collections.abc import Iterator
from itertools import count, cycle
from random import Random

from sim.shop.catalog import Look, Product, Step
from sim.shop.misbehaviour import Misbehaviour

LASTING_REQUESTS = 6
"""A big drop stands for this many requests, and so does the old price after it."""

EPISODES = (
    Misbehaviour.BIG_DROP,
    Misbehaviour.ALTERNATING_PRICE,
    Misbehaviour.WAVERING_DROP,
    Misbehaviour.TWO_TEMPLATES,
    Misbehaviour.SALE_MARKUP,
    Misbehaviour.INSTALMENTS,
)


def episode(kind: Misbehaviour, product: Product, random: Random) -> Iterator[Step]:
    """When the steps run out, the last one stands."""
    old = product.cents
    low = old * random.randint(40, 60) // 100
    match kind:
        case Misbehaviour.BIG_DROP:
            return iter([Step(low)] * LASTING_REQUESTS + [Step(old)] * LASTING_REQUESTS)
        case Misbehaviour.ALTERNATING_PRICE:
            return cycle((Step(old * 84 // 100), Step(old)))
        case Misbehaviour.WAVERING_DROP:
            # Among a few prices, or by a cent at a time so that none comes twice.
            if random.random() < 0.5:
                return (Step(low * random.randint(95, 100) // 100) for _ in count())
            return (Step(low - n % (low // 20 + 1)) for n in count())
        case Misbehaviour.TWO_TEMPLATES:
            return cycle((Step(low), Step(low, Look("other", metadata=random.random() < 0.5))))
        case Misbehaviour.SALE_MARKUP:
            look = Look("sale", random.choice((old, None)), metadata=random.random() < 0.5)
            return iter([Step(old * random.choice((60, 80)) // 100, look)])
        case Misbehaviour.INSTALMENTS:
            return iter([Step(old, Look("instalments", metadata=False))])
    raise ValueError(f"{kind} is not a sequence of prices")
