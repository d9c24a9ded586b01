"""What the demo's shops sell, and what it cost over the past year."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from lowtide.times import DAY, HOUR
from sim.scenarios.demo.pictures import Shape

SHOPS = {"Harbour Outfitters": "USD", "Copper Kitchen": "USD", "Nordlicht Audio": "EUR"}


@dataclass
class Good:
    shop: str
    title: str
    cents: int
    alert: dict[str, object]
    colour: tuple[int, int, int]
    shapes: tuple[Shape, ...]
    in_stock: bool = True

    @property
    def path(self) -> str:
        return "/p/" + self.title.lower().replace(" ", "-")


def stock() -> list[Good]:
    outdoors, kitchen, audio = SHOPS
    pot = ((24, 38, 76, 78, 12), (20, 32, 80, 37, 3), (45, 24, 55, 31, 4))
    box = ((30, 18, 70, 82, 8), (39, 50, 61, 72, 11), (44, 28, 56, 40, 6))
    bottle = ((36, 32, 64, 84, 9), (43, 16, 57, 30, 3))
    bag = ((28, 26, 72, 84, 14), (42, 16, 58, 30, 7), (36, 58, 64, 76, 4))
    deck = ((14, 30, 86, 76, 5), (22, 35, 58, 71, 18), (68, 37, 72, 66, 2))
    phones = ((24, 18, 76, 70, 26), (30, 24, 70, 80, 20), (18, 50, 34, 80, 7), (66, 50, 82, 80, 7))
    return [
        Good(
            kitchen,
            "Gooseneck Kettle",
            7999,
            {"target": "65", "tags": ["kitchen"]},
            (196, 110, 60),
            pot,
        ),
        Good(
            kitchen,
            "Cast Iron Casserole",
            14900,
            {"target": "119", "tags": ["kitchen"]},
            (178, 58, 52),
            pot,
        ),
        Good(
            kitchen,
            "Burr Coffee Grinder",
            12900,
            {"drop_percent": 15, "note": "Birthday present"},
            (70, 74, 84),
            bottle,
        ),
        Good(kitchen, "Stand Mixer", 34900, {"rule": "low", "days": 90}, (92, 150, 160), box),
        Good(
            outdoors, "Daypack 25 L", 8995, {"target": "72", "tags": ["hiking"]}, (62, 120, 86), bag
        ),
        Good(
            outdoors,
            "Insulated Flask",
            3400,
            {"target": "35", "tags": ["hiking"]},
            (52, 104, 168),
            bottle,
        ),
        Good(
            outdoors,
            "Down Sleeping Bag",
            27800,
            {"target": "240", "further_drops": True},
            (214, 150, 40),
            bag,
        ),
        Good(
            outdoors,
            "Camp Stove",
            5450,
            {"rule": "in_stock"},
            (110, 110, 120),
            deck,
            in_stock=False,
        ),
        Good(
            audio,
            "Studio Headphones",
            24900,
            {"target": "199", "tags": ["audio"]},
            (46, 50, 66),
            phones,
        ),
        Good(
            audio,
            "Bookshelf Speaker",
            32900,
            {"rule": "low", "tags": ["audio"]},
            (140, 98, 66),
            box,
        ),
        Good(audio, "Belt Drive Turntable", 44900, {"target": "429"}, (96, 72, 132), deck),
        Good(
            audio, "Portable Radio", 6990, {"drop_percent": 20, "paused": True}, (200, 84, 110), box
        ),
    ]


def past_year(good: Good, now: int) -> Iterator[tuple[int, int, bool]]:
    """A time, a price and whether it was in stock, for each day. Prices drift, with some sales."""
    dice = random.Random(good.title)
    usual, spell, price, in_stock = good.cents * dice.uniform(0.95, 1.12), 0, good.cents, True
    for days_ago in range(365, 0, -1):
        if not spell:
            usual = good.cents + (usual - good.cents) * 0.7 + good.cents * dice.uniform(-0.05, 0.06)
            on_sale, in_stock = dice.random() < 0.3, dice.random() > 0.08
            spell = dice.randint(3, 9) if on_sale or not in_stock else dice.randint(12, 40)
            price = round(usual * (dice.uniform(0.82, 0.9) if on_sale else 1) / 100) * 100 - 1
        spell -= 1
        recent = days_ago < 12
        yield (
            now - days_ago * DAY + HOUR,
            good.cents if recent else price,
            good.in_stock if recent else in_stock,
        )
