"""How often the load test's shop misbehaves."""

from random import Random

from sim.shop import Catalog, Misbehaviour, Product
from sim.shop.misbehaviour import refusal
from sim.shop.storefront import Chances

MEMBERS_ONLY_LINKS = 12

_A_PRODUCT = {
    Misbehaviour.BRANCH: 0.01,
    Misbehaviour.VARIANTS: 0.01,
    Misbehaviour.COOKIE_REDIRECT: 0.002,
}
_PER_REQUEST = {
    Misbehaviour.TYPO: 0.002,
    Misbehaviour.CUT_BODY: 0.001,
    Misbehaviour.BIG_DROP: 0.001,
    Misbehaviour.ALTERNATING_PRICE: 0.0003,
    Misbehaviour.WAVERING_DROP: 0.0003,
    Misbehaviour.TWO_TEMPLATES: 0.0001,
    Misbehaviour.SALE_MARKUP: 0.0002,
    Misbehaviour.INSTALMENTS: 0.0001,
}


def catalog_for(products: int, untidiness: float, seed: int) -> Catalog:
    catalog, random = Catalog(products, seed), Random(seed)
    for number in range(products, products + MEMBERS_ONLY_LINKS) if untidiness else ():
        closed = refusal(Misbehaviour.MEMBERS_ONLY, random)
        catalog.products.append(Product(number, "For members", 100, 100, instead=closed))
    return catalog


def at_opening(untidiness: float) -> Chances:
    """Validators are stuck from the start, since honest ones would spare Lowtide most pages."""
    return _scaled(_A_PRODUCT, untidiness) | {Misbehaviour.STUCK_VALIDATORS: 1}


def under_load(untidiness: float) -> Chances:
    return _scaled(_PER_REQUEST, untidiness)


def _scaled(chances: Chances, factor: float) -> dict[Misbehaviour, float]:
    return {kind: chance * factor for kind, chance in chances.items()}
