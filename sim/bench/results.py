"""Figures, their goals, and how they are printed."""

import statistics
from collections.abc import Sequence

from msgspec import Struct

from sim.harness.figures import percentile


class NotDone(Exception):
    """The work was not really done, so its time would mean nothing."""


def require(done: object, otherwise: str) -> None:
    if not done:
        raise NotDone(otherwise)


class Figure(Struct, frozen=True, omit_defaults=True):
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    def text(self) -> str:
        digits = 0 if isinstance(self.value, int) or abs(self.value) >= 100 else 2
        line = f"  {self.name:<52}{self.value:>12,.{digits}f} {self.unit:<13}"
        if self.at_least is not None:
            line += f"goal {self.at_least:,g} or more: {_verdict(self.value >= self.at_least)}"
        if self.at_most is not None:
            line += f"goal {self.at_most:,g} or less: {_verdict(self.value <= self.at_most)}"
        return line.rstrip()


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def latencies(name: str, taken_s: Sequence[float]) -> list[Figure]:
    return [
        Figure(f"{name}, median", 1000 * statistics.median(taken_s), "ms"),
        Figure(f"{name}, p99", 1000 * (percentile(taken_s, 99) or 0), "ms"),
    ]


class Result(Struct):
    took_s: float
    figures: list[Figure]
    problem: str | None = None


class Report(Struct):
    machine: str
    in_process: bool
    parts: dict[str, Result]

    @property
    def passed(self) -> bool:
        """A missed goal may be the machine's doing, so only work left undone fails a run."""
        return not any(result.problem for result in self.parts.values())

    def text(self) -> str:
        lines = [f"{self.machine}; {'in one process' if self.in_process else 'on Ray'}"]
        for name, result in self.parts.items():
            lines += ["", f"{name} ({result.took_s:.0f} s)", *map(Figure.text, result.figures)]
            lines += [f"  FAILED: {result.problem}"] if result.problem else []
        return "\n".join(lines)
