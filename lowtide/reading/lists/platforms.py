"""Reads the public product lists of Shopify and WooCommerce."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import parse_qs, quote, urlsplit

import msgspec

from lowtide.reading.amounts import declared_amounts, rounded
from lowtide.reading.currencies import Market, code_of
from lowtide.reading.declared.claims import availability_of
from lowtide.reading.declared.loose_json import records
from lowtide.reading.declared.schema_org import text_of
from lowtide.reading.lists.links import page_after
from lowtide.reading.model import ListedOffer, ListPage

OFFERS_MAX = 5_000  # 250 products of 20 variants

Record = dict[str, Any]


def read_platform_list(text: str, url: str, market: Market) -> ListPage:
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return ListPage(problem="the list is not valid JSON")
    if isinstance(value, dict) and isinstance(value.get("products"), list):
        products, size = records(value["products"]), _page_size(url, "limit", 30, 250)
        found = (offer for product in products for offer in _shopify(product, url, market))
    elif isinstance(value, list):
        products, size = records(value), _page_size(url, "per_page", 10, 100)
        found = (offer for product in products for offer in _woocommerce(product, market))
    else:
        return ListPage(problem="this is neither Shopify's nor WooCommerce's list of products")
    offers = tuple(islice(found, OFFERS_MAX))
    next_url = page_after(url) if len(products) >= size else None
    return ListPage(offers, next_url, None if offers else "the list has no products with a price")


def _page_size(url: str, parameter: str, usual: int, most: int) -> int:
    asked = parse_qs(urlsplit(url).query).get(parameter, [""])[0][:6]
    return min(int(asked) or usual, most) if asked.isdecimal() else usual


def _shopify(product: Record, url: str, market: Market) -> Iterator[ListedOffer]:
    """Its rows name no currency."""
    handle, title = text_of(product.get("handle")), text_of(product.get("title"))
    # A market's prefix, such as /en-gb, stays.
    root = url.partition("?")[0].rpartition("/")[0].partition("/collections/")[0]
    variants = records(product.get("variants")) if handle else []
    for variant in variants:
        amounts = declared_amounts(variant.get("price"), replace(market, decimal_mark="."))
        if not amounts or not amounts[0]:
            continue
        link, name = f"{root}/products/{quote(handle or '', safe='%')}", title
        if len(variants) > 1:
            link += f"?variant={quote(str(variant.get('id')), safe='')}"
            name = " - ".join(filter(None, (title, text_of(variant.get("title")))))
        stock, sku = availability_of(variant.get("available")), text_of(variant.get("sku"))
        yield ListedOffer(link, amounts[0], market.currency, name, stock, False, sku, "shopify")


def _woocommerce(product: Record, market: Market) -> Iterator[ListedOffer]:
    link = text_of(product.get("permalink")) or ""
    for prices in records(product.get("prices"), 1):
        span = next(iter(records(prices.get("price_range"))), {})
        minor = declared_amounts(span.get("min_amount") or prices.get("price"), market)
        digits = prices.get("currency_minor_unit", 2)
        if not (minor and digits in range(9) and link.startswith(("http://", "https://"))):
            continue
        currency = code_of(prices.get("currency_code"), market)
        if price := rounded(minor[0].scaleb(-int(digits)), currency):
            yield ListedOffer(
                link,
                price,
                currency,
                text_of(product.get("name")),
                availability_of(product.get("is_in_stock")),
                span.get("min_amount") != span.get("max_amount"),
                text_of(product.get("sku")),
                "woocommerce",
            )
