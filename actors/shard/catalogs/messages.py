"""What the gateway and timers ask of a catalog."""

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


class Tend(ToShard, frozen=True):
    """To a catalog: its wake-up time has come, or its settings have changed."""


CatalogMessage = Revised | StartRun | CancelRun | Tend
