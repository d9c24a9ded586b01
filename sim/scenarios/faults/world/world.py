"""Puts the world together, and gives each process its own view of it."""

from random import Random
from typing import cast

from actors.core.context import Context
from sim.scenarios.faults.mutations import Mutation
from sim.scenarios.faults.world.admin import Admin
from sim.scenarios.faults.world.catalog import Merchant
from sim.scenarios.faults.world.cluster import Cluster, FaultyPeers
from sim.scenarios.faults.world.crowd import Crowd
from sim.scenarios.faults.world.exchange import Exchange
from sim.scenarios.faults.world.loop import Process
from sim.scenarios.faults.world.shops import Site
from sim.scenarios.faults.world.stage import SkewedClock, Stage
from sim.scenarios.faults.world.stores import FaultyDatabase, FaultyLog, WatchedLog
from sim.scenarios.faults.world.users import Users
from sim.scenarios.faults.world.web import FaultyWeb
from storage.adapters.memory import MemoryDatabase
from storage.ports import Database, Log


class World:
    def __init__(self, stage: Stage, mutation: Mutation | None) -> None:
        self.stage, self.random = stage, stage.random
        self._mutation = mutation
        stage.tell(stage.plan.spans)
        self.db = MemoryDatabase()
        self.log = WatchedLog(stage.tell)
        self.sites = {
            host: Site(stage, host, products)
            for host, products in (("busy.example", 3), ("small.example", 1))
        }
        self.articles = [article for site in self.sites.values() for article in site.articles]
        by_link = {
            url: each
            for each in self.articles
            for url in (*each.urls, each.site.shop.origin + each.product.path)
        }
        self.cluster = Cluster(stage, self._equip)
        self.gateway = gateway = self._equip(stage.world)
        self.names = gateway.roster.names()
        self.users = Users(stage, gateway, self.db, by_link)
        self.exchange = Exchange(self.users)
        self.crowd = Crowd(self.users)
        self.merchant = Merchant(self.users)
        self.admin = Admin(self.users)

    def heal(self) -> None:
        self.stage.healed = True
        self.stage.trace("the world heals")
        for site in self.sites.values():
            site.heal()

    def _equip(self, process: Process) -> Context:
        stage, clock = self.stage, SkewedClock(self.stage)
        db = cast(Database, FaultyDatabase(self.cluster, process, self.db, clock))
        return Context(
            stage.plan.settings,
            self._mutation.database(db) if self._mutation else db,
            cast(Log, FaultyLog(self.cluster, process, self.log)),
            FaultyPeers(self.cluster, process, clock),
            FaultyWeb(stage, process, self.sites),
            clock,
            Random(self.random.getrandbits(64)),
        )
