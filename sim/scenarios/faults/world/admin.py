"""An admin who looks at the quarantine now and then, and whose verdict takes a while to come."""

from actors.core.messages import Decide
from lowtide.verification.quarantine import Verdict
from sim.scenarios.faults.model.events import PriceAndStock
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.shops import Article
from sim.scenarios.faults.world.users import Users
from storage.ports import Span
from storage.tables.products import PRODUCTS


class Admin:
    def __init__(self, users: Users) -> None:
        self._stage, self._users = users.stage, users
        self._rejected: list[tuple[Article, int]] = []

    def look(self) -> None:
        """The price that the shop confirms is released, and any other that is held is rejected."""
        random = self._stage.random
        for product in at_once(self._users.db.scan(PRODUCTS, Span(), limit=1000)):
            if (hold := product.hold) is None or hold.cents is None:
                continue
            article = self._users.by_link[product.url]
            verdict, cents = Verdict.RELEASED, article.product.cents
            if hold.cents != cents and random.random() < 0.5:
                verdict, cents = Verdict.REJECTED, hold.cents
                self._rejected.append((article, cents))
            elif (article, cents) in self._rejected:
                continue
            decision = Decide(product.id, verdict, cents, was_new=cents != product.last_price)
            self._users.submit([decision], after_s=random.uniform(0, 3))

    def repeat_mistake(self) -> None:
        """A shop goes back to a price that was rejected, and stays there."""
        plausible = [(x, cents) for x, cents in self._rejected if x.usual < 3 * cents < 6 * x.usual]
        if plausible:
            article, cents = self._stage.random.choice(plausible)
            article.site.change(article, PriceAndStock(cents, in_stock=True))
            article.left_alone_until_s = self._stage.loop.now_s + 10
