"""The tables that a catalog exports. Money is in minor units, and times are in UTC."""

from typing import Literal

from lowtide.catalog.model import Catalog, Item
from lowtide.catalog.prices.cells import Cell, cells
from lowtide.catalog.prices.item_prices import ItemPrices, compare, position, priced, ranked
from lowtide.catalog.prices.observed import Observed
from lowtide.catalog.prices.sizes import quantity
from lowtide.catalog.runs import Run, run_id
from lowtide.products.offers import Amount
from lowtide.times import SECOND, to_datetime

SCHEMA_VERSION = 1  # raise it whenever a column is removed or changes its meaning

Type = Literal["text", "integer", "number", "time", "date"]
Columns = dict[str, Type]
Row = tuple[object, ...]


def columns_of(text: str) -> Columns:
    types: dict[str, Type] = {"": "text", "i": "integer", "n": "number", "t": "time", "d": "date"}
    return {name: types[type] for name, _, type in (each.partition(":") for each in text.split())}


LISTINGS = columns_of("""
    item_id sku title category gtin own_cents:i catalog_currency shop url offer_key
    match_state match_method match_confidence:n mapped_since:t
    observed_at:t age_seconds:i cents:i currency availability condition
    compared_cents:i rate:n rate_date:d unit_cents:i unit rank:i excluded
""")
OBSERVATIONS = columns_of("""
    observation_id cursor:i offer_key run_id observed_at:t source source_url shop market
    item_id item_sku match_state match_method currency condition
    price_raw price_cents:i list_raw list_cents:i member_raw member_cents:i
    shipping_raw shipping_cents:i promotion availability raw_title raw_sku raw_gtin
    quality quality_reason catalog_edition:i
    reader_version:i mapping_version:i normalisation_version:i schema_version:i
    raw_stock raw_promotion raw_variant raw_mpn
""")
_MATRIX = columns_of("""
    item_id sku title category currency own_cents:i cheapest_cents:i cheapest_shop
    position:i gap_cents:i
""")
_NOT_OBSERVED = (None,) * 6


def listing_rows(
    catalog: Catalog, item: Item, item_prices: ItemPrices | None, now: int
) -> list[Row]:
    prices, item = compare(catalog, item, item_prices, now), priced(catalog, item, item_prices)
    ranks = {price.link.url: rank for rank, price in enumerate(ranked(prices), 1)}
    usual = quantity(item)
    start = (
        item.id,
        item.sku,
        item.title,
        item.category,
        item.gtin,
        item.own_cents,
        catalog.currency,
    )
    found: list[Row] = []
    for price in prices:
        link, listing, condition, _, total, rate, excluded, _ = price
        mapping, offer = listing.mapping, listing.offer
        seen: Row = _NOT_OBSERVED
        if offer is not None:
            age = max(now - offer.at, 0) // SECOND
            seen = (
                to_datetime(offer.at),
                age,
                offer.cents,
                offer.currency,
                offer.availability,
                condition,
            )
        since = to_datetime(listing.since) if listing.since else None
        place = (link.shop, link.url, offer.product if offer else None)
        mapped = (mapping.state, mapping.method, mapping.confidence / 100, since)
        converted = (float(rate.rate), rate.date) if rate else (None, None)
        ranking = (*price.per_unit(usual), ranks.get(link.url), excluded)
        found.append((*start, *place, *mapped, *seen, total, *converted, *ranking))
    return found


def matrix_columns(shops: list[str]) -> Columns:
    return _MATRIX | {
        f"{shop} {name}": type
        for shop in shops
        for name, type in columns_of("cents:i age_seconds:i note").items()
    }


def matrix_row(
    catalog: Catalog, item: Item, item_prices: ItemPrices | None, now: int, shops: list[str]
) -> Row:
    prices, item = compare(catalog, item, item_prices, now), priced(catalog, item, item_prices)
    order = ranked(prices)
    by_shop = cells(prices, now)
    cheapest = (order[0].total, order[0].link.shop) if order else (None, None)
    rest = (value for shop in shops for value in _values(by_shop.get(shop)))
    start = (item.id, item.sku, item.title, item.category, catalog.currency, item.own_cents)
    return (*start, *cheapest, *position(item, order), *rest)


def _values(cell: Cell | None) -> Row:
    return (cell.cents, cell.age_seconds, cell.note) if cell else (None, None, "no link")


def observation_row(kept: Observed, run: Run | None) -> Row:
    offer, terms, page = kept.offer, kept.offer.terms, kept.offer.identity
    quality, reason = offer.quality, offer.reason
    shop = run.shops.get(kept.shop) if run else None
    if quality == "accepted" and shop is not None and shop.verdict == "quarantined":
        quality, reason = "quarantined", f"the shop fell short in this run: {shop.reason}"
    elif quality == "accepted" and run and run.cancelled_by:
        quality, reason = "quarantined", "its run was cancelled"
    return (
        *(kept.id, kept.number, offer.product, run_id(run.catalog, run.number) if run else None),
        *(to_datetime(offer.at), offer.source, offer.url, kept.shop, offer.market),
        *(kept.item, kept.item_sku, kept.mapping.state, kept.mapping.method),
        *(
            offer.currency,
            None if quality == "rejected" else kept.condition,
            terms.raw,
            offer.cents,
        ),
        *(*_amount(terms.list), *_amount(terms.member), *_amount(terms.shipping)),
        *(terms.promotion(offer.cents), offer.availability, page.title, page.sku, page.gtin),
        *(quality, reason, kept.edition),
        *(offer.reader, kept.mapping_version, kept.normalisation_version, SCHEMA_VERSION),
        *(terms.stock_raw, terms.promotion_raw, page.variant, page.mpn),
    )


def _amount(amount: Amount | None) -> Row:
    return (amount.raw, amount.cents) if amount else (None, None)
