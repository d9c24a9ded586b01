"""Ray never moves a running actor, so a node that joins late or comes back would stay idle."""

from collections import Counter
from collections.abc import Collection, Mapping

from actors.core.roster import BUDGET, role_of


def hosts_among(nodes: Collection[str], head: str | None) -> set[str]:
    """Given two other nodes, the head is only a spare.

    Nothing is restarted while the head is away, so work goes on only if it held no actor.
    """
    others = set(nodes) - {head}
    return others if len(others) >= 2 else set(nodes)


def moves(where: Mapping[str, str], nodes: Collection[str]) -> dict[str, str]:
    """Where to send actors so that all are on `nodes`, evenly. Every gateway finds the same.

    They are made together, since each one pauses work.
    """
    found: dict[str, str] = {}
    while move := _next_move({**where, **found}, nodes):
        found[move[0]] = move[1]
    return found


def _next_move(where: Mapping[str, str], nodes: Collection[str]) -> tuple[str, str] | None:
    load = Counter(where.values())
    idlest = min(nodes, key=lambda node: (load[node], node))
    busiest = max(load, key=lambda node: (node not in nodes, load[node], node))
    if busiest in nodes and load[busiest] - load[idlest] < 2:
        return None
    alike = Counter((role_of(name), node) for name, node in where.items())

    def gain(name: str) -> tuple[bool, int, str]:
        # A new budget must wait out the old one's lease, which pauses all fetching.
        return name != BUDGET, alike[role_of(name), busiest] - alike[role_of(name), idlest], name

    return max((name for name in where if where[name] == busiest), key=gain), idlest
