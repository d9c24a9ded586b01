"""An admin who looks at the quarantine now and then, and whose verdict takes a while to come."""

from actors.core.messages import Decide
from lowtide.verification.quarantine import Verdict
from sim.scenarios.faults.model.events import PriceAndStock
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.shops import Article
from sim.scenarios.faults.world.stage import Stage
from sim.scenarios.faults.world.users import Users
from storage.adapters.memory import MemoryDatabase
from storage.ports import Span
from storage.tables.products import PRODUCTS


class Admin:
    def __init__(
        self, stage: Stage, db: MemoryDatabase, users: Users, articles: dict[str, Article]
    ) -> None:
        """`articles` is keyed by link."""
        self._stage, self._db, self._users, self._articles = stage, db, users, articles
        self._rejected: list[tuple[Article, int]] = []

    def look(self) -> None:
        """The price that the shop confirms is released, and any other that is held is rejected."""
        random = self._stage.random
        for product in at_once(self._db.scan(PRODUCTS, Span(), limit=1000)):
            if (hold := product.hold) is None or hold.cents is None:
                continue
            article = self._articles[product.url]
            verdict, cents = Verdict.RELEASED, article.product.cents
            if hold.cents != cents and random.random() < 0.5:
                verdict, cents = Verdict.REJECTED, hold.cents
                self._rejected.append((article, cents))
            elif (article, cents) in self._rejected:
                continue
            decision = Decide(product.id, verdict, cents)
            self._users.submit([decision], after_s=random.uniform(0, 3))

    def repeat_mistake(self) -> None:
        """A shop goes back to a price that was rejected, and stays there."""
        plausible = [(x, cents) for x, cents in self._rejected if x.usual < 3 * cents < 6 * x.usual]
        if plausible:
            article, cents = self._stage.random.choice(plausible)
            article.site.change(article, PriceAndStock(cents, in_stock=True))
            article.left_alone_until_s = self._stage.loop.now_s + 10
