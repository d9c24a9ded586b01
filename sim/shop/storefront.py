"""The shop without a transport: a request in, an answer out.

All chance comes from the given `Random` and all time from the given clock, so a run can be
replayed. With no chances set it is a tidy shop, whose prices hold still.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from email.utils import formatdate
from itertools import islice
from random import Random
from typing import Literal

from actors.core.web import Response
from sim.shop import splice
from sim.shop.catalog import Catalog, Look, Product, Step, ordinary_price
from sim.shop.episodes import EPISODES, episode
from sim.shop.feed import FEED_PATH, feed, feed_row
from sim.shop.misbehaviour import HTML, REFUSALS, Misbehaviour, mistyped, refusal
from sim.shop.observer import Observer, Served
from sim.shop.pages import INSTALMENTS, Pages

ROBOTS = b"User-agent: *\nDisallow: /cart\nDisallow: /search\n"
RECOMMENDATIONS = 6
NOT_FOUND = Response(404, HTML, b"<h1>No such page</h1>")

# A typo shows only against a known true price, and a page or two may be lost on the way.
_TRUE_PAGES_BEFORE_TYPO = 3
_COOKIE = "visit=1"
_USUAL_LOOK = Look()

Chances = Mapping[Misbehaviour, float]
Validator = Literal["etag", "last-modified"]


class Storefront:
    def __init__(
        self,
        origin: str,
        catalog: Catalog,
        random: Random,
        clock: Callable[[], float],
        observer: Observer,
        *,
        full_size: bool = False,
        chances: Chances | None = None,
        validator: Validator | None = None,
    ) -> None:
        """`clock` gives seconds since 1970."""
        self.origin, self.catalog, self.observer = origin, catalog, observer
        self.random, self.clock, self.validator = random, clock, validator
        self.chances = dict(chances or {})
        self.change_chance = 0.0
        self.stuck = False  # whether validators have stopped moving with the pages
        self.sibling_lag_s = 10.0
        self.episode_requests_max: int | None = None
        self.files = {"/robots.txt": Response(200, {"content-type": "text/plain"}, ROBOTS)}
        self.by_path: dict[str, Product] = {}
        self._pages = Pages(random, clock, full_size=full_size)
        self._recommendations = RECOMMENDATIONS if full_size else 0
        self._forced: set[tuple[Misbehaviour, int]] = set()
        opening, catalog.products = catalog.products, []
        for product in opening:
            self._shelve(product)
        for product in opening:
            self._draw_traits(product)

    def stock(self, product: Product) -> list[Product]:
        """Numbers and adds it. Returns it with any branch or variants that were drawn for it."""
        self._shelve(product)
        self._draw_traits(product)
        return self.catalog.products[product.number :]

    def url_of(self, product: Product) -> str:
        return self.origin + product.path

    def redirect(self, path: str, target: str) -> None:
        self.files[path] = Response(301, {"location": target}, b"")

    def sell(self, product: Product, cents: int, in_stock: bool | None = None) -> None:
        """A new offer in the usual look, which ends any episode."""
        product.steps = None
        product.in_stock = product.in_stock if in_stock is None else in_stock
        self._list(product, Step(cents))

    def maybe_reprice(self, product: Product, chance: float) -> None:
        if chance and not product.steps and self.random.random() < chance:
            self.sell(product, ordinary_price(product, self.random))

    def begin(self, kind: Misbehaviour, product: Product) -> None:
        """Starts an episode now. A misbehaviour of one answer waits for the next that suits it."""
        if kind in EPISODES:
            product.steps = islice(episode(kind, product, self.random), self.episode_requests_max)
            self._step(product)
        elif kind is Misbehaviour.STUCK_VALIDATORS:
            self.stuck = True
        else:
            self._forced.add((kind, product.number))
            return
        self.observer.misbehaved(kind, product)

    def strikes(self, kind: Misbehaviour, product: Product) -> bool:
        if self._forced and (kind, product.number) in self._forced:
            self._forced.remove((kind, product.number))
        elif not self._drawn(kind):
            return False
        self.observer.misbehaved(kind, product)
        return True

    def answer(self, target: str, headers: Mapping[str, str]) -> Response:
        """Header names are in lower case. The body is as it is sent, so it may be packed."""
        path = target.partition("?")[0]
        product = self.by_path.get(target) or self.by_path.get(path)
        if product is None:
            return feed(self._feed_rows()) if path == FEED_PATH else self.files.get(path, NOT_FOUND)
        if product.instead:
            return product.instead
        if product.needs_cookie and _COOKIE not in headers.get("cookie", ""):
            return Response(302, {"location": target, "set-cookie": f"{_COOKIE}; Path=/"}, b"")
        for kind in REFUSALS if self.chances or self._forced else ():
            if self.strikes(kind, product):
                return refusal(kind, self.random)
        self.maybe_reprice(product, self.change_chance)
        if self.chances:
            self._draw_lasting(product)
        response = self.serve(product, headers)
        if product.steps:
            self._step(product)
        return response

    def serve(self, product: Product, headers: Mapping[str, str]) -> Response:
        asked = headers.get("if-none-match") or headers.get("if-modified-since")
        told = Served(self.clock(), product.number, product.cents, product.version)
        if product.look != _USUAL_LOOK:
            told = told._replace(new_markup=True)
        hidden = self.stuck and asked is not None and asked == self._validator_of(product)
        may_mistype = product.true_pages >= _TRUE_PAGES_BEFORE_TYPO and not hidden
        typo = may_mistype and self.strikes(Misbehaviour.TYPO, product)
        if typo:
            self._touch(product)
        value = self._validator_of(product)
        validators: dict[str, str] = {self.validator: value} if self.validator else {}
        if asked and asked == value:
            stale = product.modified_version != product.version
            flaw = Misbehaviour.STUCK_VALIDATORS if stale else None
            self.observer.served(told._replace(via="304", flaw=flaw))
            product.true_pages += not stale
            return Response(304, validators, b"")
        url = self.url_of(product) if product.names_its_link else ""
        accepted = headers.get("accept-encoding", "")
        if not typo and "gzip" in accepted and self.strikes(Misbehaviour.CUT_BODY, product):
            self.observer.served(told._replace(flaw=Misbehaviour.CUT_BODY))
            encoding = self.random.choice([e for e in ("gzip", "br", "zstd") if e in accepted])
            body = splice.cut_short(self._pages.render_into_price(product, url), encoding)
            return Response(200, {**HTML, **validators, "content-encoding": encoding}, body)
        if typo:
            wrong = mistyped(product.cents, product.typos)
            told = told._replace(flaw=Misbehaviour.TYPO, false_cents=wrong)
            product.typos, product.true_pages = product.typos + 1, 0
            self._touch(product)
        elif product.look.template == "instalments":
            wrong = product.cents // INSTALMENTS
            told = told._replace(flaw=Misbehaviour.INSTALMENTS, false_cents=wrong)
        else:
            product.true_pages += 1
        self.observer.served(told)
        related = self.catalog.related(product, self._recommendations)
        parts = self._pages.render(product, url, related, told.false_cents, self._rows(product))
        if "gzip" in accepted:
            packed = {**HTML, **validators, "content-encoding": "gzip"}
            return Response(200, packed, splice.gzipped(parts))
        return Response(200, {**HTML, **validators}, splice.plain(parts))

    def _feed_rows(self) -> Iterator[str]:
        for product in self.catalog.products:
            if not product.instead:
                row, told = feed_row(product, self.origin, self.clock(), self.strikes)
                self.observer.served(told)
                yield row

    def _rows(self, product: Product) -> list[tuple[Product, str, int]]:
        """The list of variants on a product's page, where the others' prices lag."""
        rows = []
        for each in product.variants if product.signals > 1 and product.look.metadata else ():
            (old, until), now = each.lagging, self.clock()
            cents = old if now < until else each.cents
            rows.append((each, self.url_of(each), cents))
            if each is not product:
                told = Served(now, each.number, each.cents, each.version, "sibling")
                lagging = told._replace(flaw=Misbehaviour.VARIANTS, false_cents=cents)
                self.observer.served(told if cents == each.cents else lagging)
        return rows

    def _validator_of(self, product: Product) -> str:
        if self.validator == "last-modified":
            return formatdate(product.modified_s, usegmt=True)
        return f'"{product.modified_s}"' if self.validator else ""

    def _touch(self, product: Product) -> None:
        if not self.stuck:
            # Dates have whole seconds, and an honest one differs for each version.
            product.modified_s = max(int(self.clock()), product.modified_s + 1)
            product.modified_version = product.version

    def _list(self, product: Product, step: Step) -> None:
        if product.variants and product.lagging[1] <= self.clock():
            product.lagging = product.cents, self.clock() + self.sibling_lag_s
        product.cents, product.look = step
        product.version += 1
        self._touch(product)
        self.observer.listed(product)

    def _step(self, product: Product) -> None:
        step = next(product.steps or iter(()), None)
        if step is None:
            product.steps = None
        elif step != (product.cents, product.look):
            self._list(product, step)

    def _drawn(self, kind: Misbehaviour) -> bool:
        return kind in self.chances and self.random.random() < self.chances[kind]

    def _draw_lasting(self, product: Product) -> None:
        if not self.stuck and self._drawn(Misbehaviour.STUCK_VALIDATORS):
            self.begin(Misbehaviour.STUCK_VALIDATORS, product)
        for kind in EPISODES:
            if self._drawn(kind) and not product.steps and product.look == _USUAL_LOOK:
                self.begin(kind, product)

    def _shelve(self, product: Product) -> Product:
        product.number, product.modified_s = len(self.catalog.products), int(self.clock())
        self.catalog.products.append(product)
        self.by_path[product.path] = product
        return product

    def _draw_traits(self, product: Product) -> None:
        if self.strikes(Misbehaviour.MEMBERS_ONLY, product):
            product.instead = refusal(Misbehaviour.MEMBERS_ONLY, self.random)
            return
        product.needs_cookie |= self.strikes(Misbehaviour.COOKIE_REDIRECT, product)
        if self.strikes(Misbehaviour.BRANCH, product):
            path = self.random.choice((f"/at{product.path}", f"{product.path}?store=2"))
            self._shelve(replace(product, path=path))
        elif self.strikes(Misbehaviour.VARIANTS, product):
            self._add_variants(product)
        for kind, folder in ((Misbehaviour.SHORT_LINK, "/s"), (Misbehaviour.MOVED_LINK, "/old")):
            if self.strikes(kind, product):
                product.links += (f"{folder}/{product.number}",)
                self.redirect(product.links[-1], product.path)

    def _add_variants(self, product: Product) -> None:
        page, sku, family = product.path, product.sku, [product]
        for size in (2, 3):
            cents = product.cents + 300 * size
            path = f"{page}?variant={size}"
            other = replace(product, path=path, sku=f"{sku}-{size}", usual_cents=cents, cents=cents)
            family.append(self._shelve(other))
        product.path = f"{page}?variant=1"  # the bare path still shows this one
        for each in family:
            each.variants, each.signals = tuple(family), 2
