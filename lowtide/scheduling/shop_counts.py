"""Which products are hot, decided from a shop's counts rather than by sorting its products."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec import Struct

from lowtide.ids import SLOTS, slot_of
from lowtide.scheduling.lanes import UNTRACKED_INTERVAL, Lane, promised_interval
from lowtide.settings import Shop
from lowtide.times import SECOND

_POPULAR_SHARE = 0.01
# Budget is short when the promises would need more of the limit than this. A hot product takes
# twelve fetches a day, and most of those would then shorten more waits somewhere else.
_PROMISED_SHARE_MAX = 0.75
_HOT_SHARE_WHEN_SHORT = 0.02
_NEAR_PERCENT = 5

Counts = Mapping[str, int]


class ShopCounts(Struct):
    """One shard's running counts for one host. Only the sum over all shards means anything."""

    host: str
    shard: str
    counts: dict[str, int]


class Popularity(NamedTuple):
    """What a product's tier depends on."""

    watchers: int  # 0 when nobody watches
    near: int | None  # its firing rate, if an armed level is within 5% of its price


def popularity_of(
    watchers: int, price: int | None, armed_level: int | None, firing_rate: int
) -> Popularity:
    near = (
        price and armed_level is not None and 100 * (price - armed_level) <= _NEAR_PERCENT * price
    )
    # Four steps to each doubling keep the counts few.
    shift = max(watchers.bit_length() - 3, 0)
    return Popularity(watchers >> shift << shift, firing_rate if near else None)


def count_keys(tier: Lane, popularity: Popularity) -> list[str]:
    keys = [tier.value]
    if popularity.watchers:
        keys.append(f"watchers:{popularity.watchers}")
    if popularity.near is not None:
        keys.append(f"near:{popularity.near}")
    return keys


def demand_per_second(hot: int, tracked: int, shop: Shop) -> float:
    """The rate that the promised intervals need."""
    return SECOND * (hot / promised_interval(Lane.HOT, shop) + tracked / shop.tracked_interval)


class Cutoffs(NamedTuple):
    popularity: float  # hot from here up
    near: float  # hot from here up

    def tier(self, product: str, popularity: Popularity) -> Lane:
        if not popularity.watchers:
            return Lane.UNTRACKED
        # The slot spreads products of the same firing rate, so a cut can fall among them.
        near = (
            popularity.near is not None and popularity.near + slot_of(product) / SLOTS >= self.near
        )
        return Lane.HOT if near or popularity.watchers >= self.popularity else Lane.TRACKED


def cutoffs(counts: Counts, shop: Shop, rate: float) -> Cutoffs:
    watchers, near = _histogram(counts, "watchers:"), _histogram(counts, "near:")
    watched = watchers.total()

    popularity, popular = float("inf"), 0
    for level in sorted(watchers, reverse=True):
        if popular + watchers[level] > watched * _POPULAR_SHARE:
            break
        popularity, popular = level, popular + watchers[level]

    hot = min(popular + near.total(), watched)
    untracked = SECOND * counts.get(Lane.UNTRACKED, 0) / UNTRACKED_INTERVAL
    if demand_per_second(hot, watched - hot, shop) + untracked > rate * _PROMISED_SHARE_MAX:
        room = watched * _HOT_SHARE_WHEN_SHORT - popular
        for firing_rate in sorted(near, reverse=True):
            if near[firing_rate] > room:
                return Cutoffs(popularity, firing_rate + 1 - room / near[firing_rate])
            room -= near[firing_rate]
    return Cutoffs(popularity, 0)


def _histogram(counts: Counts, prefix: str) -> Counter[int]:
    own = {int(key.removeprefix(prefix)): n for key, n in counts.items() if key.startswith(prefix)}
    return +Counter(own)
