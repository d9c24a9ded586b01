"""The real budget and fetcher with no shard, so that the log is drained only by the test."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.core.context import Clock, Context
from actors.core.messages import Check, PollOnce, hand_offs
from actors.core.roster import BUDGET
from actors.fetcher.fetcher import Fetcher
from actors.network.client import open_web
from actors.poller.host import BudgetWithPoller
from actors.poller.kinds import KINDS, Kind
from actors.runtime.in_process import InProcess
from lowtide.settings import parse
from lowtide.sources import polls
from lowtide.sources.polls import Poll, Polled
from storage.adapters.memory import MemoryDatabase, MemoryLog
from storage.ports import Commit, Span
from storage.tables.owners import HAND_OFFS
from storage.tables.shops import POLLS, TROUBLED_POLLS
from tests.support.fixtures import settings_for, until
from tests.support.site import Site, answer

SECRET = "s3cret/+"


@pytest.fixture(autouse=True)
def counting_kind(monkeypatch):
    def read(answer):
        if not answer.body.isdigit():
            raise ValueError(answer.body.decode())
        yield from (Check(answer.poll.note) for _ in range(int(answer.body)))

    monkeypatch.setitem(KINDS, "count", Kind(read, 1000, lambda settings, poll: SECRET))


@asynccontextmanager
async def polling(shop, **fields):
    config, clock = parse(settings_for(shop)), Clock()
    peers = InProcess(clock)
    poll = Poll("count", f"{shop.url}/api?key={{key}}", note="000p", own_api=True, **fields)
    async with open_web(config.network) as web:
        context = Context(config, MemoryDatabase(), MemoryLog(), peers, web, clock)
        (asked,) = hand_offs([PollOnce("000", poll)] * 2, context.roster, "test", "1")
        await context.db.commit(Commit().put(HAND_OFFS, asked))

        def cast(name):
            return (BudgetWithPoller if name == BUDGET else Fetcher)(name, context)

        async with peers.hosting([BUDGET, "fetcher-0"], cast):
            yield context


async def test_a_one_off_poll_waits_for_the_log_and_is_then_forgotten(shop):
    shop.routes |= {"/robots.txt": "User-agent: *\nDisallow: /", "/api": "6000"}
    async with polling(shop) as context:

        async def holds(entries):
            return await context.log.backlog(0, None) == entries

        async def forgotten():
            return not await context.db.scan(POLLS, Span(), limit=1)

        await until(lambda: holds(8))
        await asyncio.sleep(0.5)
        assert await holds(8) and not await forgotten()
        await context.log.clear()
        await until(forgotten)
        assert await holds(4)
    assert [seen.path for seen in shop.seen] == ["/api"]


async def test_a_key_goes_only_to_its_own_origin_and_is_never_kept(shop, caplog):
    async with Site() as other:
        shop.routes["/api"] = answer(302, Location=f"{other.url}/moved")
        other.routes["/moved"] = f"{SECRET} is not valid"
        async with polling(shop, headers={"X-Key": "{key}"}) as context:

            async def troubled():
                return await context.db.scan(TROUBLED_POLLS, Span(), limit=1)

            (state,) = await until(troubled)
    assert state.last.problem == "{key} is not valid"
    assert "s3cret" not in f"{state} {caplog.text}"
    assert shop.seen[0].headers["X-Key"] == SECRET
    assert [(seen.path, "X-Key" in seen.headers) for seen in other.seen] == [
        ("/robots.txt", False),
        ("/moved", False),
    ]


@settings(derandomize=True, deadline=None)
@given(st.integers(1000, 10**10), st.lists(st.tuples(st.booleans(), st.booleans())))
def test_a_recurring_poll_is_always_due_again_within_its_interval(interval, outcomes):
    state = polls.wanted(None, Poll("feed", "https://s.example/f", interval=interval), 0)
    for failed, lasting in outcomes:
        now = state.due_at
        state = polls.after(state, Polled(problem="down" if failed else None, lasting=lasting), now)
        assert now < state.due_at <= now + interval and not state.ended
