"""One user's catalog: items that link to both shops, runs over them, and alerts on them."""

from collections import Counter
from collections.abc import Sequence

from actors.shard.catalogs.messages import Revised, StartRun
from lowtide.alerts.rules import Below
from lowtide.catalog.model import Catalog, Item, Link, Thresholds, catalog_id, item_id
from lowtide.times import SECOND
from sim.scenarios.faults.model.events import START, Catalogued
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.shops import Article
from sim.scenarios.faults.world.users import Users
from storage.ports import Commit
from storage.tables.catalogs import CATALOGS, ITEMS

_ITEMS = 2
_LINKS_AN_ITEM = 3


class Merchant:
    def __init__(self, users: Users) -> None:
        self._stage, self._users = users.stage, users
        self._id = catalog_id(str(users.stage.random.random()))
        self._cheapest: dict[str, int] = {}  # the lowest usual price of each item

    def open(self, articles: Sequence[Article]) -> None:
        stage, random = self._stage, self._stage.random
        commit, shops = Commit(), Counter[str]()
        for sku in map(str, range(_ITEMS)):
            chosen = random.sample(articles, _LINKS_AN_ITEM)
            urls = [url for each in chosen for url in each.urls if random.random() < 0.8]
            links = tuple(
                Link(url, stage.plan.settings.shop_for(url).name, decision="confirmed")
                for url in urls
            )
            item = Item(item_id(self._id, sku), sku, links=links)
            commit.put(ITEMS, item)
            shops.update(link.shop for link in links)
            self._cheapest[item.id] = min(each.usual for each in chosen)
            stage.tell(Catalogued(item.id, {x.url: x.shop for x in links}))
        catalog = Catalog(
            self._id,
            random.choice(self._users.channels).user,
            "Kettles",
            "USD",
            START,
            thresholds=Thresholds(coverage=random.choice((10, 50, 90))),
            items=_ITEMS,
            listings=dict(shops),
        )
        at_once(self._users.db.commit(commit.put(CATALOGS, catalog)))
        self._users.submit([Revised(self._id)])

    def start_run(self) -> None:
        now = self._users.gateway.clock.now()
        deadline = now + self._stage.random.randint(5 * SECOND, 20 * SECOND)
        self._users.submit([StartRun(self._id, now, deadline)])

    def create_alert(self) -> None:
        random = self._stage.random
        item, usual = random.choice(list(self._cheapest.items()))
        rule = Below(usual * random.choice((85, 90, 95, 100)) // 100)
        self._users.create(item, [rule], self._users.draw_options(0.2))
