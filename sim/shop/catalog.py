"""What the shop sells, and how its prices move."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Literal, NamedTuple

from actors.core.web import Response

CURRENCY = "USD"

# Any two prices in this band are within 25% of each other, so no move looks like a misreading.
LOWEST, HIGHEST = 0.88, 1.10

_BRANDS = ("Alder", "Brightwater", "Corvid", "Dunlin", "Eastmoor", "Fennel", "Gannet")
_STYLES = ("Compact", "Folding", "Cordless", "Insulated", "Steel", "Travel", "Classic")
_THINGS = ("Kettle", "Desk Lamp", "Backpack", "Headphones", "Blender", "Tent", "Drill")


class Look(NamedTuple):
    """How a page shows its price."""

    template: Literal["usual", "other", "sale", "instalments"] = "usual"
    struck_cents: int | None = None
    metadata: bool = True


class Step(NamedTuple):
    cents: int
    look: Look = Look()


@dataclass(slots=True, eq=False)
class Product:
    number: int
    title: str
    usual_cents: int
    cents: int
    in_stock: bool = True
    path: str = ""
    sku: str = ""
    gtin: str = ""
    image: str = ""
    currency: str = CURRENCY
    signals: int = 2  # with 1, only the text gives the price
    look: Look = field(default=Look())
    links: tuple[str, ...] = ()  # other paths, which redirect to its page
    variants: tuple["Product", ...] = ()  # itself among them
    needs_cookie: bool = False
    names_its_link: bool = True  # if not, its page is the same at any path
    instead: Response | None = None  # what is answered in place of its page

    # The shop keeps the rest.
    version: int = 0
    steps: Iterator[Step] | None = None  # it takes one after each request for its page
    modified_s: int = 0  # what its validators say
    modified_version: int = 0  # and the version that they were made for
    lagging: tuple[int, float] = (0, 0)  # the price that its siblings give, and until when
    typos: int = 0
    true_pages: int = 0  # since the last typo

    def __post_init__(self) -> None:
        self.path = self.path or f"/p/{self.number}"
        self.sku = self.sku or f"SK{self.number:07d}"


class Catalog:
    """The same size and seed give the same products, in any process."""

    def __init__(self, size: int = 0, seed: int = 0) -> None:
        self._random = Random(seed)
        self.products = [self._invent(number) for number in range(size)]

    def _invent(self, number: int) -> Product:
        name = " ".join(self._random.choice(words) for words in (_BRANDS, _STYLES, _THINGS))
        cents = self._random.randrange(20, 500) * 100 - 1
        return Product(number, f"{name} M{number}", cents, cents)

    def related(self, product: Product, count: int) -> list[Product]:
        """The products that follow it, in a ring."""
        count, after = min(count, len(self.products) - 1), product.number + 1
        following = self.products[after : after + count]
        return following + self.products[: count - len(following)]


def ordinary_price(product: Product, random: Random) -> int:
    """A new price in the usual band."""
    while True:
        cents = round(product.usual_cents * random.uniform(LOWEST, HIGHEST))
        if cents != product.cents:
            return cents
