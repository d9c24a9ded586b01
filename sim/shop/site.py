"""The shop on a loopback socket, in real time, with a record that checks are made against."""

import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from random import Random
from typing import Self

from actors.core.web import Response
from actors.runtime.process import allow_many_sockets
from lowtide.errors import UserError, explain
from sim.shop.catalog import Catalog, Look, Product
from sim.shop.hosting import PLAIN, Authority, Hosting
from sim.shop.misbehaviour import Misbehaviour, refusal
from sim.shop.observer import Record, Recorder
from sim.shop.storefront import Chances, Storefront, Validator
from sim.shop.wire import Listener

EPISODE_REQUESTS = 12


class Shop(Storefront):
    """Serves in the caller's loop. Products are named by their numbers."""

    def __init__(
        self,
        catalog: Catalog,
        *,
        full_size: bool = True,
        chances: Chances | None = None,
        validator: Validator | None = None,
        hosting: Hosting = PLAIN,
    ) -> None:
        self.port, self.hosting = 0, hosting
        self.origins: list[str] = []
        self.trust: dict[str, str] = {}  # variables by which a client accepts its certificates
        self._recorder = Recorder()
        self._refusals: list[Misbehaviour] = []
        super().__init__(
            f"http://{self.host}",
            catalog,
            Random("shop 0"),
            time.time,
            self._recorder,
            full_size=full_size,
            chances=chances,
            validator=validator,
        )

    async def __aenter__(self) -> Self:
        if self.hosting.shops > 1:
            allow_many_sockets()
        with ExitStack() as stack:
            authority = Authority() if self.hosting.https else None
            if authority:
                stack.callback(authority.close)
                self.trust = {"SSL_CERT_FILE": str(authority.file)}
            self.origins = []
            for number, address in enumerate(self.hosting.addresses):
                tls = authority.context_for(address) if authority else None
                try:
                    listener = Listener(partial(self._arrive, number), self.port, address, tls)
                except OSError as error:
                    raise UserError(f"no shop can listen on {address}: {explain(error)}") from None
                stack.callback(listener.close)
                self.port = listener.port
                self.origins.append(f"{'https' if tls else 'http'}://{address}:{self.port}")
            self._opened = stack.pop_all()
        self.origin = self.origins[0]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def host(self) -> str:
        return f"127.0.0.1:{self.port}"

    def url(self, product: int) -> str:
        return self.url_of(self.catalog.products[product])

    def url_of(self, product: Product) -> str:
        shop = self.hosting.shop_of(product.path)
        return (self.origins[shop] if shop else self.origin) + product.path

    def set_restless(self, kinds: Sequence[str]) -> None:
        self._pages.restless = kinds

    def set_change_chance(self, chance: float) -> None:
        """Sets the share of fetches that show a new price."""
        self.change_chance = chance

    def misbehave(self, chances: Chances) -> None:
        """One page at a time, and each episode ends, so that the rest of a load goes on."""
        self.chances = dict(chances)
        self.episode_requests_max = EPISODE_REQUESTS

    def refuse_next(self, kinds: Iterable[Misbehaviour]) -> None:
        """One request for a page in each of these ways."""
        self._refusals += kinds

    def come_to_rest(self) -> list[int]:
        """Every price now holds still, in the usual markup. Returns them."""
        self.chances, self.change_chance = {}, 0
        self._forced.clear()
        for product in self.catalog.products:
            product.steps = None
            if product.look != Look():
                self.sell(product, product.cents)
        return [product.cents for product in self.catalog.products]

    def set_price(self, product: int, cents: int) -> None:
        self.sell(self.catalog.products[product], cents)

    def browse(self, products: list[int], change_chance: float) -> list[int]:
        """The prices that people see. Their visits are not Lowtide's, so none is recorded."""
        prices = []
        for product in map(self.catalog.products.__getitem__, products):
            self.maybe_reprice(product, change_chance)
            prices.append(product.cents)
        return prices

    def take_record(self) -> Record:
        return self._recorder.take()

    def _arrive(self, shop: int, target: str, headers: Mapping[str, str], at_ns: int) -> Response:
        self._recorder.record.arrivals_ns.append(at_ns)
        self._recorder.record.arrival_shops.append(shop)
        if self._refusals and (product := self.by_path.get(target)):
            self.observer.misbehaved(kind := self._refusals.pop(), product)
            return refusal(kind, self.random)
        return self.answer(target, headers)
