"""One person's 40 products at 15 shops, and what she must be told about them."""

import asyncio
import itertools
import json
from collections import Counter
from collections.abc import Mapping
from random import Random

from actors.core.context import Clock, Context
from actors.core.messages import Create, Delete
from actors.core.web import Response
from lowtide.alerts.alert import Alert, alert_id
from lowtide.alerts.rules import Below, Rule, Stock
from lowtide.delivery import Channel, Webhook
from lowtide.ids import product_id, subject_id
from lowtide.times import DAY, SECOND
from sim.harness.rig import post
from sim.shop import Catalog, Observer, Product, Served, Storefront
from sim.shop.memory import MemoryWeb
from storage.ports import Commit
from storage.tables.accounts import CHANNELS

DAY_S = DAY / SECOND
EPISODE_DAYS_MAX = 12  # from a sale's start until its alert is surely armed again

_PRODUCTS, _SHOPS = 40, 15
_USER = subject_id("u", "home")
_UNAVAILABLE = Response(503, {}, b"")


class _Fetches(Observer):
    count = 0

    def served(self, served: Served) -> None:
        self.count += 1


class Household(MemoryWeb):
    """It is also the web that the server sees: her shops, and her webhook."""

    def __init__(self, clock: Clock, random: Random) -> None:
        self._random, self.fetches = random, _Fetches()
        self._fronts = {
            host: Storefront(
                f"https://{host}", Catalog(), random, lambda: clock.now() / SECOND, self.fetches
            )
            for host in (f"shop-{number}.example" for number in range(_SHOPS))
        }
        super().__init__(self._fronts, delay_s=0.2)
        # By alert and price. What is told is struck off, so that her own memory stays flat.
        self.owed: Counter[tuple[str, int]] = Counter()
        self.unexpected: list[str] = []
        self.told = 0
        self._webhook_is_down = False
        self._numbers = itertools.count()

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        if self._webhook_is_down:
            return _UNAVAILABLE
        said = json.loads(body)
        if said.get("alert_id"):  # a notice belongs to no alert
            if self.owed[key := (said["alert_id"], said.get("cents"))]:
                self.owed -= Counter([key])
                self.told += 1
            else:
                self.unexpected.append(body.decode())
        return Response(204, {}, b"")

    async def live(self, gateway: Context, until_s: float) -> None:
        """No sale begins so late that it could still be untold at `until_s`."""
        target = Webhook("https://hooks.example/home", "whsec_c2VjcmV0")
        channel = Channel(f"{_USER}-0", _USER, 0, target)
        await gateway.db.commit(Commit().insert(CHANNELS, channel))
        goods = zip(itertools.cycle(self._fronts.values()), Catalog(_PRODUCTS).products)
        async with asyncio.TaskGroup() as group:
            for shop, product in goods:
                shop.stock(product)
                group.create_task(self._sell(gateway, shop, product, until_s))
            group.create_task(self._change_her_mind(gateway, shop.url_of(product)))
            group.create_task(self._break_things())

    async def _sell(
        self, gateway: Context, shop: Storefront, product: Product, until_s: float
    ) -> None:
        """The price wavers every day, far from the target. Now and then it is cut, or sells out."""
        random, usual, url = self._random, product.usual_cents, shop.url_of(product)
        below = await self._set_alert(gateway, url, Below(usual * 88 // 100))
        back = await self._set_alert(gateway, url, Stock(after_selling_out=True))
        await self._days(3, 4)
        while True:
            has_time = asyncio.get_running_loop().time() < until_s - EPISODE_DAYS_MAX * DAY_S
            if has_time and random.random() < 0.04:
                # The deepest cut, and the way back from it, are held for a second look.
                cents = usual * random.choice((85, 80, 60)) // 100
                self.owed[below, cents] += 1
                shop.sell(product, cents)
            elif has_time and random.random() < 0.01:
                shop.sell(product, product.cents, in_stock=False)
                self.owed[back, usual] += 1
            else:
                shop.sell(product, round(usual * random.uniform(0.97, 1.03)))
                await self._days(0.5, 1.5)
                continue
            await self._days(4, 6)
            shop.sell(product, usual, in_stock=True)
            await self._days(4, 6)

    async def _change_her_mind(self, gateway: Context, url: str) -> None:
        while True:
            id = await self._set_alert(gateway, url, Below(1))
            await self._days(5, 9)
            await post(gateway, [Delete(product_id(url), id)], next(self._numbers))

    async def _break_things(self) -> None:
        """A shop is down for up to a day, and later her webhook for up to three hours."""
        while True:
            await self._days(4, 10)
            products = self._random.choice(list(self._fronts.values())).catalog.products
            for answer, days in ((_UNAVAILABLE, 1), (None, 3)):
                for product in products:
                    product.instead = answer
                await self._days(0, days)
            self._webhook_is_down = True
            await self._days(0, 1 / 8)
            self._webhook_is_down = False

    async def _set_alert(self, gateway: Context, url: str, rule: Rule) -> str:
        subject, number = product_id(url), next(self._numbers)
        id = alert_id(subject, f"{number:08x}")
        alert = Alert(id, subject, _USER, rule, gateway.clock.now())
        await post(gateway, [Create(subject, alert, url)], number)
        return id

    async def _days(self, least: float, most: float) -> None:
        await asyncio.sleep(self._random.uniform(least, most) * DAY_S)
