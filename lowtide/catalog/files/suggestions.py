"""The table of margins and suggested prices."""

from lowtide.catalog.files.rows import Row, columns_of
from lowtide.catalog.model import Catalog, Item
from lowtide.catalog.prices.item_prices import ItemPrices, compare, own_price, priced, ranked
from lowtide.catalog.prices.suggesting import margin_percent, suggest
from lowtide.times import to_datetime

SUGGESTIONS = columns_of("""
    item_id sku title brand category currency
    own_cents:i own_url own_observed_at:t own_problem cost_cents:i margin_percent:n map_cents:i
    cheapest_cents:i cheapest_shop
    suggested_cents:i change_cents:i suggested_margin_percent:n set_by reason
""")


def suggestion_row(catalog: Catalog, item: Item, prices: ItemPrices | None, now: int) -> Row:
    order, own = ranked(compare(catalog, item, prices, now)), own_price(catalog, item, prices)
    new = suggest(catalog, priced(catalog, item, prices), order)
    read_at = own.observed_at and to_datetime(own.observed_at)
    return (
        *(item.id, item.sku, item.title, item.brand, item.category, catalog.currency),
        *(own.cents, item.own_link and item.own_link.url, read_at, own.problem),
        *(item.cost_cents, margin_percent(own.cents, item.cost_cents), item.map_cents),
        *((order[0].total, order[0].link.shop) if order else (None, None)),
        *(new.cents, new.change_cents, new.margin_percent, new.set_by, new.reason),
    )
