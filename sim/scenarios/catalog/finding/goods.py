"""Invented goods: a catalog's items, their near misses, and the ways in which shops name them."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from random import Random

from sim.scenarios.catalog.items import gtin

_BRANDS = ("Norvik", "Halden & Roe", "Brümmer", "Okapi", "Tessaro", "Blue Heron", "Varda", "Kestle")
_LINES = ("Trail", "Summit", "Harbour", "Classic", "Nomad", "Aero", "Studio", "Fjord", "Terra")
# Each with its sizes, as a catalog writes them and as some shops do.
_KINDS = {
    "Kettle": {"1 l": "1000ml", "1.5 l": "1,5L", "1.7 l": "1.7 Litre"},
    "Water Bottle": {"500 ml": "0.5L", "750 ml": "750ML", "1 l": "1 liter"},
    "Frying Pan": {"24 cm": "24cm", "28 cm": "280 mm", "32 cm": "32CM"},
    "Rain Jacket": {"S": "Small", "M": "Medium", "L": "Large"},
    "Coffee Beans": {"250 g": "250g", "500 g": "0.5 kg", "1 kg": "1000g"},
    "Power Bank": {"10000 mAh": "10,000mAh", "20000 mAh": "20000mAh"},
    "Head Torch": {},
    "Backpack": {"20 l": "20L", "35 l": "35 Litre"},
}
_COLOURS = ("Black", "White", "Grey", "Red", "Blue", "Sage", "Sand", "Plum")
_ACCESSORIES = ("Replacement Lid", "Carry Case", "Spare Parts", "Cleaning Brush")
_OTHER_BRANDS = ("Plumtree", "Dovetail", "Marlowe", "Quill", "Ostara", *_BRANDS[:3])
_OTHER_KINDS = ("Desk Lamp", "Yoga Mat", "Dog Lead", "Bath Towel", "Notebook", "Toaster", "Mug")
_BEFORE = ("", "", "", "NEW ", "Sale! ", "Buy ")
_AFTER = ("", "", "", " - Free Shipping", " | Rival Store", " (2027 range)", ", dishwasher safe")


@dataclass(frozen=True)
class Good:
    brand: str
    name: str
    model: str
    kind: str
    size: str
    colour: str
    mpn: str
    gtin: str
    cents: int
    pack: int = 1
    sku: str | None = None  # the catalog's, if it is one of its items


class Goods:
    def __init__(self, random: Random) -> None:
        self._random, self._numbers = random, count(1)

    def items(self, wanted: int) -> list[Good]:
        """Some are sizes or colours of one another."""
        found: list[Good] = []
        while len(found) < wanted:
            first = self._article(self._random.choice(_BRANDS), self._random.choice(list(_KINDS)))
            found += [first, *list(self._variants(first))[: self._random.choice((0, 0, 1, 2))]]
        return [replace(good, sku=f"F-{n:04d}") for n, good in enumerate(found[:wanted])]

    def near_misses(self, items: list[Good]) -> list[Good]:
        """Half of the articles give all their variants one part number, and packs keep the GTIN."""
        random, found = self._random, dict[tuple[object, ...], Good]()
        for item in items:
            part = random.choice(_ACCESSORIES)
            others = [
                *self._variants(item),
                replace(item, pack=random.choice((2, 3, 6)), cents=item.cents * 2),
                self._changed(item, name=f"{item.name} Pro", mpn=f"{item.mpn}P"),
                self._changed(item, name=f"{item.name} {part}", mpn="", size="", cents=599),
            ]
            found |= {_what(each): replace(each, sku=None) for each in random.sample(others, 2)}
        taken = set(map(_what, items))
        return [good for what, good in found.items() if what not in taken]

    def unrelated(self, wanted: int) -> list[Good]:
        choice = self._random.choice
        return [self._article(choice(_OTHER_BRANDS), choice(_OTHER_KINDS)) for _ in range(wanted)]

    def _article(self, brand: str, kind: str) -> Good:
        random, number = self._random, next(self._numbers)
        line = random.choice(_LINES)
        model = f"{line[0]}{kind[0]}{100 + number}"
        size, colour = random.choice(list(_KINDS.get(kind) or [""])), random.choice(_COLOURS)
        mpn = random.choice((model, f"{model}-{number % 89 + 10}"))
        cents = random.randrange(900, 20_000)
        return Good(brand, f"{line} {kind}", model, kind, size, colour, mpn, gtin(number), cents)

    def _variants(self, good: Good) -> Iterator[Good]:
        sizes = [size for size in _KINDS[good.kind] if size != good.size]
        colour = self._random.choice([each for each in _COLOURS if each != good.colour])
        for change in ({"colour": colour}, *({"size": size} for size in sizes[:1])):
            own = f"{good.model}-{next(self._numbers)}"
            yield self._changed(good, mpn=good.mpn if good.mpn == good.model else own, **change)

    def _changed(self, good: Good, **changes: object) -> Good:
        return replace(good, gtin=gtin(next(self._numbers)), **changes)  # type: ignore[arg-type]


def _what(good: Good) -> tuple[object, ...]:
    return good.model, good.name, good.size, good.colour, good.pack


def variant_name(good: Good, random: Random) -> str:
    size = random.choice((good.size, _KINDS.get(good.kind, {}).get(good.size, good.size)))
    colour = random.choice((good.colour, good.colour.replace("Grey", "Gray")))
    packs = ("{}-Pack", "Pack of {}", "x{}", "{} pcs")
    pack = random.choice(packs).format(good.pack) if good.pack > 1 else ""
    return random.choice((" ", ", ", " / ")).join(filter(None, (colour, size, pack)))


def untidy_title(good: Good, random: Random, variant: str) -> str:
    """Words move, the brand or the model goes missing, and the shop adds its own."""
    brand = random.choice((good.brand, good.brand, good.brand.upper(), ""))
    model = random.choice((good.model, good.model, f"{good.model[:2]}-{good.model[2:]}", ""))
    orders = [
        (brand, good.name, model, variant),
        (brand, model, good.name, "-" * bool(variant), variant),
        (variant, good.name, brand and f"by {brand}", model),
    ]
    title = " ".join(filter(None, random.choice(orders)))
    title = random.choice(_BEFORE) + title + random.choice(_AFTER)
    return random.choice((title, title, title, title.lower()))


def catalog_file(items: list[Good]) -> bytes:
    text = io.StringIO()
    rows = ((g.sku, f"{g.name} {g.model}", g.brand, g.mpn, g.gtin, g.size, g.colour) for g in items)
    csv.writer(text).writerows([("SKU", "Title", "Brand", "MPN", "GTIN", "Size", "Colour"), *rows])
    return text.getvalue().encode()
