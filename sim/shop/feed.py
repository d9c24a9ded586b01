"""The shop's price feed, with the column names of Google's product data."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from actors.core.web import Response
from sim.shop.catalog import Product
from sim.shop.misbehaviour import Misbehaviour, mistyped
from sim.shop.observer import Served
from sim.shop.pages import amount

if TYPE_CHECKING:
    from sim.shop.storefront import Storefront

FEED_PATH = "/feed.csv"

_HEADER = "id,link,availability,price,sale_price,sale_price_effective_date\n"


def feed(shop: "Storefront") -> Response:
    rows = [_row(shop, each) for each in shop.catalog.products if not each.instead]
    return Response(200, {"content-type": "text/csv"}, "".join([_HEADER, *rows]).encode())


def _row(shop: "Storefront", product: Product) -> str:
    told = Served(shop.clock(), product.number, product.cents, product.version, "feed")
    cents, sale = product.cents, ","
    if shop.strikes(Misbehaviour.FEED_TYPO, product):
        cents = mistyped(cents, product.typos)
        product.typos += 1
        told = told._replace(flaw=Misbehaviour.FEED_TYPO, false_cents=cents)
    elif shop.strikes(Misbehaviour.FUTURE_SALE, product):
        # Under 30% off, so that only the dates can tell that it is not today's price.
        later = cents * 80 // 100
        start = datetime.fromtimestamp(told.at, UTC) + timedelta(days=300)
        dates = "/".join(f"{day:%Y-%m-%dT%H:%M%z}" for day in (start, start + timedelta(days=7)))
        sale = f"{amount(later)} {product.currency},{dates}"
        told = told._replace(flaw=Misbehaviour.FUTURE_SALE, false_cents=later)
    shop.observer.served(told)
    stock = "in_stock" if product.in_stock else "out_of_stock"
    price = f"{amount(cents)} {product.currency}"
    return f"{product.sku},{shop.origin}{product.path},{stock},{price},{sale}\n"
