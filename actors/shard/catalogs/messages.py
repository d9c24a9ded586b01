"""What the gateway, timers and corrections ask of a catalog."""

from actors.core.messages import ToShard


class Revised(ToShard, frozen=True):
    """To a catalog: these items have changed or, if none is named, anything may have."""

    items: tuple[str, ...] = ()
    rebuild: bool = False  # take every link's price from the kept observations again


class StartRun(ToShard, frozen=True):
    asked_at: int
    deadline: int
    scope: tuple[str, ...] = ()


class CancelRun(ToShard, frozen=True):
    number: int
    by: str  # a user's name


class Retract(ToShard, frozen=True):
    """To an item: take back the changes that rest on a link's misread prices."""

    url: str
    since: int
    until: int
    is_own: bool  # the link gives the own price
    cursor: str | None = None  # when they are too many for one turn


class Tend(ToShard, frozen=True):
    """To a catalog: its wake-up time has come, or its settings have changed."""


CatalogMessage = Revised | StartRun | CancelRun | Tend | Retract
