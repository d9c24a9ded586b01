"""A small shop with breadcrumbs and paged categories, whose tiles can be made to lie."""

import json
from collections import Counter
from typing import Self

from aiohttp import web


class CategoryShop:
    def __init__(self, products: int, *, per_page: int = 48, pages: int = 5) -> None:
        self.cents = [10_000 + 7 * n for n in range(products)]
        self.tiles: dict[int, int] = {}  # what a product's tile says in place of its price
        self.requests: Counter[str] = Counter()  # by path
        self._per_page, self._per_category = per_page, per_page * pages

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_get(r"/p/{n:\d+}", self._product)
        app.router.add_get(r"/c/{n:\d+}", self._category)
        self._runner = web.AppRunner(app, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.host = f"127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    def url(self, n: int) -> str:
        return f"http://{self.host}/p/{n}"

    def served(self, prefix: str) -> int:
        return sum(count for path, count in self.requests.items() if path.startswith(prefix))

    async def _product(self, request: web.Request) -> web.Response:
        n = int(request.match_info["n"])
        price = f"{self.cents[n] / 100:.2f}"
        offer = {"@type": "Offer", "price": price, "priceCurrency": "USD"}
        data = {"@type": "Product", "name": f"Kettle {n}", "sku": f"K-{n}", "offers": offer}
        return self._page(
            request,
            f'<script type="application/ld+json">{json.dumps(data)}</script>'
            '<nav class="breadcrumbs"><a href="/">Home</a>'
            f' <a href="/c/{n // self._per_category}">Kettles</a></nav>'
            f'<h1>Kettle {n}</h1><p class="price">${price}</p><button>Add to cart</button>',
        )

    async def _category(self, request: web.Request) -> web.Response:
        start, page = int(request.match_info["n"]) * self._per_category, request.query.get("page")
        first = start + (int(page or 1) - 1) * self._per_page
        end = min(start + self._per_category, len(self.cents))
        tiles = "".join(
            f'<li class="product"><a href="/p/{n}">Kettle {n}</a>'
            f' <span class="price">${self.tiles.get(n, self.cents[n]) / 100:.2f}</span></li>'
            for n in range(first, min(first + self._per_page, end))
        )
        further = f'<a rel="next" href="?page={int(page or 1) + 1}">Next</a>'
        more = first + self._per_page < end
        return self._page(request, f"<h1>Kettles</h1><ul>{tiles}</ul>{further * more}")

    def _page(self, request: web.Request, main: str) -> web.Response:
        self.requests[request.path] += 1
        text = f'<!doctype html><html lang="en-US"><title>Shop</title><main>{main}</main></html>'
        return web.Response(text=text, content_type="text/html")
