"""The fault runs' world with no faults and the usual settings, for tests that direct it."""

import asyncio
import inspect
from random import Random

from lowtide.settings import Actors, Settings, Shop
from sim.scenarios.faults.model.events import Committed, Failed, PriceAndStock
from sim.scenarios.faults.plan import Plan
from sim.scenarios.faults.world.loop import at_once
from sim.scenarios.faults.world.stage import Stage
from sim.scenarios.faults.world.world import World
from storage.ports import Span
from storage.tables.alerts import NOTIFICATIONS
from storage.tables.history import BLOCKS
from storage.tables.products import PRODUCTS

HOUR_S = 3600
DAY_S = 24 * HOUR_S

_AWAKE_S = 4


class Scene:
    def __init__(self):
        self.events = []
        shops = {"busy": Shop(hosts=("busy.example",), requests_per_second=10)}
        settings = Settings(actors=Actors(shards=1, fetchers=1, notifiers=1), shops=shops)
        self.stage = Stage(Plan(settings, {}, {}, 0, 0), Random(0), self, None)
        self.world = World(self.stage, None)
        self.db, self.users = self.world.db, self.world.users
        self.site = self.world.sites["busy.example"]
        self.articles = [article for article in self.site.articles if article.offer]
        for article in self.articles:
            article.short_url, article.product.signals = None, 2
        self.article = self.articles[0]

    def see(self, event, now_s):
        """It takes the model's place."""
        self.events.append((now_s, event))

    def told(self, kind):
        return [(at_s, event) for at_s, event in self.events if isinstance(event, kind)]

    def changes(self):
        commits = [commit for _, commit in self.told(Committed)]
        return [m["change"]["price"] for commit in commits for m in commit.messages("Changed")]

    def stored(self, table):
        return at_once(self.db.scan(table, Span(), limit=10_000))

    def closed_segments(self):
        return [segment for block in self.stored(BLOCKS) for segment in block.segments()]

    def inbox(self):
        return self.stored(NOTIFICATIONS)

    def product(self, article=None):
        id = (article or self.article).subject
        return at_once(self.db.get(PRODUCTS, [id]))[id]

    def sell_at(self, cents):
        self.site.change(self.article, PriceAndStock(cents, in_stock=True))

    def start(self, *names):
        for name in names or self.world.names:
            self.world.cluster.start(name)

    def actor(self, name):
        cluster = self.world.cluster
        return cluster.actors[cluster.current[name]]

    async def let_pass(self, length_s, step_s=None):
        """The actors sleep through all but the last few seconds of each step, to save CPU."""
        step_s = step_s or length_s
        for _ in range(round(length_s / step_s)):
            for process in self.world.cluster.current.values():
                process.frozen_until_s = self.stage.loop.now_s + step_s - _AWAKE_S
            await asyncio.sleep(step_s)

    def play(self, story):
        async def main():
            try:
                await story
            finally:
                self.stage.over = True
                self.world.cluster.close()
                for task in self.stage.world.tasks[1:]:
                    task.cancel()

        self.stage.loop.play(main(), self.stage.world)
        assert self.told(Failed) == []


def directed(story):
    """Makes a test of a coroutine whose first argument is the scene."""

    def test(**arguments):
        scene = Scene()
        scene.play(story(scene, **arguments))

    signature = inspect.signature(story)
    test.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    test.__name__ = story.__name__
    return test
