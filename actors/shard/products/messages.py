"""How a catalog subscribes to a product, and the event that it then receives."""

from actors.core.messages import ToShard
from lowtide.products.offers import Listed, Offer


class Enlist(ToShard, frozen=True):
    """To a product, which may not be known yet: tell this item of every observation."""

    listed: Listed
    rank: int  # its place among first fetches, as a time


class Unlist(ToShard, frozen=True):
    item: str
    url: str


class Withdraw(ToShard, frozen=True):
    """To a product: this run no longer waits for a fetch."""

    item: str
    url: str
    run: int


class Offered(ToShard, frozen=True):
    """To an item: one of its products was observed."""

    url: str
    offer: Offer
    run: int | None = None


class Misread(ToShard, frozen=True):
    """To an item: in this period, the prices that a link's product gave were misread."""

    url: str
    product: str
    since: int
    until: int
    offer: Offer  # the true one


ListingMessage = Misread | Enlist | Unlist | Withdraw | Offered
