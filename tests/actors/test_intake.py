"""A fetcher with more pages than it can read takes fewer, and blames no shop for its own delays."""

import asyncio

import pytest

from actors.core.context import Clock
from actors.core.web import Response
from actors.fetcher import reading
from actors.fetcher.intake import ROUND_JOBS_MAX, Intake
from actors.network.deadline import Deadline
from lowtide.scheduling.lanes import Lane
from lowtide.times import DAY
from sim.scenarios.faults.world.loop import Process, VirtualLoop, at_once
from storage.ports import Span
from storage.tables.products import PRODUCTS
from tests.actors.test_many_shops import World, links

PAGE = b"<h1>Copper Kettle</h1><p class=price>$79.99</p><button>Add to cart</button></html>"


class SlowReader(World):
    """Each page holds the loop for `reading_s`, and comes `answering_s` after its request."""

    def __init__(self, monkeypatch, reading_s, answering_s):
        super().__init__()
        self.answering_s, self.read, self.most_unread = answering_s, 0, 0
        extract = reading.extract

        def slowly(*arguments, **options):
            self._loop.now_s += reading_s
            self.most_unread = max(self.most_unread, len(self.requests) - self.read)
            self.read += 1
            return extract(*arguments, **options)

        monkeypatch.setattr(reading, "extract", slowly)

    async def get(self, url, headers, gate, *, bytes_max, turn):
        await super().get(url, headers, gate, bytes_max=bytes_max, turn=turn)
        await asyncio.sleep(self.answering_s)
        await turn()
        return Response(200, {}, PAGE)

    def read_all(self, count, seconds):
        self.store(links(count), Lane.TRACKED, self.now() - DAY)
        self.play(asyncio.sleep(seconds))
        return at_once(self.db.scan(PRODUCTS, Span(), limit=count))


def test_a_fetcher_asks_for_pages_only_as_fast_as_it_reads_them(monkeypatch):
    world = SlowReader(monkeypatch, reading_s=0.02, answering_s=0.01)
    assert all(product.confirmed for product in world.read_all(300, 15))
    assert world.most_unread <= 2 * ROUND_JOBS_MAX


def test_pages_that_wait_over_a_minute_to_be_read_do_not_fail(monkeypatch):
    world = SlowReader(monkeypatch, reading_s=0.3, answering_s=5)
    products = world.read_all(250, 100)
    assert world.most_unread == 250
    assert [product.failure for product in products if not product.confirmed] == []


async def test_the_loop_runs_between_any_two_pages_and_none_passes_one_in_a_thread():
    intake, events = Intake(Clock()), []

    async def read(number):
        await intake.turn()
        events.append(f"page {number}")
        asyncio.get_running_loop().call_soon(events.append, "loop")
        if number == 1:
            await intake.in_thread(lambda: events.append("thread"))

    await asyncio.gather(*map(read, range(3)))
    assert [each for each in events if each != "loop"] == ["page 0", "page 1", "thread", "page 2"]
    assert events[:3] == ["page 0", "loop", "page 1"]


@pytest.mark.parametrize(("held_s", "own_s", "ends_s"), [(0, 0, 20), (60, 0, 80), (0, 30.5, 50)])
def test_a_deadline_counts_only_the_time_that_the_shop_takes(held_s, own_s, ends_s):
    loop = VirtualLoop()

    async def wait():
        with pytest.raises(TimeoutError):
            async with Deadline(20, lambda: loop.now_s < own_s):
                loop.now_s += held_s
                await asyncio.sleep(1000)
        return loop.now_s

    assert loop.play(wait(), Process("fetcher")) == ends_s
