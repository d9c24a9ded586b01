"""Drives a product's pure transitions as a shard would, on a clock that a test moves."""

from lowtide.changes import PRICE, Watch
from lowtide.observations import Details, Observation
from lowtide.products import commands, feeds, outcomes
from lowtide.products.events import PriceConfirmed
from lowtide.products.product import Conditions
from lowtide.scheduling.lanes import Lane, rest
from lowtide.settings import Shop
from lowtide.verification.breaker import Breaker

SHOP = Shop()


def at_time(now, order=0, breaker=None):
    return Conditions(SHOP, breaker or Breaker("shop"), now, order)


def seen(cents, *, basis="old", support=2, currency="USD", **more):
    more.setdefault("details", Details("Kettle"))
    return Observation(cents, currency, "in_stock", basis=basis, support=support, **more)


class Watched:
    """A product with an alert, read once. `confirmed` lists the moves that alerts would see."""

    def __init__(self, cents, target, fed=False):
        self.product = commands.create("000p", "https://shop.test/kettle", Lane.NEW, 0)
        self.product.schedule.tier, self.product.watch = Lane.TRACKED, Watch(1, {PRICE: target})
        self.now, self.order, self.breaker, self.events, self.confirmed = 0, 0, None, [], []
        self.feed(cents, after=1) if fed else self.fetch(seen(cents))
        self.confirmed.clear()

    @property
    def conditions(self):
        return at_time(self.now, self.order + 1, self.breaker)

    def fetch(self, result, late=0):
        """When it is next due."""
        schedule = self.product.schedule
        self.now = max(self.now + 1, schedule.since + rest(schedule.lane, SHOP))
        self.order += 1
        fetch = outcomes.Fetch(self.order, 0, self.now - late, result, {}, ())
        self._take(outcomes.on_outcome(self.product, fetch, self.conditions))

    def feed(self, cents, after):
        self.now += after
        self._take(
            feeds.on_feed_row(self.product, seen(cents, basis=""), self.now, self.conditions)
        )

    def _take(self, events):
        self.events += events
        if PriceConfirmed(moved=True) in events:
            self.confirmed.append(self.product.confirmed.cents)
