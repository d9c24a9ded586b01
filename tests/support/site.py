"""A small web server that a test scripts: a shop's pages, or a webhook receiver."""

import asyncio
import json
import time
from html import escape
from typing import NamedTuple

from aiohttp import web


class Seen(NamedTuple):
    at: float
    path: str
    headers: dict
    body: bytes
    query: str


def product_page(price, *, title="Trail Kettle", sku="K-1", currency="USD", in_stock=True):
    offer = {
        "@type": "Offer",
        "price": price,
        "priceCurrency": currency,
        "availability": f"https://schema.org/{'InStock' if in_stock else 'OutOfStock'}",
    }
    data = {"@context": "https://schema.org", "@type": "Product", "name": title, "sku": sku}
    script = json.dumps(data | {"offers": offer}).replace("<", "\\u003c")
    button = "<button>Add to cart</button>" if in_stock else "<p>Sold out</p>"
    return (
        f"<!doctype html><html lang='en'><head><title>{escape(title)}</title>"
        f'<script type="application/ld+json">{script}</script></head>'
        f'<body><main><h1>{escape(title)}</h1><p class="price">{currency} {price}</p>{button}'
        "</main></body></html>"
    )


class Site:
    """`routes` maps a path to HTML, a status, or an aiohttp handler. Anything else is a 404."""

    def __init__(self, address="127.0.0.1"):
        self.address = address
        self.routes = {}
        self.seen = []

    async def __aenter__(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, self.address, 0).start()
        self.host = f"{self.address}:{self._runner.addresses[0][1]}"
        self.url = f"http://{self.host}"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def sell(self, path, price, **details):
        self.routes[path] = product_page(price, **details)
        return self.url + path

    def hits(self, path):
        return [seen for seen in self.seen if seen.path == path]

    def bodies(self, path):
        return [json.loads(seen.body) for seen in self.hits(path)]

    async def _handle(self, request):
        self.seen.append(
            Seen(
                time.monotonic(),
                request.path,
                request.headers,
                await request.read(),
                request.query_string,
            )
        )
        route = self.routes.get(request.path, 404)
        if isinstance(route, int):
            return web.Response(status=route)
        if isinstance(route, str | bytes):
            return web.Response(body=route, content_type="text/html")
        return await route(request)


async def hang(request):
    await asyncio.sleep(60)


def answer(status, text="", **headers):
    async def handle(request):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return web.Response(status=status, text=text, headers=named, content_type="text/html")

    return handle


def sell_coffee(
    site, path, price, *, currency="USD", gtin="4006381333931", shipping=None, canonical=True
):
    """A page with a GTIN and a weight. Its canonical link repeats the path, whatever that holds."""
    offer = {"@type": "Offer", "price": price, "priceCurrency": currency}
    if shipping:
        rate = {"@type": "MonetaryAmount", "value": shipping, "currency": currency}
        offer["shippingDetails"] = {"@type": "OfferShippingDetails", "shippingRate": rate}
    data = {"@type": "Product", "name": "Coffee beans 500 g", "gtin13": gtin, "offers": offer}
    link = f'<link rel="canonical" href="{site.url}{path}">' if canonical else ""
    site.routes[path.partition("?")[0]] = (
        f"<!doctype html><html lang='en'><head><title>Coffee</title>{link}"
        f'<script type="application/ld+json">{json.dumps(data)}</script></head><body><main>'
        f'<h1>Coffee beans 500 g</h1><p class="price">{currency} {price}</p>'
        "<button>Add to cart</button></main></body></html>"
    )
    return site.url + path
