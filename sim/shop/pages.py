"""The shop's product page: small, or about 430 KB, and never the same bytes twice."""

import time
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from html import escape
from random import Random

import msgspec

from lowtide.money import format_money
from sim.shop.catalog import Product
from sim.shop.filler import Filler
from sim.shop.restless import EVERY_VISIT, notices
from sim.shop.splice import Fixed, Part

KB = 1000
INSTALMENTS = 12

_PRICE_BOXES = {
    "usual": '<div class="product__price">{struck}<span class="price">{price}</span></div>',
    "other": '<div id="buy-box">{struck}<strong class="current-price">{price}</strong></div>',
    "sale": '<div class="deal">{struck}<b class="deal__sale-price">{price}</b></div>',
    "instalments": '<div class="plan"><em class="plan__price">{price}</em></div>',
}


class Pages:
    def __init__(
        self,
        random: Random | None = None,
        clock: Callable[[], float] = time.time,
        *,
        full_size: bool = True,
    ) -> None:
        self._random, self._clock = random or Random(0), clock
        self.restless: Sequence[str] = EVERY_VISIT if full_size else ()
        self._bulk = _bulk() if full_size else ("</head><body>", "", "</main>")

    def render(
        self,
        product: Product,
        url: str,
        related: Sequence[Product],
        cents: int | None = None,
        variants: Sequence[tuple[Product, str, int]] = (),
    ) -> list[Part]:
        """`cents` stands in for the product's price. Each variant comes with a link and a price."""
        cents = cents or product.cents
        top, middle, bottom = self._bulk
        cards = "".join([_card(p.path, p.title, p.cents, p.currency) for p in related])
        aside = f'<aside class="recommendations"><h2>You may also like</h2><ul>{cards}</ul></aside>'
        return [
            self._head(product, url),
            top,
            f'<main data-request="{self._token()}">{self._offer(product, cents)}',
            middle,
            (aside if cards else "") + _metadata(product, url, cents, variants),
            bottom,
            f'<script>window.trace="{self._token()}"</script>'
            f"<small>Page made at {int(self._clock() * 1000)}</small></body></html>",
        ]

    def render_into_price(self, product: Product, url: str) -> list[Part]:
        """The page as far as the last digit but one of the price's whole units."""
        head, top, offer, *_ = self.render(product, url, ())
        assert isinstance(offer, str)
        price = _money(product.cents, product.currency)
        return [head, top, offer[: offer.index(f">{price}<") + len(price) - 3]]

    def _head(self, product: Product, url: str) -> str:
        title = escape(product.title)
        return (
            '<!doctype html><html lang="en-US"><head><meta charset="utf-8">'
            f'<meta name="csrf-token" content="{self._token()}">'
            f'<script nonce="{self._token()}">window.began={int(self._clock() * 1000)}</script>'
            f'<title>{title} | Example Shop</title><link rel="canonical" href="{url}">'
            f'<meta property="og:type" content="product">'
            f'<meta property="og:title" content="{title}">'
        )

    def _offer(self, product: Product, cents: int) -> str:
        stock, button = (
            ("In stock", '<button type="submit" class="buy">Add to cart</button>')
            if product.in_stock
            else ("Out of stock", '<button class="buy" disabled>Sold out</button>')
        )
        template, was, _ = product.look
        struck = f"<del>{_money(was, product.currency)}</del> " if was else ""
        box = _PRICE_BOXES[template].format(struck=struck, price=_money(cents, product.currency))
        image = product.image or f"/images/{product.sku}.jpg"
        return (
            f'<section class="product"><img src="{image}" alt="">'
            f"<h1>{escape(product.title)}</h1>{notices(self.restless, self._random)}"
            f'<p class="sku">Item {product.sku}</p>{box}'
            f'<p class="stock">{stock}</p><form method="post" action="/cart/add">'
            f'<input type="hidden" name="token" value="{self._token()}">{button}</form></section>'
        )

    def _token(self) -> str:
        """Varies in length too, so that nothing after it stays at one offset."""
        bits = self._random.getrandbits
        return hex(bits(64 + 8 * bits(5)))


@cache
def _bulk() -> tuple[Part, Part, Part]:
    """What comes before, between and after the parts of a full-size page that change."""
    fill = Filler(0)
    return (
        Fixed(
            f"{fill.styles(70 * KB)}{fill.code(60 * KB)}</head><body>"
            '<header><a class="logo" href="/">Example Shop</a>'
            '<p class="banner">Free delivery on orders over $35.00</p>'
            '<form action="/search"><input name="q"><button>Search</button></form>'
            f'<a href="/cart">Cart</a>{fill.menu(70 * KB)}</header>'
        ),
        Fixed(fill.details(5 * KB)),
        Fixed(
            f"{fill.reviews(50 * KB)}</main><footer>{fill.menu(20 * KB)}</footer>"
            f"{fill.state(80 * KB)}{fill.code(71 * KB)}"
        ),
    )


@lru_cache(maxsize=2**16)
def _card(path: str, title: str, cents: int, currency: str) -> str:
    return (
        f'<li class="card"><a href="{path}">{escape(title)}</a>'
        f'<span class="card__price">{_money(cents, currency)}</span></li>'
    )


def _metadata(
    product: Product, url: str, cents: int, variants: Sequence[tuple[Product, str, int]]
) -> str:
    if product.signals < 2 or not product.look.metadata:
        return ""
    data = _described(product, url, cents)
    if variants:
        group = [data if each[0] is product else _described(*each) for each in variants]
        data = {"@type": "ProductGroup", "name": product.title, "hasVariant": group}
    text = msgspec.json.encode({"@context": "https://schema.org", **data}).decode()
    return f'<script type="application/ld+json">{text}</script>'


def _described(product: Product, url: str, cents: int) -> dict[str, object]:
    data: dict[str, object] = {"@type": "Product", "name": product.title, "sku": product.sku}
    if product.gtin:
        data["gtin13"] = product.gtin
    if product.image:
        data["image"] = product.image
    data["offers"] = {
        "@type": "Offer",
        "url": url,
        "price": amount(cents),
        "priceCurrency": product.currency,
        "itemCondition": "https://schema.org/NewCondition",
        "availability": f"https://schema.org/{'InStock' if product.in_stock else 'OutOfStock'}",
    }
    return data


def amount(cents: int) -> str:
    return f"{cents // 100}.{cents % 100:02d}"


def _money(cents: int, currency: str) -> str:
    # Formatting by locale would cost as much as the rest of the page.
    return f"${amount(cents)}" if currency == "USD" else format_money(cents, currency)
