"""What a benchmark run is asked to do, and how much of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Size:
    seconds: int  # of each steady measurement
    repeats: int  # of each call or command that is timed by itself
    products: int  # that are fetched, and have alerts and reports
    alerts: int  # imported, and then listed
    hours: int  # of one product's history, with a change in each
    installs: int
    catalog: int  # products in the smaller of the two catalogs that `scale` compares
    rules: int  # on quotes
    quotes: int  # a second
    fanned_out: int  # alerts that one drop matches


SIZES = {
    "small": Size(5, 20, 3000, 2000, 365 * 24, 200, 10_000, 10_000, 2000, 5000),
    "large": Size(30, 200, 10_000, 10_000, 5 * 365 * 24, 2000, 400_000, 10**6, 10_000, 200_000),
}


@dataclass(frozen=True)
class Plan:
    size: Size
    in_process: bool = False
    pages: Path | None = None  # saved pages, to read and serve in place of the simulated ones
    shops: int = 1  # that the fetched products are spread over
    https: bool = True
    restless: Literal["words", "markup", "held-out"] = "words"
