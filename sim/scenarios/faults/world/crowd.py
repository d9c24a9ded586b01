"""Installs of the extension, which report what they see, or lie. Some of each kind are trusted."""

from typing import NamedTuple

from actors.core.messages import Reported
from lowtide.crowd.trust import Trust
from lowtide.ids import subject_id
from sim.scenarios.faults.model.events import Enrolled
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.shops import Article
from sim.scenarios.faults.world.users import Users
from storage.ports import Commit
from storage.tables.products import TRUST

_INSTALLS = 8
_NETWORKS = 4
_LIE_PERCENTS = (30, 80, 93, 97, 104)
_LIE_CENTS = 37  # no shop's price ends so, which lets a lie be told from the truth


class Install(NamedTuple):
    id: str
    network: str
    lies: bool


class Crowd:
    def __init__(self, users: Users) -> None:
        self._stage, self._users = users.stage, users
        self._installs: list[Install] = []

    def enrol(self) -> None:
        random = self._stage.random
        for number in range(_INSTALLS):
            id, network = subject_id("x", str(number)), str(random.randrange(_NETWORKS))
            self._installs.append(Install(id, network, lies=number % 2 == 0))
            trust = Trust(id, score=random.choice((0, 0, 40, 100, 100)))
            at_once(self._users.db.commit(Commit().put(TRUST, trust)))
            self._stage.tell(Enrolled(id, trust.score))

    def report(self, article: Article) -> None:
        """A few installs look at one page together, and those that lie agree on the lie."""
        assert article.offer is not None
        random, now = self._stage.random, self._users.gateway.clock.now()
        lie = article.usual * random.choice(_LIE_PERCENTS) // 10_000 * 100 + _LIE_CENTS
        stock = "in_stock" if article.offer.in_stock else "out_of_stock"
        reports = [
            Reported(
                self._users.subject_of(random.choice(article.urls)),
                install.id,
                None,
                install.network,
                at=now,
                seen_at=now,
                cents=lie if install.lies else article.offer.cents,
                currency="USD",
                availability=random.choice((None, stock)),  # type: ignore[arg-type]
            )
            for install in random.sample(self._installs, random.randint(1, 3))
        ]
        self._stage.spawn(self._users.log(reports), self._stage.world)
