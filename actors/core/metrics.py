"""What actors count, for `lowtide status` and Prometheus."""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

# Keyed by a metric's name and then its labels: `counts["outcomes", shop, result] += 1`.
Counts = Counter[tuple[str, ...]]

DELAY_BOUNDS_MS = (100, 250, 500, 1000, 2500, 5000, 15_000, 60_000, 600_000, 3_600_000)


def by_labels(counts: Counts, name: str) -> dict[tuple[str, ...], int]:
    return {key[1:]: count for key, count in counts.items() if key[0] == name}


def count_delay(counts: Counts, delay_ms: int) -> None:
    """The time from a change of price to a delivery."""
    counts["delay_ms",] += delay_ms
    counts["delay", str(bisect_left(DELAY_BOUNDS_MS, delay_ms))] += 1


def delays_within(counts: Counts) -> list[int]:
    """How many delays were within each bound, and then how many there were in all."""
    return list(accumulate(counts["delay", str(n)] for n in range(len(DELAY_BOUNDS_MS) + 1)))
