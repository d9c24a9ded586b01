"""How alike two listings are: a logistic model over general features. It only ever suggests."""

from collections.abc import Mapping
from math import exp

from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.likeness.features import features
from lowtide.catalog.likeness.traits import Traits, packs_differ, traits_of
from lowtide.catalog.likeness.weights import BIAS, WEIGHTS

SUGGESTS = 0.5


def match_score(left: Mapping[str, object], right: Mapping[str, object]) -> float:
    """From 0 to 1, where 0.5 or more suggests one item.

    It reads title or name, brand, mpn or model, size, colour, pack, description, price and gtin.
    """
    one, other = traits_of(left), traits_of(right)
    gtin, other_gtin = valid_gtin(left.get("gtin")), valid_gtin(right.get("gtin"))
    if gtin and other_gtin and not packs_differ(one, other):
        return float(gtin == other_gtin)
    return likeness(one, other)


def likeness(left: Traits, right: Traits) -> float:
    if packs_differ(left, right) or not (left.squeezed.strip() and right.squeezed.strip()):
        return 0.0
    odds = BIAS + sum(WEIGHTS[name] * value for name, value in features(left, right).items())
    return 1 / (1 + exp(-odds))
