"""A real budget and fetcher on a virtual clock, and what the hosts see of them."""

import asyncio
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import pytest

from actors.budget.budget import Budget
from actors.budget.protocol import DueOrders, Order
from actors.core.context import Clock, Context
from actors.core.roster import BUDGET
from actors.core.web import Response
from actors.fetcher.fetcher import Fetcher
from actors.runtime.in_process import InProcess
from lowtide.ids import product_id
from lowtide.reading import Hints
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.shop_state import Controls
from lowtide.settings import parse
from lowtide.urls import host_of
from sim.scenarios.faults.world.loop import Process, VirtualLoop, at_once
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit
from storage.tables.shops import CONTROLS
from tests.support.site import product_page

MAIN, MOBILE = "shop.example", "m.shop.example"


class Request(NamedTuple):
    at_s: float
    url: str
    headers: dict

    @property
    def host(self):
        return host_of(self.url)


class Hosts(Clock):
    def __init__(self, settings=""):
        self.settings, self.db = parse(settings), MemoryDatabase()
        self.requests, self.answers, self._now_s = [], {}, 0.0

    def monotonic_s(self):
        return self._now_s + self._loop.now_s

    def now(self):
        return 1_800_000_000_000 + int(self.monotonic_s() * 1000)

    async def get(self, url, headers, gate, *, bytes_max, turn):
        async with gate():
            self.requests.append(Request(self.monotonic_s(), url, headers))
        page = Response(200, {"content-type": "text/html"}, product_page("9.00").encode())
        return self.answers.get(url, Response(404, {}, b"") if "robots" in url else page)

    def serve(self, hosts, length_s, pages=100, query="", meanwhile=None):
        """Each call is a new start on the same database."""
        self._loop = VirtualLoop()
        urls = {host: [f"https://{host}/{n}{query}" for n in range(pages)] for host in hosts}
        self._loop.play(self._serve(urls, length_s, meanwhile), Process("world"))
        self._now_s += self._loop.now_s

    async def _serve(self, urls, length_s, meanwhile):
        peers = InProcess(self)
        context = Context(self.settings, self.db, MemoryLog(), peers, self, self)
        cast = {BUDGET: Budget, "fetcher-0": Fetcher, "fetcher-1": Fetcher}
        async with peers.hosting(list(cast), lambda name: cast[name](name, context)):
            await asyncio.sleep(0.01)
            orders = {
                (host, Lane.NEW): [Order(product_id(url), 1, url, self.now()) for url in each]
                for host, each in urls.items()
            }
            await peers.call(BUDGET, "offer", DueOrders("shard-0", orders))
            if meanwhile:
                await meanwhile(peers)
            await asyncio.sleep(length_s)

    def most_in(self, window_s, host=None):
        times = [each.at_s for each in self.requests if host in (None, each.host)]
        return max(sum(start <= at < start + window_s for at in times) for start in times)

    @property
    def counts(self):
        return Counter(each.host for each in self.requests)


def listed(name, host, rate, more=""):
    return f'[shops.{name}]\nhosts = ["{host}"]\nrequests_per_second = {rate}\n{more}\n'


def test_unlisted_hosts_take_turns_under_one_limit_and_each_has_its_robots_txt():
    world, hosts = Hosts(), [MAIN, MOBILE, "de.shop.example"]
    world.serve(hosts, 40)
    assert world.most_in(2) == 1
    assert min(world.counts[host] for host in hosts) >= 5
    assert [each.url for each in world.requests[:3]] == sorted(
        (f"https://{host}/robots.txt" for host in hosts), key=lambda url: host_of(url)
    )


@pytest.mark.parametrize(
    "hosts", [("a.myshopify.com", "b.myshopify.com"), ("a.co.uk", "b.co.uk"), (MAIN, f"{MAIN}:81")]
)
def test_other_owners_and_ports_stay_apart(hosts):
    world = Hosts()
    world.serve(hosts, 20)
    assert min(world.counts[host] for host in hosts) >= 9


@pytest.mark.parametrize(("rate", "window_s", "most"), [(0.1, 10, 1), (4, 1, 4)])
def test_an_unlisted_host_adds_nothing_to_a_listed_shop_and_gets_no_market(rate, window_s, most):
    world = Hosts(listed("main", MAIN, rate, 'cookies = {member = "1"}'))
    world.serve([MAIN, MOBILE], 16 / rate)
    assert world.most_in(window_s) == most
    assert min(world.counts[MAIN], world.counts[MOBILE]) >= 2
    assert len(world.requests) >= 14
    assert {each.host for each in world.requests if "Cookie" in each.headers} == {MAIN}


def test_two_listed_shops_keep_their_limits_and_together_get_the_higher():
    world = Hosts(listed("main", MAIN, 5) + listed("mobile", MOBILE, 1))
    world.serve([MAIN, MOBILE], 10)
    assert (world.most_in(1), world.most_in(1, MOBILE)) == (5, 1)
    assert world.counts[MAIN] >= 35
    assert world.counts[MOBILE] >= 7


def test_a_limit_stored_for_an_idle_host_binds_its_domain():
    world = Hosts()
    at_once(world.db.commit(Commit().put(CONTROLS, Controls(MAIN, requests_per_second=0.1))))
    world.serve([MOBILE], 35)
    assert (world.most_in(10), len(world.requests)) == (1, 4)


def test_a_limit_stored_for_a_host_that_is_now_listed_does_not_count():
    world = Hosts(listed("main", MAIN, 1))
    at_once(world.db.commit(Commit().put(CONTROLS, Controls(MAIN, requests_per_second=9))))
    world.serve([MAIN, MOBILE], 10)
    assert world.most_in(1) == 1


def test_hosts_take_turns_under_a_very_low_limit():
    world, hosts = Hosts(listed("main", MAIN, 0.05)), [MAIN, MOBILE, "de.shop.example"]
    world.serve(hosts, 250)
    assert world.most_in(20) == 1
    assert min(world.counts[host] for host in hosts) >= 4


def test_the_limit_holds_over_a_restart_that_changes_the_host():
    world = Hosts(listed("main", MAIN, 0.05))
    world.serve([MOBILE], 10)
    world.serve(["de.shop.example"], 30)
    assert world.most_in(20) == 1
    assert world.counts["de.shop.example"]


def test_a_retry_after_holds_the_domain_also_over_a_restart():
    world = Hosts()
    world.answers[f"https://{MAIN}/0"] = Response(429, {"retry-after": "60"}, b"")
    world.serve([MAIN, MOBILE], 20)
    world.serve(["de.shop.example"], 60)
    refused, following = next(
        pair for pair in pairwise(world.requests) if pair[0].url == f"https://{MAIN}/0"
    )
    assert following.at_s >= refused.at_s + 60


def test_a_broken_host_does_not_hold_up_its_domain():
    world = Hosts()
    world.answers = {f"https://{MOBILE}/{n}": Response(503, {}, b"") for n in range(100)}
    world.serve([MAIN, MOBILE], 60)
    assert world.counts[MAIN] >= 20


def test_a_stored_link_and_a_redirect_lose_their_cart_action():
    world = Hosts()
    rules = b"User-agent: *\nDisallow: /*add-to-cart="
    world.answers[f"https://{MAIN}/robots.txt"] = Response(200, {}, rules)
    world.answers[f"https://{MAIN}/0?v=1"] = Response(302, {"location": "/k?add-to-cart=5"}, b"")
    world.serve([MAIN], 10, pages=1, query="?add-to-cart=5&v=1")
    assert [each.url.partition(MAIN)[2] for each in world.requests[1:]] == ["/0?v=1", "/k"]


def test_checks_share_the_limit_with_tracked_pages_and_their_domain():
    world = Hosts()

    async def check(peers):
        for n, host in enumerate([MAIN, MOBILE] * 3):
            reading = await peers.call(BUDGET, "check", f"https://{host}/checked-{n}", Hints())
            assert reading.price == 9

    world.serve([MAIN], 1, meanwhile=check)
    assert world.most_in(2) == 1
    assert sum("checked" in each.url for each in world.requests) == 6


def test_a_check_that_gave_up_is_not_fetched_later():
    world = Hosts(listed("main", MAIN, 0.005))

    async def check(peers):
        failure = await peers.call(BUDGET, "check", f"https://{MAIN}/k", Hints())
        assert "no room" in failure.reason

    world.serve([], 300, meanwhile=check)
    assert [each.url for each in world.requests] == [f"https://{MAIN}/robots.txt"]


def test_a_slow_shop_stays_with_one_fetcher_and_loses_none_of_its_limit(monkeypatch):
    world, hosts, senders = Hosts(), [f"shop{n}.example" for n in range(40)], {}
    observe = Fetcher.observe

    def noted(fetcher, visit, job, order):
        senders.setdefault(job.shop, set()).add(fetcher.name)
        return observe(fetcher, visit, job, order)

    monkeypatch.setattr(Fetcher, "observe", noted)
    world.serve(hosts, 21, pages=12)
    assert [len(each) for each in senders.values()] == [1] * 40
    assert {world.most_in(2, host) for host in hosts} == {1}
    assert min(world.counts.values()) >= 10
