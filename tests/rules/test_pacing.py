from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lowtide.changes import PRICE, Trigger, Watch
from lowtide.scheduling.lanes import Lane, due_after
from lowtide.scheduling.pacing import SchedulePlan, firing_rate_key
from lowtide.scheduling.volatility import Moves, Pool, learn
from lowtide.settings import Shop
from lowtide.times import DAY, SECOND
from sim.scenarios.schedule.compare import compare
from sim.scenarios.schedule.world import WORLDS


@given(st.dictionaries(st.integers(1, 50), st.integers(1, 1000), min_size=1), st.floats(1.2, 20))
def test_extra_checks_spend_the_spare_budget_within_the_bounds(counts, times_the_promise):
    shop = Shop()
    longest = due_after(Lane.TRACKED, shop)
    census = {firing_rate_key(Lane.TRACKED, level): n for level, n in counts.items()}
    census[Lane.TRACKED] = sum(counts.values())
    rate = census[Lane.TRACKED] / longest * SECOND * times_the_promise
    paces = SchedulePlan.of(census, shop, rate).intervals
    intervals = [paces.get((Lane.TRACKED, level), longest) for level in sorted(counts)]
    assert intervals == sorted(intervals, reverse=True)
    assert shop.min_interval <= min(intervals) <= max(intervals) <= longest
    spent = sum(counts[level] / each for level, each in zip(sorted(counts), intervals, strict=True))
    assert spent * SECOND == pytest.approx(rate, rel=0.01)


def watch_at(*targets):
    watch = Watch(len(targets))
    watch.aim(tuple(Trigger(PRICE, "<=", target) for target in targets), 1)
    return watch


def test_more_alerts_nearer_targets_and_livelier_prices_each_count():
    lively, steady, census = Moves(), Moves(), Counter()
    for day in range(10, 70):
        lively, added = learn(lively, 1000 - day % 2 * 200, 800 + day % 2 * 200, day * DAY)
        census.update(added)
        steady, added = learn(steady, 1000, 1000, day * DAY)
        census.update(added)
    expected = Pool.of(census).firings_a_day
    usual = expected(steady, 1000, watch_at(700))
    assert expected(steady, 1000, watch_at()) == 0 < usual
    assert expected(steady, 1000, watch_at(700, 700)) == pytest.approx(2 * usual)
    assert expected(steady, 1000, watch_at(850)) > usual
    assert expected(lively, 1000, watch_at(700)) > 5 * usual


def test_the_scheduler_keeps_its_promises_and_beats_the_tiers():
    _, tiers, lowtide = compare(WORLDS[0], 1000, 25, 0, lambda day: None)
    assert lowtide.fetches_a_day <= tiers.fetches_a_day
    assert lowtide.longest_wait_h <= 24 and lowtide.longest_hot_wait_h <= 2
    assert lowtide.untracked_days <= 90
    assert lowtide.mean_delay_h < tiers.mean_delay_h and lowtide.missed < tiers.missed
