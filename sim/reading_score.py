"""Scores the page reader on a folder of labelled pages: `python -m sim.reading_score FOLDER`.

The folder holds the pages and an `expected.jsonl` with a row for each. A third of the shops, chosen
by a hash of the host, are set aside, so that one figure comes from pages that shaped no rule.
"""

import gzip
import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import click
import msgspec

from lowtide.domains import domain_of
from lowtide.reading import Reading, extract

Part = Literal["tuning", "set-aside", "all"]


class LabelledPage(msgspec.Struct):
    file: str
    url: str
    price: list[Decimal] = []  # the acceptable answers; if there is none, any price is wrong
    currency: str | None = None
    availability: str | None = None
    products: list[object] = []  # of a category page, which has no price of its own

    @property
    def is_invented(self) -> bool:
        return self.shop.endswith(".example")

    @property
    def shop(self) -> str:
        """The name that a shop's hosts in several countries share, such as "amazon"."""
        host = urlsplit(self.url).hostname or ""
        return host if host.endswith(".example") else domain_of(host).partition(".")[0]

    @property
    def part(self) -> Part:
        if self.file.startswith(("trap-", "np-")):
            return "tuning"
        host = (urlsplit(self.url).hostname or "").removeprefix("www.")
        return "tuning" if int(hashlib.sha256(host.encode()).hexdigest(), 16) % 3 else "set-aside"


@dataclass
class Score:
    pages: int = 0
    priced: int = 0
    answered: int = 0
    offered: int = 0  # pages whose price is among the first three candidates
    right: int = 0
    stock_labelled: int = 0
    stock_right: int = 0
    currency_labelled: int = 0
    currency_right: int = 0
    cpu_s: float = 0
    mistakes: list[str] = field(default_factory=list)

    @property
    def precision(self) -> float:
        return self.right / max(self.answered, 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.priced, 1)

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.answered + self.priced, 1)

    def add(self, page: LabelledPage, reading: Reading) -> None:
        self.pages += 1
        self.priced += bool(page.price)
        self.answered += reading.price is not None
        self.offered += any(each.amount in page.price for each in reading.candidates[:3])
        self.right += reading.price in page.price
        if reading.price not in page.price and (page.price or reading.price is not None):
            self._miss(page, "price", reading.price, " or ".join(map(str, page.price)) or None)
        if page.availability:
            self.stock_labelled += 1
            # Unknown stock counts as buyable, here as in alerts.
            if (reading.availability or "in_stock") == page.availability:
                self.stock_right += 1
            else:
                self._miss(page, "stock", reading.availability, page.availability)
        if page.currency and reading.price is not None:
            self.currency_labelled += 1
            if reading.currency == page.currency:
                self.currency_right += 1
            else:
                self._miss(page, "currency", reading.currency, page.currency)

    def _miss(self, page: LabelledPage, what: str, got: object, wanted: object) -> None:
        self.mistakes.append(f"{page.file}: {what} {got}, labelled {wanted}")

    def __str__(self) -> str:
        return (
            f"{self.pages} pages, {self.priced} with a price: F1 {self.f1:.3f}, "
            f"precision {self.precision:.3f} ({self.right}/{self.answered}), "
            f"recall {self.recall:.3f}, stock {self.stock_right}/{self.stock_labelled}, "
            f"in the first three {self.offered}/{self.priced}, "
            f"currency {self.currency_right}/{self.currency_labelled}"
        ) + (f", {1000 * self.cpu_s / self.pages:.1f} ms of CPU a page" if self.cpu_s else "")


def labelled_pages(folder: Path, part: Part = "all") -> Iterator[tuple[LabelledPage, bytes]]:
    for line in (folder / "expected.jsonl").read_bytes().splitlines():
        page = msgspec.json.decode(line, type=LabelledPage)
        if part in ("all", page.part):
            body = (folder / page.file).read_bytes()
            yield page, gzip.decompress(body) if page.file.endswith(".gz") else body


def score(folder: Path, part: Part = "all", *, invented: bool = True) -> Score:
    """Reads every page of one part. `invented=False` leaves out the small `trap-*` pages."""
    result = Score()
    extract("<h1>Warm up</h1><p>$1.00</p>", "https://shop.example/")
    for page, body in labelled_pages(folder, part):
        if invented or not page.file.startswith("trap-"):
            started = time.process_time()
            reading = extract(body, page.url)
            result.cpu_s += time.process_time() - started
            result.add(page, reading)
    return result


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--part", "parts", multiple=True, type=click.Choice(["tuning", "set-aside", "all"]))
@click.option("--real", is_flag=True, help="Leave out the invented trap pages.")
@click.option("--mistakes", is_flag=True, help="List the pages that were misread.")
def main(folder: Path, parts: tuple[Part, ...], real: bool, mistakes: bool) -> None:
    """Score the page reader on FOLDER's labelled pages."""
    if not (folder / "expected.jsonl").is_file():
        raise click.ClickException(f"{folder} has no expected.jsonl")
    for part in parts or ("tuning", "set-aside"):
        result = score(folder, part, invented=not real)
        click.echo(f"{part}: {result}")
        for mistake in result.mistakes if mistakes else ():
            click.echo(f"  {mistake}")


if __name__ == "__main__":
    main()
