"""The items of a catalog, as rows of its file and as the products of rival shops."""

import csv
import io
from collections.abc import Sequence
from random import Random

from sim.shop import Catalog, Product, Shop

SHOPS = 14

_CATEGORIES = ("Kitchen", "Garden", "Tools")


def sku(item: int) -> str:
    return f"A-{item:07d}"


def gtin(item: int) -> str:
    digits = f"20{item:09d}7"  # GS1 keeps this prefix for use within a company
    total = 3 * sum(map(int, digits[1::2])) + sum(map(int, digits[::2]))
    return f"{digits}{-total % 10}"


def item_cells(item: int) -> list[str]:
    cells = (f"Trail Kettle TK{item + 100}", "Acme", f"TK{item + 100}", gtin(item))
    return [sku(item), *cells, _CATEGORIES[item % 3], f"{20 + item % 80}.99", str(1 + item % 3)]


HEADER = ["SKU", "Title", "Brand", "MPN", "GTIN", "Category", "Own price", "Priority"]


def rival(items: int, random: Random, *, duplicates: bool) -> Shop:
    """With `duplicates`, each page has a second path, which takes a fetch to see through."""
    shop = Shop(Catalog(), full_size=False)
    for item in range(items):
        cents = (20 + item % 80) * 100 + random.randrange(-300, 400)
        product = Product(item, f"Acme {item_cells(item)[1]}", cents, cents, gtin=gtin(item))
        shop.stock(product)
        if duplicates:
            shop.by_path[f"/sale/{item}"] = product
    return shop


def catalog_file(shops: Sequence[Shop], items: int) -> bytes:
    text = io.StringIO()
    rows = ([*item_cells(n), url] for n in range(items) for s in shops for url in _links(s, n))
    csv.writer(text).writerows([[*HEADER, "URL"], *rows])
    return text.getvalue().encode()


def _links(shop: Shop, item: int) -> list[str]:
    own, second = shop.url(item), f"/sale/{item}"
    return [own, shop.origin + second, f"{own}?utm_source=x"] if second in shop.by_path else [own]
