"""Finds a user's comparison of a product with other shops, and stores changes to it."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from gateway.api.catalogs.editing import Edition, catalogs_of
from gateway.api.catalogs.rates import ecb_rates
from gateway.api.operation import Call, Problem
from gateway.api.products.operations import as_seen_by, known_product, own_alerts_on
from lowtide.catalog.editing import decided
from lowtide.catalog.elsewhere import (
    SHOPS_SHOWN_MAX,
    Entry,
    is_own_catalog,
    own_catalog_id,
    with_same_gtin,
)
from lowtide.catalog.gtin import valid_gtin
from lowtide.catalog.model import Catalog, Item, Link, catalog_of, item_id
from lowtide.products import Product
from storage.ports import Commit, Conflict, Span
from storage.queries import find
from storage.tables.catalogs import CATALOGS, ITEMS, MEMBERS, Member
from storage.tables.products import PRODUCTS_BY_GTIN, current_products, ids_of_links

_SAME_GTIN_READ_MAX = 100


class Comparison(NamedTuple):
    product: Product
    catalog: Catalog  # not stored until the user adds a link or an alert
    item: Item | None
    entries: list[Entry]  # the product's own comes first


async def read_comparison(call: Call, id: str) -> Comparison:
    product, settings = await known_product(call, id), call.service.settings
    catalog, item = await _stored(call, product)
    own, entries, refused = Entry(settings.shop_at(product.host).name, product.url, product), [], []
    links = item.links if item else ()
    ids = await ids_of_links(call.service.db, [link.url for link in links])
    linked = await current_products(call.service.db, ids)
    for link, each in zip(links, map(linked.get, ids), strict=True):
        if link.decision == "rejected":
            refused.append(link.shop)
        elif each and each.id == product.id:
            own = own._replace(url=link.url, watched=True)
        else:
            entries.append(Entry(link.shop, link.url, each, watched=True))
    entries.insert(0, own)
    entries += await _by_gtin(call, product, {*refused, *(entry.shop for entry in entries)})
    return Comparison(product, catalog, item, entries[: max(SHOPS_SHOWN_MAX, len(links) + 1)])


async def _stored(call: Call, product: Product) -> tuple[Catalog, Item | None]:
    db, user, currency = call.service.db, call.user.id, product.currency or "USD"
    own = {c.id: c for c in await catalogs_of(db, user) if c.owner == user and is_own_catalog(c)}
    id = own_catalog_id(user, currency)
    # It may have been added to the comparison of another product.
    listed = [each.item for each in product.listings.links if catalog_of(each.item) in own]
    wanted = [item_id(id, product.id), *listed]
    items = await db.get(ITEMS, wanted) if own else {}
    for item in filter(None, map(items.get, wanted)):
        if not item.removed and catalog_of(item.id) in own:
            return own[catalog_of(item.id)], item
    name, now = f"Other shops ({currency})", call.service.clock.now()
    return own.get(id) or Catalog(
        id, user, name, currency, now, ecb=await ecb_rates(call.service)
    ), None


async def _by_gtin(call: Call, product: Product, shops_shown: set[str]) -> list[Entry]:
    gtin, db = valid_gtin(product.public.gtin), call.service.db
    if gtin is None:
        return []
    same = await db.scan(PRODUCTS_BY_GTIN, Span.under(gtin), limit=_SAME_GTIN_READ_MAX)
    shops = ((call.service.settings.shop_at(each.host).name, each) for each in same)
    found = [(s, await as_seen_by(call, each)) for s, each in shops if s not in shops_shown]
    tracked = {each.id for _, each in found if await own_alerts_on(call, each.id)}
    return with_same_gtin(found, tracked, shops_shown)


async def store(call: Call, found: Comparison, edit: Callable[[Item], Item] | None = None) -> str:
    """Makes the item if need be, gives it every shop that is shown, and returns its id."""
    product, catalog, db = found.product, found.catalog, call.service.db
    if product.currency is None:
        raise Problem(409, "this product has no price yet, so there is nothing to compare with")
    if await find(db, CATALOGS, catalog.id) is None:
        with suppress(Conflict):  # a second click made it first
            member = Member(catalog.owner, catalog.id)
            await db.commit(Commit().insert(CATALOGS, catalog).put(MEMBERS, member))
    first = found.item or Item(item_id(catalog.id, product.id), product.id, title=product.name)

    def change(stored: dict[str, Item]) -> list[Item]:
        item = stored.get(first.id, first)
        for entry in found.entries:
            if entry.url and entry.linkable and not entry.watched:
                item = decided(item, Link(entry.url, entry.shop), "confirmed", call.user.name)
        return [edit(item) if edit else item]

    await Edition(call, catalog).change([first.id], change)
    return first.id
