"""Ray never moves a running actor, so a node that joins late or comes back would stay idle."""

from collections import Counter
from collections.abc import Collection, Mapping

from actors.core.roster import BUDGET, role_of


def next_move(where: Mapping[str, str], nodes: Collection[str]) -> tuple[str, str] | None:
    """An actor and the node to move it to, until all are even. Every gateway finds the same."""
    load = Counter(where.values())
    by_load = sorted(nodes, key=lambda node: (load[node], node))
    idlest, busiest = by_load[0], by_load[-1]
    if load[busiest] - load[idlest] < 2:
        return None
    alike = Counter((role_of(name), node) for name, node in where.items())

    def gain(name: str) -> tuple[bool, int, str]:
        # A new budget must wait out the old one's lease, which pauses all fetching.
        return name != BUDGET, alike[role_of(name), busiest] - alike[role_of(name), idlest], name

    return max((name for name in where if where[name] == busiest), key=gain), idlest
