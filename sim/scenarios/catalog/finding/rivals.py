"""Four shops, each of which can be searched in only some of the ways."""

import gzip
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from html import escape
from random import Random
from typing import Any, Self

from actors.core.web import Response
from lowtide.catalog.likeness.traits import fold
from sim.scenarios.catalog.finding.goods import Good, untidy_title, variant_name
from sim.shop.wire import Listener

_TILES = 24
_SITEMAP_LINKS = 200
_SHOPIFY_PAGE = 250
_FOOTER = ("/cart", "/account/login", "/about-us", "/delivery")


class Rival:
    """`sold` is the truth: what each path sells."""

    gives_gtins = True

    def __init__(self, random: Random) -> None:
        self._random = random
        self.pages: dict[str, bytes] = {}
        self.sold: dict[str, Good] = {}
        self.titles: dict[str, str] = {}
        self.requests: list[tuple[int, str]] = []  # when each arrived, in nanoseconds

    async def __aenter__(self) -> Self:
        self._listener = Listener(self._answer)
        self.origin = f"http://127.0.0.1:{self._listener.port}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()

    def stock(self, goods: list[Good]) -> None:
        """Adds to its range."""
        for good in goods:
            title = untidy_title(good, self._random, variant_name(good, self._random))
            path = self._path(title, len(self.sold))
            self.sold[path], self.titles[path] = good, title
            self.pages[path] = self._product_page(title, good, self._codes(good) | _offer(good))
        self.publish()

    def publish(self) -> None:
        """Writes the pages that lead to its products."""
        raise NotImplementedError

    def _path(self, title: str, number: int) -> str:
        return f"/products/{'-'.join(re.findall(r'[a-z0-9]+', fold(title)))}-{number}"

    def _codes(self, good: Good) -> dict[str, Any]:
        codes = {"gtin13": good.gtin} if self.gives_gtins else {}
        return codes | ({"mpn": good.mpn} if good.mpn and self._random.random() < 0.5 else {})

    def _product_page(self, title: str, good: Good, data: dict[str, Any]) -> bytes:
        data = {"@type": "Product", "name": title, "brand": good.brand, **data}
        script = f'<script type="application/ld+json">{json.dumps(data)}</script>'
        body = f'<p class="price">${good.cents / 100:.2f}</p><button>Add to cart</button>'
        return _page(title, body, script)

    def _write_categories(self) -> None:
        by_kind = defaultdict(list)
        for path, good in self.sold.items():
            by_kind[f"/c/{good.kind.lower().replace(' ', '-')}"].append(path)
        departments = {f"/d/{n}": list(by_kind)[n::3] for n in range(3)}
        for path, below in {"/": list(departments), **departments}.items():
            self.pages[path] = _page("Rival Store", _links(below))
        for category, paths in by_kind.items():
            for number, start in enumerate(range(0, len(paths), _TILES), 1):
                tiles = "".join(map(self._tile, paths[start : start + _TILES]))
                body = f'<ul class="grid">{tiles}</ul>' + _links([f"{category}?sort=price"])
                if start + _TILES < len(paths):
                    body += f'<a rel="next" href="{category}?page={number + 1}">Next</a>'
                self.pages[category + f"?page={number}" * (number > 1)] = _page("Range", body)

    def _tile(self, path: str) -> str:
        link = f'<a href="{path}">{escape(self.titles[path])}</a>'
        price = f'<span class="price">${self.sold[path].cents / 100:.2f}</span>'
        return f'<li class="product-card">{link} {price}</li>'

    def _write_sitemaps(self) -> None:
        articles = [f"/blog/post-{n}" for n in range(5)]
        self.pages |= {path: _page("News", "<p>We have moved.</p>") for path in articles}
        paths, files = [*articles, *self.sold], []
        for start in range(0, len(paths), _SITEMAP_LINKS):
            files.append(f"/maps/{start}.xml.gz")
            part = self._sitemap("urlset", "url", paths[start : start + _SITEMAP_LINKS])
            self.pages[files[-1]] = gzip.compress(part)
        self.pages["/maps/index.xml"] = self._sitemap("sitemapindex", "sitemap", files)
        rules = f"User-agent: *\nDisallow: /cart\nSitemap: {self.origin}/maps/index.xml\n"
        self.pages["/robots.txt"] = rules.encode()

    def _sitemap(self, root: str, entry: str, paths: list[str]) -> bytes:
        entries = "".join(f"<{entry}><loc>{self.origin}{path}</loc></{entry}>" for path in paths)
        return f"<{root}>{entries}</{root}>".encode()

    def _answer(self, target: str, _: Mapping[str, str], at: int) -> Response:
        self.requests.append((at, target))
        body = self.pages.get(target)
        return Response(404 if body is None else 200, {}, body or b"")


class CategoryRival(Rival):
    """No sitemap, and its links say nothing."""

    def _path(self, title: str, number: int) -> str:
        return f"/p/{70_000 + number}"

    def publish(self) -> None:
        self._write_categories()


class SitemapRival(Rival):
    """No page leads to a product, and a third of its links say nothing."""

    def _path(self, title: str, number: int) -> str:
        return super()._path(title, number) if number % 3 else f"/products/{50_000 + number}"

    def publish(self) -> None:
        self.pages["/"] = _page("Rival Store", '<div id="app"></div>')
        self._write_sitemaps()


class UncodedRival(Rival):
    """No GTINs, and part numbers on half of its pages."""

    gives_gtins = False

    def publish(self) -> None:
        self._write_categories()
        self._write_sitemaps()


class ShopifyRival(Rival):
    """Only its platform's list leads to products. Sizes, colours and packs share a page."""

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self._rows: list[dict[str, Any]] = []

    def stock(self, goods: list[Good]) -> None:
        families = defaultdict(list)
        for good in goods:
            families[good.model, good.name].append(good)
        for family in families.values():
            self._stock_family(family)
        self.publish()

    def _stock_family(self, goods: list[Good]) -> None:
        names = [variant_name(good, self._random) for good in goods]
        several = len(goods) > 1
        title = untidy_title(goods[0], self._random, "" if several else names[0])
        path = self._path(title, len(self._rows))
        rows, offers = [], []
        for id, (good, name) in enumerate(zip(goods, names, strict=True), 9000 + len(self.sold)):
            link = path + f"?variant={id}" * several
            offer = _offer(good)["offers"] | {"url": self.origin + link, "sku": f"S{id}"}
            offers.append(offer | {"gtin13": good.gtin} | ({"name": name} if several else {}))
            rows.append({"id": id, "title": name, "price": offer["price"], "available": True})
            self.sold[link] = good
        for offer, good in zip(offers, goods, strict=True):
            page = self._product_page(title, good, {"offers": offers})
            self.pages[offer["url"].removeprefix(self.origin)] = page
            self.pages.setdefault(path, page)
        self._rows.append({"handle": path.rpartition("/")[2], "title": title, "variants": rows})

    def publish(self) -> None:
        self.pages["/"] = _page("Rival Store", "", '<script>Shopify.shop = "rival";</script>')
        for number, start in enumerate(range(0, len(self._rows) + 1, _SHOPIFY_PAGE), 1):
            path = f"/products.json?limit={_SHOPIFY_PAGE}" + f"&page={number}" * (number > 1)
            rows = self._rows[start : start + _SHOPIFY_PAGE]
            self.pages[path] = json.dumps({"products": rows}).encode()


RIVALS = {
    "shopify": ShopifyRival,
    "categories": CategoryRival,
    "sitemap": SitemapRival,
    "no-gtins": UncodedRival,
}


def _offer(good: Good) -> dict[str, Any]:
    return {
        "offers": {"@type": "Offer", "price": f"{good.cents / 100:.2f}", "priceCurrency": "USD"}
    }


def _links(paths: list[str]) -> str:
    return "".join(f'<a href="{path}">{path.rpartition("/")[2]}</a> ' for path in paths)


def _page(title: str, body: str, head: str = "") -> bytes:
    return (
        f'<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{escape(title)}</title>'
        f"{head}</head><body><main><h1>{escape(title)}</h1>{body}</main>"
        f"<footer>{_links(list(_FOOTER))}</footer></body></html>"
    ).encode()
