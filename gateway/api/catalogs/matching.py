"""Finds the items that a person's tracked products sell, by index and never by all pairs."""

from msgspec import Struct

from gateway.api.catalogs.editing import Edition, open_catalog
from gateway.api.operation import Call, operation
from gateway.api.paging import Paging
from lowtide.catalog.files.importing import merged
from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.mapping import Mapping, judge, lookup_keys
from lowtide.catalog.model import LINKS_AN_ITEM_MAX, Item, Link
from lowtide.products.offers import Identity
from storage.ports import Reader, Span
from storage.tables.alerts import ALERTS_BY_USER
from storage.tables.catalogs import ITEMS_BY_GTIN, items_near
from storage.tables.products import current_products

_NEIGHBOURS = 3
_PRODUCTS_PER_CALL = 100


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
    """Link a page of your tracked products to their items. Look-alikes go to review."""
    catalog, service = await open_catalog(call, id, "editor"), call.service
    paging = Paging(min(query.limit, _PRODUCTS_PER_CALL), query.cursor)
    alerts, next = await paging.read(call, ALERTS_BY_USER, Span.under(call.user.id))
    products = await current_products(service.db, {alert.subject for alert in alerts})
    found: list[Found] = []
    for product in products.values():
        if product.shown is None or not product.fetched:
            continue
        said = product.details
        seen = Identity(said.title, product.variant, said.brand, said.sku, said.mpn, said.gtin)
        judged = [(judge(item, seen), item) for item in await candidates(service.db, id, seen)]
        best = max(
            judged,
            key=lambda j: (j[0].matched, j[0].state == "review", j[0].confidence),
            default=None,
        )
        if best and best[0].state != "unmatched" and not best[1].link(product.url):
            found.append(Found(product.id, product.url, best[1].id, best[1].sku, best[0]))

    def edit(stored: dict[str, Item]) -> list[Item]:
        for each in found:
            item = stored.get(each.item_id)
            if item is not None and len(item.links) < LINKS_AN_ITEM_MAX:
                link = Link(each.url, service.settings.shop_for(each.url).name)
                stored[item.id] = merged(item, {}, [link])
        return list(stored.values())

    await Edition(call, catalog).change({each.item_id for each in found}, edit)
    return Matches(len(products), found, next)


async def candidates(db: Reader, catalog: str, page: Identity) -> list[Item]:
    """The items with its GTIN, and those that sort next to its codes and its title."""
    found: list[Item] = []
    if gtin := valid_gtin(page.gtin):
        same = Span.under(catalog, gtin)
        found += await db.scan(ITEMS_BY_GTIN, same, limit=_NEIGHBOURS)
    for key in lookup_keys(page):
        found += await items_near(db, catalog, key, _NEIGHBOURS)
    return list({item.id: item for item in found}.values())
