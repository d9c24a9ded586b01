"""The arithmetic behind the reports of load tests and benchmarks."""

import math
import statistics
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sim.harness.processes import Usage

MB = 10**6


def fullest_second(arrivals_ns: Iterable[int], window_s: float = 1) -> int:
    """The most arrivals in any one second or other window, wherever it starts."""
    times, window_ns = sorted(arrivals_ns), round(window_s * 10**9)
    return max((bisect_left(times, at + window_ns) - i for i, at in enumerate(times)), default=0)


def percentile(values: Sequence[float], percent: int) -> float | None:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else None


@dataclass(frozen=True)
class Delays:
    count: int
    median_s: float
    longest_s: float

    def __str__(self) -> str:
        return f"{self.count} told, p50 {self.median_s:.1f} s, longest {self.longest_s:.1f} s"


def delays(seconds: Sequence[float]) -> Delays | None:
    return Delays(len(seconds), statistics.median(seconds), max(seconds)) if seconds else None


def cores_by_role(first: Usage, last: Usage) -> dict[str, float]:
    return {
        role: (cpu_s - first.cpu_s.get(role, 0)) / (last.at - first.at)
        for role, cpu_s in sorted(last.cpu_s.items())
    }


def total_mb(usage: Usage) -> float:
    return sum(usage.memory_bytes.values()) / MB


def trend_mb_a_minute(samples: Sequence[Usage]) -> float | None:
    """Over the second half only, once caches have had time to fill."""
    late = samples[len(samples) // 2 :]
    if len(late) < 6:
        return None
    minutes = [(usage.at - late[0].at) / 60 for usage in late]
    return statistics.linear_regression(minutes, [total_mb(usage) for usage in late]).slope
