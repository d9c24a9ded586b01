"""Where a server runs: on loopback, or on a host that a scenario has made."""

from typing import NamedTuple


class Machine(NamedTuple):
    address: str = "127.0.0.1"
    launcher: tuple[str, ...] = ()
    """Runs the command that follows it there, as its only child, and ends as that does."""


LOCAL = Machine()
