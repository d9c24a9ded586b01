"""One product beside the same thing at other shops, as one user may see them.

A user's comparison is an item in a catalog that is made for them, one for each currency. So it is
ranked, kept tracked and alerted on as any item is.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from lowtide.catalog.mapping import judge
from lowtide.catalog.model import Catalog, Item, Link, catalog_id
from lowtide.catalog.prices.item_prices import ItemPrices, LinkPrice, Price, compare, is_delisted
from lowtide.products import Product
from lowtide.products.offers import Amount, Identity, Offer, Terms

SHOPS_SHOWN_MAX = 30


class Entry(NamedTuple):
    shop: str
    url: str | None  # None where the only link known is another user's
    product: Product | None  # None until a link that was just added is stored
    watched: bool = False  # the item has it, so alerts on the cheapest count it

    @property
    def linkable(self) -> bool:
        """An item's link always leads to the shared product, never to one user's own."""
        return self.url is not None and not (self.product and self.product.owner)


def own_catalog_id(user: str, currency: str) -> str:
    return catalog_id(f"elsewhere {user} {currency}")


def is_own_catalog(catalog: Catalog) -> bool:
    return catalog.id == own_catalog_id(catalog.owner, catalog.currency)


def with_same_gtin(
    found: Iterable[tuple[str, Product]], tracked: Collection[str], shops_shown: Collection[str]
) -> list[Entry]:
    """One of each further shop's products: the user's own, else the latest that has a link."""
    entries: dict[str, Entry] = {}
    for shop, product in sorted(found, key=lambda each: _preference(each[1], tracked)):
        mine, public = product.id in tracked, product.public
        if shop not in shops_shown and product.confirmed and (mine or public.plain):
            entries[shop] = Entry(shop, product.url if mine else public.link, product)
    return list(entries.values())


def _preference(product: Product, tracked: Collection[str]) -> tuple[bool, bool, int]:
    checked = product.confirmed.at if product.confirmed else 0
    return product.id in tracked, product.public.link is not None, checked


def priced(catalog: Catalog, entries: list[Entry], now: int) -> list[Price]:
    """In the order of the entries, under the rule by which an alert would rank them."""
    links = tuple(Link(str(n), entry.shop) for n, entry in enumerate(entries))
    item, prices = Item("", "", links=links), ItemPrices("")
    for link, entry in zip(links, entries, strict=True):
        if entry.product and (offer := _offer(entry.product)):
            mapping = judge(item, offer.identity, "confirmed")
            delisted = is_delisted(entry.product)
            prices.listings[link.url] = LinkPrice(mapping, offer=offer, delisted=delisted)
    return compare(catalog, item, prices, now)


def _offer(product: Product) -> Offer | None:
    if (last := product.confirmed) is None:
        return None
    details, shipping = product.details, product.public.shipping
    return Offer(
        *(product.id, product.url, last.at, "fetch", 0),
        cents=last.cents,
        currency=product.currency,
        availability=last.availability,
        terms=Terms(shipping=None if shipping is None else Amount(shipping, "")),
        identity=Identity(details.title, product.variant, declared_condition=details.condition),
    )
