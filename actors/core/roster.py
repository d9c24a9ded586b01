"""The actors' names, and which of them owns what."""

from lowtide.ids import first_key, part_of
from lowtide.settings import Actors
from storage.ports import Span

BUDGET = "budget-0"
POLLER = "poller-0"

_PROCESS_ROLES = ("budget", "shard", "matcher", "fetcher", "notifier")


def process_of(owner: str) -> str:
    """The actor in whose process an owner runs."""
    return BUDGET if owner == POLLER else owner


def role_of(name: str) -> str:
    return name.partition("-")[0]


def number_of(name: str) -> int:
    return int(name.partition("-")[2])


class Roster:
    def __init__(self, actors: Actors) -> None:
        self.counts = {
            "budget": 1,
            "poller": 1,
            "shard": actors.shards,
            "matcher": actors.shards,
            "fetcher": actors.fetchers,
            "notifier": actors.notifiers,
        }

    def names(self, *roles: str) -> list[str]:
        return [f"{role}-{n}" for role in roles or _PROCESS_ROLES for n in range(self.counts[role])]

    def owner(self, role: str, id: str) -> str:
        """The actor of this role whose slots include the id."""
        return f"{role}-{part_of(id, self.counts[role])}"

    def partition(self, subject: str) -> int:
        return part_of(subject, self.counts["shard"])

    def keys(self, name: str) -> Span | None:
        """The keys that an owner's slots cover; None when it has them all."""
        number, parts = number_of(name), self.counts[role_of(name)]
        return Span(first_key(number, parts), first_key(number + 1, parts)) if parts > 1 else None
