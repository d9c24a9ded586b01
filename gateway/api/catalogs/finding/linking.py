"""Links products that have been read to the items that they sell, by index and never by pairs."""

import asyncio
from collections.abc import Iterable, Sequence

from gateway.api.catalogs.editing import Edition
from gateway.api.operation import Caller
from lowtide.catalog.files.importing import merged
from lowtide.catalog.finding.choosing import Choice, choose
from lowtide.catalog.finding.item_index import ItemIndex
from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.mapping import lookup_keys
from lowtide.catalog.model import LINKS_AN_ITEM_MAX, Catalog, Item, Link, items_prefix
from lowtide.products import Product
from lowtide.products.listings import identity_of
from lowtide.products.offers import Identity
from storage.ports import Reader, Span
from storage.queries import pages
from storage.tables.catalogs import ITEM_PRICES, ITEMS, ITEMS_BY_GTIN, items_near
from storage.tables.products import current_products, ids_of_links

_NEAREST = 8
_NEIGHBOURS = 3


async def index_items(db: Reader, catalog: str) -> ItemIndex:
    index = ItemIndex()
    async for page in pages(db, ITEMS, Span.prefix(items_prefix(catalog))):
        await asyncio.to_thread(index.add, page)
        if index.is_full:
            break
    return index


class Linker:
    def __init__(self, caller: Caller, catalog: Catalog, index: ItemIndex) -> None:
        self._caller, self._catalog, self._index = caller, catalog, index
        self._db, self._settings = caller.service.db, caller.service.settings

    async def choices(self, url: str, product: Product) -> list[Choice]:
        page, shop = identity_of(product), self._settings.shop_for(url).name
        is_compared = page.condition in self._catalog.comparison.conditions
        is_own = self._catalog.is_own(shop)
        items = await self._candidates(page) if is_compared and not is_own else []
        if not items:
            return []
        link = Link(url, shop, found=True)
        met = await self._met(items, link, product)
        return choose(link, page, items, met, self._index.options)

    async def link(self, read: Iterable[tuple[str, Product]]) -> list[tuple[Product, Choice]]:
        """Takes each product with the link to show for it, and gives the links that it added."""
        once = {product.id: (url, product) for url, product in read}
        chosen = [(p, each) for url, p in once.values() for each in await self.choices(url, p)]
        sure = await self._sure_at([each for _, each in chosen])
        chosen = [(p, c) for p, c in chosen if c.mapping.matched or _place(c) not in sure]
        added: list[tuple[Product, Choice]] = []

        def edit(stored: dict[str, Item]) -> list[Item]:
            added.clear()
            for product, each in chosen:
                item = stored.get(each.item.id)
                if item is None or each.link.url in _urls(item):
                    continue
                if len(item.links) < LINKS_AN_ITEM_MAX:
                    stored[item.id] = merged(item, {}, [each.link])
                    added.append((product, each))
            return list(stored.values())

        if chosen:
            ids = {each.item.id for _, each in chosen}
            await Edition(self._caller, self._catalog).change(ids, edit)
        return added

    async def _sure_at(self, choices: list[Choice]) -> set[tuple[str, str]]:
        """Items and shops. Where a shop surely sells an item, a look-alike is something else."""
        items = {each.item.id: each.item for each in choices if not each.mapping.matched}
        sure = {_place(each) for each in choices if each.mapping.matched}
        for id, prices in (await self._db.get(ITEM_PRICES, items)).items():
            listings = ((link, prices.listings.get(link.url)) for link in items[id].links)
            sure |= {
                (id, x.shop) for x, at in listings if at and at.mapping.matched and not at.delisted
            }
        return sure

    async def _candidates(self, page: Identity) -> list[Item]:
        db, catalog = self._db, self._catalog.id
        said = (page.gtin, page.mpn, page.brand, page.title, page.variant)
        ids = self._index.nearest(" ".join(filter(None, said)), _NEAREST)
        found = [item for item in (await db.get(ITEMS, ids)).values() if not item.removed]
        if self._index.is_full:  # the stored indexes have the rest, but need a title's start right
            if gtin := valid_gtin(page.gtin):
                found += await db.scan(ITEMS_BY_GTIN, Span.under(catalog, gtin), limit=_NEIGHBOURS)
            for key in lookup_keys(page):
                found += await items_near(db, catalog, key, _NEIGHBOURS)
        return list({item.id: item for item in found}.values())

    async def _met(self, items: Sequence[Item], link: Link, product: Product) -> set[str]:
        """The items that have or had the product, under any of its links."""
        shop_for = self._settings.shop_for
        had = [(i.id, url) for i in items for url in _urls(i) if shop_for(url).name == link.shop]
        ids = await ids_of_links(self._db, [url for _, url in had])
        products = await current_products(self._db, ids)
        return {
            item
            for (item, url), id in zip(had, ids, strict=True)
            if url == link.url or (id in products and products[id].id == product.id)
        }


def _place(choice: Choice) -> tuple[str, str]:
    return choice.item.id, choice.link.shop


def _urls(item: Item) -> list[str]:
    """With the own link, since its page is no rival's under another address either."""
    return [*(link.url for link in item.fetched), *item.dismissed]
