"""Scores the list reader on saved category pages: `python -m sim.listing_score FOLDER`.

`expected.jsonl` in the folder has a row a page: its `file`, `url`, and some of its `products`.
"""

import gzip
import json
import statistics
import sys
import time
from dataclasses import dataclass, field
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lowtide.reading import extract_listing


@dataclass
class Score:
    labelled: int = 0
    answered: int = 0
    right: int = 0
    times_ms: list[float] = field(default_factory=list)

    def add(self, body: bytes, row: dict[str, Any], runs: int) -> None:
        times_s = []
        for _ in range(runs):
            start = time.process_time()
            offers = extract_listing(body, row["url"]).offers
            times_s.append(time.process_time() - start)
        self.times_ms.append(1000 * min(times_s))
        by_path = {urlsplit(offer.url).path: offer for offer in reversed(offers)}
        by_url = {offer.url: offer for offer in offers}
        for product in row["products"]:
            self.labelled += 1
            if offer := by_url.get(product["url"]) or by_path.get(urlsplit(product["url"]).path):
                self.answered += 1
                wanted = Decimal(product["price"]), product["currency"]
                self.right += (offer.price, offer.currency) == wanted


def score(folder: Path, runs: int = 1) -> dict[str, Score]:
    """A hash of the host sets half of the shops aside."""
    scores = {"tuning": Score(), "set aside": Score()}
    for row in map(json.loads, (folder / "expected.jsonl").read_text().splitlines()):
        host = (urlsplit(row["url"]).hostname or "").removeprefix("www.")
        part = "set aside" if sha256(host.encode()).digest()[0] % 2 else "tuning"
        scores[part].add(gzip.decompress((folder / row["file"]).read_bytes()), row, runs)
    return scores


if __name__ == "__main__":
    for name, each in score(Path(sys.argv[1]), runs=5).items():
        print(
            f"{name}: {len(each.times_ms)} pages, precision {each.right} of {each.answered},"
            f" recall {each.right} of {each.labelled}, CPU a page"
            f" {statistics.median(each.times_ms):.1f} ms (median),"
            f" {statistics.mean(each.times_ms):.1f} ms (mean)"
        )
