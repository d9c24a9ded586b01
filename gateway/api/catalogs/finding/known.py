"""Finds items for the products that have been read already, with no request to any shop."""

from msgspec import Struct

from gateway.api.catalogs.editing import open_catalog
from gateway.api.catalogs.finding.linking import Linker, index_items
from gateway.api.operation import Call, operation
from gateway.api.paging import Paging
from lowtide.catalog.mapping import Mapping
from lowtide.products import Product
from storage.ports import Span
from storage.tables.alerts import ALERTS_BY_USER
from storage.tables.products import DISCOVERED_PRODUCTS, current_products

_DISCOVERED = "discovered-"  # starts the cursor, once the caller's own products are done


class Found(Struct):
    product_id: str
    url: str
    item_id: str
    sku: str
    mapping: Mapping


class Matches(Struct):
    looked_at: int
    matches: list[Found]
    next: str | None


@operation("POST", "/catalogs/{id}/matches")
async def match_products(call: Call, id: str, query: Paging) -> Matches:
    """Link a page of products to their items: those that you track, then those that discovery read.

    Look-alikes go to review.
    """
    catalog = await open_catalog(call, id, "editor")
    products, next = await _page(call, query)
    read = [(each.url, each) for each in products if each.shown is not None and each.fetched]
    linker = Linker(call, catalog, await index_items(call.service.db, id))
    found = [
        Found(product.id, link.url, item.id, item.sku, mapping)
        for product, (item, link, mapping) in await linker.link(read)
    ]
    return Matches(len(products), found, next)


async def _page(call: Call, query: Paging) -> tuple[list[Product], str | None]:
    db, cursor, own = call.service.db, query.cursor or "", list[Product]()
    if not cursor.startswith(_DISCOVERED):
        alerts, next = await query.read(call, ALERTS_BY_USER, Span.under(call.user.id))
        own = list((await current_products(db, {alert.subject for alert in alerts})).values())
        if next:
            return own, next
        cursor = _DISCOVERED
    span = Span().after(cursor.removeprefix(_DISCOVERED))
    found = await db.scan(DISCOVERED_PRODUCTS, span, limit=query.limit)
    products = {product.id: product for product in found + own}
    next = _DISCOVERED + found[-1].id if len(found) == query.limit else None
    return list(products.values()), next
