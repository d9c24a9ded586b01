"""An observation as a catalog keeps it."""

from msgspec import Struct

from lowtide.catalog.mapping import Mapping
from lowtide.catalog.model import Condition
from lowtide.products.offers import Offer

NORMALISATION_VERSION = 1  # raise it whenever a reading could become another row


class Observed(Struct, frozen=True, omit_defaults=True):
    """Written once, and never changed."""

    id: str  # from its run or time and its offer, so that a repeat has the same
    number: int
    run: int | None
    item: str
    item_sku: str
    shop: str
    condition: Condition
    offer: Offer
    mapping: Mapping
    edition: int
    mapping_version: int
    normalisation_version: int
    withheld: bool = False  # made between runs, while only a run could set its shop's prices
