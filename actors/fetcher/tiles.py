"""Turns the tiles of a fetched page into leads for the products that Lowtide knows."""

import asyncio
import logging
from collections import Counter

from actors.budget.protocol import Order
from actors.core.context import Context
from actors.core.messages import Tiled, ToShard
from actors.fetcher.visit import Page
from actors.shard.products.memory import Memory
from lowtide.lists import weighing
from lowtide.lists.finding import links_of, lists_named
from lowtide.reading import Hints, ListPage, extract_listing
from lowtide.scheduling.allowance import Allowance
from lowtide.settings import Shop
from lowtide.sources.polls import Worth
from lowtide.urls import host_of, normal_or_none
from storage.ports import Unavailable
from storage.tables.products import current_products, ids_of_links

logger = logging.getLogger(__name__)

_THREAD_FROM_BYTES = 500_000
_TILES_MAX = 5000
_AS_WRITTEN = Hints()  # a shop's own hints describe its products' links, and may drop `page`
# Looking for tiles costs more than reading the product, so only some products' pages get it.
_GLANCES_PER_SECOND = 1
_GLANCES_AT_ONCE = 5
_FRUITLESS_MAX = 20  # glances in a row at one host; after that only one page in so many gets one
_HOSTS_MAX = 10_000


class TileReader:
    def __init__(self, context: Context) -> None:
        self._context, self._memory = context, Memory("", context)
        self._glances = Allowance()
        self._fruitless: Counter[str] = Counter()

    async def on_list(
        self, page: str, url: str, body: bytes, content_type: str | None, shop: Shop, at: int
    ) -> tuple[list[Tiled], Worth]:
        """Raises ValueError for a page that shows no prices."""
        listing = await _read(body, url, content_type, shop)
        if not listing.offers:
            raise ValueError(listing.problem or "the page shows no products with prices")
        host = host_of(url)
        seen = await self._known(listing, host, shop, at)
        told, worth = weighing.weigh(seen, page, await self._memory.plan(host, at), shop)
        further = normal_or_none(listing.next_url, _AS_WRITTEN)
        worth.next_url = (
            further if further and further != url and host_of(further) == host else None
        )
        return [Tiled(product.id, tile) for product, tile in told], worth

    async def beside_product(
        self, page: Page, order: Order, hints: Hints
    ) -> tuple[tuple[str, ...] | None, list[ToShard]]:
        """The lists that the page points to, if the order asks, and other products' tiles."""
        url, body, headers = page.url, page.response.body, page.response.headers
        if host_of(url) != host_of(order.url):
            return (), []
        try:
            lists = lists_named(body, url, hints) if order.seek_lists else None
            return lists, await self._glance(url, body, headers.get("content-type"))
        except Unavailable:
            return None, []
        except Exception:
            # The product's own reading must not be lost for the sake of its leads.
            logger.exception("could not look for lists on %s", url)
            return (), []

    async def _glance(self, url: str, body: bytes, content_type: str | None) -> list[ToShard]:
        context, host = self._context, host_of(url)
        now, missed = context.clock.now(), self._fruitless[host]
        if not self._glances.take(now, _GLANCES_PER_SECOND, _GLANCES_AT_ONCE):
            return []
        if len(self._fruitless) >= _HOSTS_MAX:
            self._fruitless.clear()
        self._fruitless[host] += 1
        if missed > _FRUITLESS_MAX and missed % _FRUITLESS_MAX:
            return []
        await context.shops.refresh(context.clock.monotonic_s())
        shop = context.shops.at(host)
        if not shop.lists or (await self._memory.plan(host, now)).plenty:
            return []
        seen = await self._known(await _read(body, url, content_type, shop), host, shop, now)
        if any(product.watchers for product, _ in seen):
            self._fruitless.pop(host, None)
        return [Tiled(product.id, tile) for product, tile in weighing.strays(seen)]

    async def _known(self, page: ListPage, host: str, shop: Shop, at: int) -> list[weighing.Seen]:
        # A shop's page must not be able to speak for another shop.
        linked = [
            (url, offer)
            for url, offer in links_of(page.offers[:_TILES_MAX], shop.hints)
            if host_of(url) == host
        ]
        if not linked:
            return []
        ids = await ids_of_links(self._context.db, [url for url, _ in linked])
        found = await current_products(self._context.db, ids)
        known = [(found[id], x) for id, (_, x) in zip(ids, linked, strict=True) if id in found]
        return weighing.sightings(known, at)


async def _read(body: bytes, url: str, content_type: str | None, shop: Shop) -> ListPage:
    def read() -> ListPage:
        return extract_listing(body, url, content_type=content_type, hints=shop.hints)

    return await asyncio.to_thread(read) if len(body) > _THREAD_FROM_BYTES else read()
