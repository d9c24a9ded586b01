"""Finds products through the redirects that merges leave, and by their links."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from lowtide.ids import product_id
from lowtide.products import Product
from lowtide.products.identity import url_name
from storage.ports import Reader
from storage.tables.accounts import ALIASES
from storage.tables.products import PRODUCTS


async def current_products(db: Reader, ids: Iterable[str]) -> dict[str, Product]:
    """By the id that was asked for. A merge is never into a product that is merged itself."""
    found = await db.get(PRODUCTS, ids)
    moved = {id: product.merged_into for id, product in found.items() if product.merged_into}
    if moved:
        targets = await db.get(PRODUCTS, moved.values())
        for id, target in moved.items():
            # The survivor may not yet have given up the link that another user gave.
            found[id] = replace(targets[target], url=found[id].merged_as or targets[target].url)
    return found


async def ids_of_links(db: Reader, urls: Sequence[str]) -> list[str]:
    """The id that each normalised link has, or will have once it is added."""
    names = [url_name(url) for url in urls]
    aliases = await db.get(ALIASES, names)
    return [
        aliases[name].id if name in aliases else product_id(url)
        for name, url in zip(names, urls, strict=True)
    ]
