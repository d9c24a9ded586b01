"""The facts about catalogs that cross between owners."""

from actors.core.messages import ToShard
from lowtide.catalog.offers import Listed, Offer


class Enlist(ToShard, frozen=True):
    """To a product, which may not be known yet: tell this item of every observation."""

    listed: Listed
    rank: int  # its place among first fetches, as a time


class Unlist(ToShard, frozen=True):
    item: str
    url: str


class Offered(ToShard, frozen=True):
    """To an item."""

    url: str
    offer: Offer
    run: int | None = None


class Revised(ToShard, frozen=True):
    """To a catalog: these items have changed or, if none is named, anything may have."""

    items: tuple[str, ...] = ()
    rebuild: bool = False  # take every link's price from the kept observations again


class StartRun(ToShard, frozen=True):
    asked_at: int
    deadline: int
    scope: tuple[str, ...] = ()


class Tend(ToShard, frozen=True):
    """To a catalog: its desk's wake-up time has come, or its settings have changed."""


CatalogMessage = Enlist | Unlist | Offered | Revised | StartRun | Tend
