"""Items: the matrix, making one by grouping products, decisions on listings, and alerts."""

import datetime as dt
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import asdict

from gateway.api.alerts.creating import create
from gateway.api.alerts.model import AlertView
from gateway.api.alerts.terms import Terms
from gateway.api.catalogs.editing import Edition, open_catalog, open_item
from gateway.api.catalogs.views import ItemView, item_view
from gateway.api.links import product_url
from gateway.api.operation import Call, Id, Input, Label, Problem, Reply, operation, refusing
from gateway.api.paging import Paging
from gateway.api.products.operations import shared_product
from lowtide.catalog.editing import decided, item_rule, removed
from lowtide.catalog.files.importing import merged
from lowtide.catalog.gtin import read_gtin
from lowtide.catalog.mapping import Mapping
from lowtide.catalog.model import Catalog, Item, Link, item_id, items_prefix, sku_order
from lowtide.catalog.prices.item_prices import priced
from lowtide.products.offers import Identity
from lowtide.times import is_likely, to_datetime
from lowtide.urls import host_of
from storage.ports import Span
from storage.queries import find
from storage.tables.catalogs import (
    CATALOG_STATES,
    ITEM_PRICES,
    ITEMS,
    PAST_ITEMS,
    PAST_MAPPINGS,
    PRICES_IN_REVIEW,
    end_of,
    items_with_prices,
)

Cents = Annotated[int, Meta(ge=1, le=10**15)]
Text = Label | UnsetType | None

_PAST_SHOWN = 100


class MatrixQuery(Paging):
    date: dt.date | None = None  # as it stood at the end of this day, in the catalog's time zone
    sku: Label = ""  # only SKUs that start so
    review: bool = False  # only items with a listing that waits for a person


class ItemPage(Struct):
    currency: str
    shops: list[str]
    quarantined: dict[str, str]  # shops whose prices wait for a later run, with the reason
    items: list[ItemView]
    next: str | None


class ItemTerms(Input, kw_only=True):
    """A null clears a field."""

    title: Text = UNSET
    parent: Text = UNSET
    category: Text = UNSET
    brand: Text = UNSET
    model: Text = UNSET
    size: Text = UNSET
    colour: Text = UNSET
    gtin: Text = UNSET
    mpn: Text = UNSET
    pack: Annotated[int, Meta(ge=1, le=99_999)] | UnsetType | None = UNSET
    own_cents: Cents | UnsetType | None = UNSET
    own_url: str | UnsetType | None = UNSET  # its page's price stands in for `own_cents`
    cost_cents: Cents | UnsetType | None = UNSET
    map_cents: Cents | UnsetType | None = UNSET
    priority: Annotated[int, Meta(ge=1, le=9)] | UnsetType = UNSET

    async def fields(self, call: Call) -> dict[str, Any]:
        names = ItemTerms.__struct_fields__
        given = {n: v or None for n, v in asdict(self).items() if n in names and v is not UNSET}
        if "own_url" in given:
            given["own_link"] = await _own_link(call, given.pop("own_url"))
        with refusing():
            return given | {"gtin": read_gtin(str(given["gtin"]))} if given.get("gtin") else given


async def _own_link(call: Call, given: object) -> Link | None:
    if not given:
        return None
    url = await product_url(call.service, str(given), "own_url")
    return Link(url, call.service.settings.shop_name_at(host_of(url)), decision="confirmed")


class NewItem(ItemTerms, kw_only=True):
    """The products count as confirmed by you, and the first gives the title if there is none."""

    sku: Label | None = None  # by default, the title
    product_ids: Annotated[list[Id], Meta(max_length=100)] = field(default_factory=list)


class ListingDecision(Input):
    """`open` leaves it to the evidence. A link that the item lacks is added."""

    url: str
    decision: Literal["confirmed", "rejected", "open", "removed"] = "confirmed"


class EarlierMapping(Struct):
    url: str
    mapping: Mapping
    evidence: Identity | None
    since: dt.datetime
    until: dt.datetime


class ItemDetail(Struct):
    catalog_id: str
    currency: str
    item: ItemView
    earlier_editions: list[ItemView]  # newest first, without prices
    earlier_mappings: list[EarlierMapping]


class NewItemAlert(Terms, kw_only=True):
    """`cheapest` takes `target_cents`, `undercut` takes `percent`, and `under_map` neither."""

    rule: Literal["cheapest", "undercut", "under_map"] = "cheapest"
    target_cents: Cents | None = None
    percent: Annotated[float, Meta(gt=0, lt=100)] | None = None


@operation("GET", "/catalogs/{id}/items")
async def list_items(call: Call, id: str, query: MatrixQuery) -> ItemPage:
    """The matrix, in the order of SKUs: each item with every shop's price."""
    catalog, db = await open_catalog(call, id), call.service.db
    start = sku_order(query.sku, padded=False)
    span = Span.prefix(items_prefix(id) + start).after(query.cursor)
    if query.review:
        ids = await db.entries(PRICES_IN_REVIEW, span, limit=query.limit)
        items = sorted((await db.get(ITEMS, ids)).values(), key=lambda item: item.id)
    else:
        items = await db.scan(ITEMS, span, limit=query.limit)
    now, state = moment(call, catalog, query.date), await find(db, CATALOG_STATES, id)
    return ItemPage(
        catalog.currency,
        catalog.shops(past=bool(query.date)),
        state.held(catalog) if state and not query.date else {},
        [
            item_view(catalog, *each, now)
            for each in await items_with_prices(db, catalog, items, query.date)
        ],
        items[-1].id if len(items) == query.limit else None,
    )


def moment(call: Call, catalog: Catalog, day: dt.date | None) -> int:
    now = call.service.clock.now()
    if day is not None and not is_likely(day):
        raise Problem(422, "`date` is not a likely date")
    return min(end_of(day, catalog), now) if day else now


@operation("POST", "/catalogs/{id}/items", 201)
async def create_item(call: Call, id: str, body: NewItem) -> ItemDetail:
    """Make an item, by grouping products that Lowtide knows or from its fields alone."""
    catalog, fields, links = await open_catalog(call, id, "editor"), await body.fields(call), []
    for product in [await shared_product(call, each) for each in body.product_ids]:
        if product.owner is not None:
            raise Problem(422, f"{product.name} is a private product, which Lowtide cannot fetch")
        fields["title"] = fields.get("title") or product.name
        shop = call.service.settings.shop_at(product.host).name
        links.append(Link(product.url, shop, None, "confirmed", call.user.name))
    sku = (body.sku or fields.get("title") or "").strip()
    if not sku:
        raise Problem(422, "give a `sku`, a `title` or some `product_ids`")
    new = merged(Item(item_id(id, sku), sku), fields, links)

    def edit(stored: dict[str, Item]) -> list[Item]:
        if stored:
            raise Problem(409, f"the catalog has an item {sku} already")
        return [new]

    await Edition(call, catalog).change([new.id], edit)
    return await get_item(call, new.id)


@operation("GET", "/items/{id}")
async def get_item(call: Call, id: str) -> ItemDetail:
    """An item, with its earlier editions and mappings."""
    (catalog, item), db = await open_item(call, id), call.service.db
    now, own = call.service.clock.now(), Span.under(id)
    editions = await db.scan(PAST_ITEMS, own, reverse=True, limit=_PAST_SHOWN)
    mappings = [
        EarlierMapping(
            past.url,
            past.listing.mapping,
            past.listing.offer.identity if past.listing.offer else None,
            to_datetime(past.listing.since),
            to_datetime(past.until),
        )
        for past in await db.scan(PAST_MAPPINGS, own, reverse=True, limit=_PAST_SHOWN)
    ]
    return ItemDetail(
        catalog.id,
        catalog.currency,
        item_view(catalog, item, await find(db, ITEM_PRICES, id), now),
        [item_view(catalog, past.item, None, now) for past in editions if not past.item.removed],
        mappings,
    )


@operation("PATCH", "/items/{id}")
async def edit_item(call: Call, id: str, body: ItemTerms) -> ItemDetail:
    """Change the fields that are given. Its listings are judged again."""
    fields = await body.fields(call)
    return await _change(call, id, lambda item: merged(item, fields, []))


@operation("DELETE", "/items/{id}", 204)
async def delete_item(call: Call, id: str) -> None:
    """Take an item out of its catalog. Its observations and past matrices are kept."""
    catalog, _ = await open_item(call, id, "editor")
    await Edition(call, catalog).change([id], lambda stored: map(removed, stored.values()))


@operation("PUT", "/items/{id}/listings")
async def decide_listing(call: Call, id: str, body: ListingDecision) -> ItemDetail:
    """Say whether a link sells this item."""
    _, item = await open_item(call, id, "editor")
    url = body.url if item.link(body.url) else await product_url(call.service, body.url, "url")
    new = Link(url, call.service.settings.shop_for(url).name)
    with refusing():
        return await _change(
            call, id, lambda item: decided(item, new, body.decision, call.user.name)
        )


@operation("POST", "/items/{id}/alerts", 201, 202)
async def create_item_alert(call: Call, id: str, body: NewItemAlert) -> Reply[AlertView]:
    """Set an alert on the prices of an item that are ranked."""
    catalog, item = await open_item(call, id)
    item = priced(catalog, item, await find(call.service.db, ITEM_PRICES, id))
    with refusing():
        rule = item_rule(item, body.rule, body.target_cents, body.percent)
    return await create(call, id, rule, body)


async def _change(call: Call, id: str, edit: Callable[[Item], Item]) -> ItemDetail:
    catalog, _ = await open_item(call, id, "editor")
    await Edition(call, catalog).change([id], lambda stored: map(edit, stored.values()))
    return await get_item(call, id)
