"""The simulated shop in a fault run: it reports to the model, and can suffer outages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from actors.core.web import Response
from lowtide.ids import product_id
from sim import shop
from sim.scenarios.faults.model.events import (
    START,
    Listed,
    PriceAndStock,
    Served,
    ShopOpened,
    Stocked,
    TurnedAway,
)
from sim.scenarios.faults.untidiness import SLIPS, TRAITS
from sim.scenarios.faults.world.stage import Stage
from sim.shop import Catalog, Misbehaviour, Observer, Product, Storefront
from sim.shop.catalog import Look, Step
from sim.shop.misbehaviour import REFUSALS, refusal
from sim.shop.storefront import NOT_FOUND

_CLOSED = "/private/"
_MEMBERS = "/members/"
_ENDLESS = (Misbehaviour.WAVERING_DROP, Misbehaviour.TWO_TEMPLATES)


@dataclass(eq=False)
class Article:
    """A product with the links by which people know it."""

    site: "Site"
    product: Product
    url: str
    short_url: str | None = None  # a second link, which leads to the same page
    episode: Misbehaviour | None = None  # the last that began
    left_alone_until_s: float = 0  # by everyday changes, so that an episode can last
    wavering: tuple[Iterator[Step] | None, int] = (None, 0)  # its steps, and their first version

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
    def offer(self) -> PriceAndStock | None:
        """None if Lowtide can never read it."""
        return (
            None
            if self.product.instead
            else PriceAndStock(self.product.cents, self.product.in_stock)
        )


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
            validator=random.choice(("etag", "etag", "etag", "last-modified", None)),
        )
        crawl_delay_s = random.choice((0, 0, 0, 1))
        delay = f"Crawl-delay: {crawl_delay_s}\n" if crawl_delay_s else ""
        robots = f"User-agent: *\nDisallow: {_CLOSED}\n{delay}"
        self.shop.files["/robots.txt"] = Response(200, {}, robots.encode())
        self._fresh_for = int(settings.min_interval)
        self.articles: list[Article] = []  # by their products' numbers
        stage.tell(ShopOpened(host, settings.requests_per_second, crawl_delay_s, _CLOSED))
        untidiness = stage.plan.untidiness
        self.shop.sibling_lag_s = random.choice((0, 3, 10))
        self.shop.chances = untidiness.among(TRAITS)
        for _ in range(products):
            self._stock("/p/", moved=random.random() < 0.25)
        self.shop.chances = untidiness.among(SLIPS)
        folder = random.choice(("/gone/", _CLOSED))
        self._stock(folder, moved=random.random() < 0.5)
        if random.random() < untidiness.rates.get(Misbehaviour.MEMBERS_ONLY, 0):
            stage.fault(Misbehaviour.MEMBERS_ONLY.value, host)
            self._stock(_MEMBERS, moved=False)
        if random.random() < untidiness.rates.get(Misbehaviour.STUCK_VALIDATORS, 0):
            self.stick()

    def stick(self) -> None:
        """Its validators no longer move with its prices."""
        if not self.shop.stuck:
            self.shop.begin(Misbehaviour.STUCK_VALIDATORS, self.articles[0].product)

    def cut_prices(self, percent: int) -> None:
        """Every page goes back to its usual look."""
        for article in self.articles:
            if offer := article.offer:
                self.change(article, offer._replace(cents=offer.cents * (100 - percent) // 100))

    def begin(self, kind: Misbehaviour, article: Article, for_s: float) -> None:
        if article.offer and not article.product.steps and article.product.look == Look():
            article.episode, article.left_alone_until_s = kind, self._stage.loop.now_s + for_s
            self.shop.begin(kind, article.product)

    def heal(self) -> None:
        """New markup and stuck validators stay, and a drop that wavers goes on wavering."""
        self.shop.chances = {}
        for article in self.articles:
            if article.product.steps and article.episode and article.episode not in _ENDLESS:
                self.shop.sell(article.product, article.product.cents)

    def change(self, article: Article, offer: PriceAndStock) -> None:
        article.product.instead = None
        self.shop.sell(article.product, *offer)

    def mistake(self, article: Article, cents: int) -> None:
        """A price that is corrected as soon as it has been served."""
        product = article.product
        corrected = product.steps or iter([Step(product.cents)])
        self.shop.sell(product, cents)
        product.steps = corrected

    def withdraw(self, article: Article) -> None:
        article.product.instead = NOT_FOUND
        self.shop.sell(article.product, article.product.cents)

    def answer(self, path: str, headers: Mapping[str, str]) -> Response:
        stage = self._stage
        if stage.suffers("shop says 429", self.host) or stage.strikes("request refused", self.host):
            return self._refuse(Misbehaviour.TOO_MANY_REQUESTS)
        if stage.strikes("shop error", self.host):
            return Response(500, {}, b"")
        if path != "/robots.txt" and stage.suffers("shop blocks", self.host):
            return self._refuse(Misbehaviour.BLOCK_PAGE)
        return self.shop.answer(path, headers)

    def listed(self, product: Product) -> None:
        article = self.articles[product.number]
        if product.steps is None or product.steps is not article.wavering[0]:
            article.wavering = product.steps, product.version
        look, since = product.look.template, article.wavering[1]
        self._stage.tell(Listed(article.subject, product.version, article.offer, look, since))

    def served(self, served: shop.Served) -> None:
        page, flaw = self.articles[served.product].subject, served.flaw and served.flaw.value
        self._stage.tell(Served(page, served.version, served.via, flaw, served.false_cents))

    def misbehaved(self, kind: Misbehaviour, product: Product) -> None:
        self._stage.fault(kind.value, self.host)
        if kind in REFUSALS:
            self._stage.tell(TurnedAway(self.host))

    def _refuse(self, kind: Misbehaviour) -> Response:
        self._stage.tell(TurnedAway(self.host))
        return refusal(kind, self._stage.random)

    def _stock(self, folder: str, *, moved: bool) -> None:
        random, origin = self._stage.random, self.shop.origin
        name = f"kettle-{len(self.articles)}{random.randrange(1000)}"
        usual, path = random.randrange(20, 200) * 100, folder + name
        first = Product(0, name.title(), usual, usual, path=path, sku=name)
        first.signals = random.choice((1, 2))
        if folder != "/p/":
            closed = folder == _MEMBERS
            first.instead = refusal(Misbehaviour.MEMBERS_ONLY, random) if closed else NOT_FOUND
        articles = [Article(self, each, origin + each.path) for each in self.shop.stock(first)]
        self.articles += articles
        for other in ("/old/", "/s/"):
            self.shop.redirect(other + name, first.path)
        if moved:
            articles[0].url = f"{origin}/old/{name}"
        if not first.instead and random.random() < 0.5:
            articles[0].short_url = origin + (path if first.variants else f"/s/{name}")
        for each in articles:
            links = {url: product_id(url) for url in (*each.urls, origin + each.product.path)}
            members_only = folder == _MEMBERS
            self._stage.tell(Stocked(each.subject, self.host, links, self._fresh_for, members_only))
        for each in articles:
            self.shop.sell(each.product, each.usual)
