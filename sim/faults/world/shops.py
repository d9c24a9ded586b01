"""The simulated shop on the stage: the model hears of its doings, and outages strike it."""

from collections.abc import Mapping
from dataclasses import dataclass

from actors.web import Response
from lowtide.ids import product_id
from sim import shop
from sim.faults.model.events import START, Listed, Offer, Served, ShopOpened
from sim.faults.world.stage import Stage
from sim.shop import Catalog, Misbehaviour, Observer, Product, Storefront
from sim.shop.catalog import Step
from sim.shop.misbehaviour import refusal
from sim.shop.storefront import NOT_FOUND

_CLOSED = "/private/"


@dataclass
class Listing:
    """A product with the links by which people know it."""

    product: Product
    url: str
    short_url: str | None = None  # a second link, which redirects to the page

    @property
    def subject(self) -> str:
        return product_id(self.url)

    @property
    def urls(self) -> list[str]:
        return [self.url, self.short_url] if self.short_url else [self.url]

    @property
    def usual(self) -> int:
        return self.product.usual_cents

    @property
    def offer(self) -> Offer | None:
        """None if Lowtide can never read it."""
        return None if self.product.instead else Offer(self.product.cents, self.product.in_stock)

    @property
    def signals(self) -> int:
        return self.product.signals

    @signals.setter
    def signals(self, signals: int) -> None:
        self.product.signals = signals


class Site(Observer):
    def __init__(self, stage: Stage, host: str, products: int) -> None:
        self._stage, self.host = stage, host
        random, settings = stage.random, stage.plan.settings.shop_at(host)
        self.shop = Storefront(
            f"https://{host}",
            Catalog(),
            random,
            lambda: START / 1000 + stage.loop.now_s,
            self,
            validator="etag" if random.random() < 0.8 else None,
        )
        crawl_delay_s = random.choice((0, 0, 0, 1))
        delay = f"Crawl-delay: {crawl_delay_s}\n" if crawl_delay_s else ""
        robots = f"User-agent: *\nDisallow: {_CLOSED}\n{delay}"
        self.shop.files["/robots.txt"] = Response(200, {}, robots.encode())
        self._fresh_for = int(settings.min_interval)
        self.listings: list[Listing] = []  # by their products' numbers
        stage.tell(ShopOpened(host, settings.requests_per_second, crawl_delay_s, _CLOSED))
        for _ in range(products):
            self._stock("/p/", moved=random.random() < 0.25)
        folder = random.choice(("/gone/", _CLOSED))
        self._stock(folder, moved=random.random() < 0.5)

    def change(self, listing: Listing, offer: Offer) -> None:
        listing.product.instead = None
        self.shop.sell(listing.product, *offer)

    def mistake(self, listing: Listing, cents: int) -> None:
        """A price that is mended as soon as it has been served."""
        product = listing.product
        mended = product.steps or iter([Step(product.cents)])
        self.shop.sell(product, cents)
        product.steps = mended

    def withdraw(self, listing: Listing) -> None:
        listing.product.instead = NOT_FOUND
        self.shop.sell(listing.product, listing.product.cents)

    def answer(self, path: str, headers: Mapping[str, str]) -> Response:
        stage = self._stage
        if stage.suffers("shop says 429", self.host) or stage.strikes("request refused", self.host):
            return refusal(Misbehaviour.TOO_MANY_REQUESTS, stage.random)
        if stage.strikes("shop error", self.host):
            return Response(500, {}, b"")
        if path != "/robots.txt" and stage.suffers("shop blocks", self.host):
            return refusal(Misbehaviour.BLOCK_PAGE, stage.random)
        return self.shop.answer(path, headers)

    def listed(self, product: Product) -> None:
        listing = self.listings[product.number]
        links = tuple(map(product_id, listing.urls))
        self._stage.tell(
            Listed(
                links[0], product.version, listing.offer, self._fresh_for, links, listing.signals
            )
        )

    def served(self, served: shop.Served) -> None:
        self._stage.tell(Served(self.listings[served.product].subject, served.version))

    def misbehaved(self, kind: Misbehaviour, product: Product) -> None:
        self._stage.fault(kind, self.host)

    def _stock(self, folder: str, *, moved: bool) -> None:
        random, origin = self._stage.random, self.shop.origin
        name = f"kettle-{len(self.listings)}{random.randrange(1000)}"
        usual = random.randrange(20, 200) * 100
        product = Product(0, name.title(), usual, usual, path=folder + name, sku=name)
        self.shop.stock(product)
        listing = Listing(product, origin + (f"/old/{name}" if moved else product.path))
        self.listings.append(listing)
        for other in ("/old/", "/s/"):
            self.shop.redirect(other + name, product.path)
        if folder == "/p/":
            product.signals = random.choice((1, 2))
            if random.random() < 0.5:
                listing.short_url = f"{origin}/s/{name}"
        else:
            product.instead = NOT_FOUND
        self.shop.sell(product, usual)
