"""The shop on a loopback socket, in real time, with a record that checks are made against."""

import time
from collections.abc import Iterable, Mapping
from random import Random
from typing import Self

from actors.core.web import Response
from sim.shop.catalog import Catalog, Look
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
    ) -> None:
        self.port = 0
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
        self._listener = Listener(self._arrive, self.port)
        self.port = self._listener.port
        self.origin = f"http://{self.host}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()

    @property
    def host(self) -> str:
        return f"127.0.0.1:{self.port}"

    def url(self, product: int) -> str:
        return self.origin + self.catalog.products[product].path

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

    def _arrive(self, target: str, headers: Mapping[str, str], at_ns: int) -> Response:
        self._recorder.record.arrivals_ns.append(at_ns)
        if self._refusals and (product := self.by_path.get(target)):
            self.observer.misbehaved(kind := self._refusals.pop(), product)
            return refusal(kind, self.random)
        return self.answer(target, headers)
