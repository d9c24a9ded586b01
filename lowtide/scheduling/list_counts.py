"""What a shop's counts say of its lists: whether they are proven, and how much they show."""

from collections.abc import Mapping
from typing import NamedTuple

from lowtide.scheduling.lanes import TIERS, Lane
from lowtide.settings import Shop

RIGHT, WRONG = "tiles:right", "tiles:wrong"  # products, by their last comparison with a tile
LISTED = "tiles:listed"  # products whose tile has not proved wrong
DOUBT = "tiles:doubt"  # moves that tiles must yet foretell, after a miss
PAGES = "lists:pages"  # those that show more than one known product
SAVED = "lists:saved"  # checks that tiles made, less the requests for lists

_RIGHT_MIN = 5
_RIGHT_PER_WRONG = 9
_DOUBT_PER_MISS = 2
_DOUBT_MAX = 6


class Proof(NamedTuple):
    stands_in: bool  # a tile that agrees with its product's page counts as a check
    believed: bool  # any tile may speak for a product that has no alert

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "Proof":
        right = counts.get(RIGHT, 0)
        stands_in = right >= _RIGHT_MIN and counts.get(DOUBT, 0) <= 0
        return cls(stands_in, stands_in and right >= _RIGHT_PER_WRONG * counts.get(WRONG, 0))


def doubt_after(doubt: int, *, missed: bool) -> int:
    return min(doubt + _DOUBT_PER_MISS, _DOUBT_MAX) if missed else max(doubt - 1, 0)


def tile_keys(right: bool | None) -> list[str]:
    return [LISTED] if right is None else [LISTED, RIGHT] if right else [WRONG]


def covered_key(tier: Lane) -> str:
    return f"covered:{tier}"


def page_key(tier: Lane, firing_rate: int) -> str:
    return f"list:{tier}:{firing_rate}"


def fetched_singly(counts: Mapping[str, int]) -> dict[Lane, int]:
    """By the interval that their own fetches need: tiles stand in for a hot product's others."""
    hot, untracked = (counts.get(covered_key(tier), 0) for tier in (Lane.HOT, Lane.UNTRACKED))
    return {
        Lane.HOT: counts.get(Lane.HOT, 0) - hot,
        Lane.TRACKED: counts.get(Lane.TRACKED, 0) + hot,
        Lane.UNTRACKED: counts.get(Lane.UNTRACKED, 0) - untracked,
    }


class Reach(NamedTuple):
    """How many of a shop's known products its proven lists show, on how many pages."""

    listed: int = 0
    pages: int = 0
    known: int = 0

    @classmethod
    def of(cls, counts: Mapping[str, int], shop: Shop) -> "Reach":
        pages = counts.get(PAGES, 0)
        if not (shop.lists and pages and Proof.of(counts).believed):
            return cls()
        return cls(counts.get(LISTED, 0), pages, sum(counts.get(tier, 0) for tier in TIERS))

    def requests(self, products: int) -> int:
        """For one round of so many. Lists take turns with single fetches, which audit them."""
        listed = min(products, self.known) * self.listed // max(self.known, 1)
        return products - listed + min(2 * self.pages, listed)
