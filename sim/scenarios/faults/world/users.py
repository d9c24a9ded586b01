"""People who set, edit, re-arm and delete alerts, through hand-offs as a gateway writes them."""

import itertools
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

from actors.core.appending import append
from actors.core.context import Context
from actors.core.messages import Create, Delete, Edit, Message, Rearm, ToShard
from lowtide.alerts.alert import Alert, Options, State, alert_id
from lowtide.alerts.rules import Below, Follow, Low, Rise, Rule, Stock
from lowtide.delivery import Channel, Webhook
from lowtide.ids import kind_of, product_id, subject_id
from lowtide.times import HOUR, SECOND
from sim.harness.rig import post
from sim.scenarios.faults.model.events import Subscribed
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.shops import Article
from sim.scenarios.faults.world.stage import Stage
from storage.adapters.memory import MemoryDatabase
from storage.ports import Commit, Unavailable
from storage.tables.accounts import CHANNELS
from storage.tables.products import PRODUCTS, ids_of_links

_USERS = 3
_EDITABLE = [state for state in State if state not in (State.MOVED, State.DELETED)]


class Users:
    def __init__(
        self, stage: Stage, gateway: Context, db: MemoryDatabase, articles: dict[str, Article]
    ) -> None:
        """`articles` is keyed by link."""
        self.stage, self.gateway, self.db = stage, gateway, db
        self._numbers = itertools.count()
        self.by_link = articles
        self._articles = {product_id(url): article for url, article in articles.items()}
        self.waiting = 0  # commands that have not been acknowledged
        self.channels: list[Channel] = []
        self._ids = [subject_id("u", f"{stage.random.random()}") for _ in range(_USERS)]
        for user in self._ids:
            for number in range(stage.random.choice((1, 1, 2))):
                id = f"{user}-{number}"
                target = Webhook(f"https://hooks.example/{id}", "whsec_c2VjcmV0")
                self.channels.append(Channel(id, user, 0, target))
                at_once(db.commit(Commit().insert(CHANNELS, self.channels[-1])))
                stage.tell(Subscribed(user, id))

    def draw_rule(self, article: Article) -> Rule:
        random = self.stage.random
        target = article.usual * random.choice((85, 90, 90, 95, 100)) // 100
        further = random.random() < 0.5
        return random.choice(
            (
                Below(target, further=further),
                Below(target, further=further),
                Below(percent=Decimal(random.choice((2, 5, 10))), further=further),
                Rise(target),
                Stock(random.choice((None, target))),
                Low(days=random.choice((None, 1, 1, 3))),
                Low(days=random.choice((None, 1, 1, 3))),
            )
        )

    def draw_options(self, chance: float) -> dict[str, Any]:
        """Each option is named with this chance, in the form that an edit carries."""
        random = self.stage.random
        soon = self.gateway.clock.now() + random.randint(SECOND // 2, 12 * SECOND)
        choices: dict[str, tuple[object, ...]] = {
            "margin": (None, "0", "2", "12"),
            "cooldown": (None, 0, 2 * SECOND, 4 * SECOND, 8 * SECOND, HOUR),
            "once": (True, False),
            "paused": (True, False),
            "expires_at": (soon, soon, None),
            "note": ("for the kitchen",),
        }
        return {n: random.choice(each) for n, each in choices.items() if random.random() < chance}

    def track(self, article: Article, rules: Sequence[Rule], options: dict[str, Any]) -> None:
        url = self.stage.random.choice(article.urls)
        self.create(self.subject_of(url), rules, options, url)

    def subject_of(self, url: str) -> str:
        """A gateway looks a link up, but may do so just before its alias is written."""
        (known,) = at_once(ids_of_links(self.db, [url]))
        return self.stage.random.choice((known, product_id(url)))

    def create(
        self, subject: str, rules: Sequence[Rule], options: dict[str, Any], url: str = ""
    ) -> None:
        random, now = self.stage.random, self.gateway.clock.now()
        commands = []
        for rule in rules:
            channel = random.choice(self.channels)
            named = (channel.id,) if random.random() < 0.3 else ()
            id = alert_id(subject, f"{random.getrandbits(32):08x}")
            alert = Alert(
                id, subject, channel.user, rule, now, named, msgspec.convert(options, Options)
            )
            commands.append(Create(subject, alert, url))
        self.submit(commands)

    def edit(self) -> None:
        random = self.stage.random
        if alert := self._pick(*_EDITABLE):
            anew = kind_of(alert.subject) == "p" and random.random() < 0.2
            rule = self.draw_rule(self._article_of(alert.subject)) if anew else None
            self.submit([Edit(alert.subject, alert.id, self.draw_options(0.35), rule)])

    def pause(self) -> None:
        if alert := self._pick(*_EDITABLE):
            for delay_s, paused in ((0, True), (self.stage.random.expovariate(0.3), False)):
                self.submit([Edit(alert.subject, alert.id, {"paused": paused})], after_s=delay_s)

    def rearm(self) -> None:
        if alert := self._pick(State.FIRED, State.COOLING, State.DONE, State.ARMED):
            self.submit([Rearm(alert.subject, alert.id, alert.arming)])

    def delete(self) -> None:
        if alert := self._pick(*_EDITABLE):
            self.submit([Delete(alert.subject, alert.id)])

    def further_targets(self) -> list[tuple[Article, int]]:
        on_products = [each for each in self._alerts() if kind_of(each.subject) == "p"]
        return [(self._article_of(x.subject), x.further) for x in on_products if x.further]

    def submit(self, commands: Sequence[Message], after_s: float = 0) -> None:
        self.waiting += 1
        self.stage.later(after_s, self._send, commands)

    async def log(self, messages: Sequence[ToShard]) -> None:
        """Appends them as a gateway does, again and again until that is acknowledged."""
        gateway = self.gateway
        while True:
            try:
                return await append(gateway.log, gateway.roster, gateway.peers, messages)
            except Unavailable:
                await self.stage.pause(0.1, 1)

    def _alerts(self) -> list[Alert]:
        return [alert for _, alert in sorted(self.stage.alerts.items()) if alert]

    def _article_of(self, subject: str) -> Article:
        stored = at_once(self.db.get(PRODUCTS, [subject]))
        return self.by_link[stored[subject].url] if stored else self._articles[subject]

    def _send(self, commands: Sequence[Message]) -> None:
        self.stage.spawn(self._post(commands), self.stage.world)

    def _pick(self, *states: State) -> Alert | None:
        """Rare states and rules are picked as often as common ones."""
        kinds: dict[tuple[State, type], list[Alert]] = {}
        for alert in self._alerts():
            if alert.state in states and not isinstance(alert.rule, Follow):
                kinds.setdefault((alert.state, type(alert.rule)), []).append(alert)
        random = self.stage.random
        return random.choice(random.choice(list(kinds.values()))) if kinds else None

    async def _post(self, commands: Sequence[Message]) -> None:
        """A command that is not acknowledged is given again, so it may arrive twice."""
        while True:
            try:
                await post(self.gateway, commands, next(self._numbers))
                break
            except Unavailable:
                await self.stage.pause(0.1, 2)
        self.waiting -= 1
