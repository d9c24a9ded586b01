"""What a search does next about one product, given what Lowtide knows of it."""

from enum import Enum, auto

from lowtide.observations import Cause
from lowtide.products import Product
from lowtide.scheduling.lanes import Lane

_TRIES = 3
_WORTH_ONE_TRY = (Cause.GONE, Cause.FORBIDDEN)  # it may have been published or allowed since


class Next(Enum):
    ASK = auto()
    WAIT = auto()
    JUDGE = auto()
    GIVE_UP = auto()


def next_for(product: Product | None, tries: int) -> Next:
    """`tries` is how often this round has asked for it."""
    if product is None:
        return Next.ASK if tries < _TRIES else Next.GIVE_UP
    failure = product.failure
    if product.confirmed is not None:
        return Next.GIVE_UP if failure and failure.cause.lasting else Next.JUDGE
    if product.schedule.lane in (Lane.NEW, Lane.PRIORITY):
        return Next.WAIT
    allowed = _TRIES
    if failure and failure.cause.lasting:
        allowed = failure.cause in _WORTH_ONE_TRY
    return Next.ASK if tries < allowed else Next.GIVE_UP
