"""The shop's price feed, with the column names of Google's product data."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from actors.core.web import Response
from sim.shop.catalog import Product
from sim.shop.misbehaviour import Misbehaviour, mistyped
from sim.shop.observer import Served
from sim.shop.pages import amount

FEED_PATH = "/feed.csv"

_HEADER = "id,link,availability,price,sale_price,sale_price_effective_date\n"


def feed(rows: Iterable[str]) -> Response:
    return Response(200, {"content-type": "text/csv"}, "".join([_HEADER, *rows]).encode())


def feed_row(
    product: Product, origin: str, now_s: float, strikes: Callable[[Misbehaviour, Product], bool]
) -> tuple[str, Served]:
    """The row, and what it says of the price."""
    told = Served(now_s, product.number, product.cents, product.version, "feed")
    cents, sale = product.cents, ","
    if strikes(Misbehaviour.FEED_TYPO, product):
        cents = mistyped(cents, product.typos)
        product.typos += 1
        told = told._replace(flaw=Misbehaviour.FEED_TYPO, false_cents=cents)
    elif strikes(Misbehaviour.FUTURE_SALE, product):
        # Under 30% off, so that only the dates can tell that it is not today's price.
        later = cents * 80 // 100
        start = datetime.fromtimestamp(told.at, UTC) + timedelta(days=300)
        dates = "/".join(f"{day:%Y-%m-%dT%H:%M%z}" for day in (start, start + timedelta(days=7)))
        sale = f"{amount(later)} {product.currency},{dates}"
        told = told._replace(flaw=Misbehaviour.FUTURE_SALE, false_cents=later)
    stock = "in_stock" if product.in_stock else "out_of_stock"
    price = f"{amount(cents)} {product.currency}"
    return f"{product.sku},{origin}{product.path},{stock},{price},{sale}\n", told
