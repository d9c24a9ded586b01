from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.budget.shop_budget import ShopBudget
from lowtide.ids import SLOTS, first_key, part_of, product_id
from lowtide.scheduling.backoff import Backoff, retry_after
from lowtide.scheduling.clock_gap import ClockGap
from lowtide.scheduling.lanes import Lane, Spender
from lowtide.scheduling.shop_counts import count_keys, cutoffs, popularity_of
from lowtide.scheduling.tokens import LOOK_AHEAD_S, Limit, TokenPool
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR, SECOND


@given(st.sampled_from([0.5, 1, 2.5, 10, 40]), st.integers())
def test_no_window_holds_more_than_the_limit_however_fetchers_behave(rate, seed):
    random, pool, limit = Random(seed), TokenPool(), Limit.of(rate)
    sends, reports, now = [], [], 0.0
    for token in range(300):
        now += random.expovariate(3 * rate)
        for report in [report for report in reports if report[0] <= now]:
            reports.remove(report)
            pool.used(*report[1:])
        time = pool.next_send_s(limit, now)
        if time <= now + LOOK_AHEAD_S:
            late = random.uniform(time, pool.grant(token, limit, time))
            sends.append(random.choice([time, late]))
            if random.random() < 0.9:
                reports.append((sends[-1] + random.random(), token, sends[-1]))
    sends.sort()
    spans = [later - earlier for earlier, later in zip(sends, sends[limit.sends :], strict=False)]
    assert spans and min(spans) >= limit.window_s - 1e-9


@given(st.floats(-1e6, 1e6), st.lists(st.tuples(*[st.floats(0, 2)] * 3), min_size=1))
def test_the_bounds_on_another_clock_always_hold(ahead, calls):
    gap, now = ClockGap(), 0.0
    for there, held, back in calls:
        sent, now = now, now + there + held + back
        gap.measure(sent, sent + there + ahead, sent + there + held + ahead, now)
        assert gap.least_s - 1e-6 <= ahead <= gap.most_s + 1e-6


def spend(heads, tokens=100):
    spender = Spender()
    return Counter(spender.choose(heads, 100 * DAY, Shop()) for _ in range(tokens))


def test_the_budget_is_spent_in_the_promised_order():
    now = 100 * DAY
    overdue, extra = {Lane.TRACKED: now - 2 * DAY}, {Lane.HOT: now - HOUR}
    untracked = {Lane.UNTRACKED: 0}
    assert spend({Lane.PRIORITY: now} | overdue) == {Lane.PRIORITY: 10, Lane.TRACKED: 90}
    assert spend({Lane.PRIORITY: now} | extra) == {Lane.PRIORITY: 100}
    assert spend(overdue | extra | untracked) == {Lane.TRACKED: 100}
    assert spend(overdue | {Lane.EXTRA: 0}) == {Lane.TRACKED: 100}
    assert spend(extra | {Lane.EXTRA: now}) == {Lane.EXTRA: 100}
    assert spend(extra | untracked) == {Lane.UNTRACKED: 100}
    assert spend({Lane.NEW: now} | overdue) == {Lane.NEW: 50, Lane.TRACKED: 50}
    # Three intervals late outranks two, though it is fewer hours.
    assert spend({Lane.HOT: now - 6 * HOUR} | overdue) == {Lane.HOT: 100}


@pytest.mark.parametrize(
    ("rate", "least", "most"), [(0.22, 1000, 1040), (0.18, 25, 55), (0.01, 25, 55)]
)
def test_hot_products_are_capped_only_when_budget_is_short(rate, least, most):
    standings = {
        product_id(str(n)): popularity_of(
            500 if n < 20 else 1, 10_000, 9500 + n % 400 if n % 2 else 100, n % 7
        )
        for n in range(2000)
    }
    counts = Counter(key for each in standings.values() for key in count_keys(Lane.TRACKED, each))
    cut = cutoffs(counts, Shop(), rate)
    hot = [each for id, each in standings.items() if cut.tier(id, each) is Lane.HOT]
    assert least <= len(hot) <= most
    assert sum(each.watchers > 1 for each in hot) == 20


def test_back_off_halves_at_once_and_recovers_by_degrees():
    backoff = Backoff().pushed_back(0, 10, None).pushed_back(10, 10, 30 * SECOND)
    assert (backoff.permille, backoff.until) == (500, 10 + 30 * SECOND)
    assert backoff.answered(SECOND) == backoff
    shares = []
    while backoff != Backoff():
        backoff = backoff.answered((31 + len(shares)) * SECOND)
        shares.append(backoff.permille)
    assert shares == sorted(shares) and len(shares) > 4


def test_retry_after_is_seconds_or_a_date():
    headers = ["120", "Thu, 01 Jan 1970 00:02:00 GMT", "-5", "soon", None]
    assert [retry_after(header, 0) for header in headers] == [120_000, 120_000, 0, None, None]


@given(st.integers(1, SLOTS), st.text())
def test_a_range_of_slots_is_a_range_of_keys(parts, name):
    id = product_id(name)
    part = part_of(id, parts)
    assert first_key(part, parts) <= id < first_key(part + 1, parts)


def test_a_raised_limit_does_not_wait_out_the_old_one():
    pool, slow = TokenPool(), Limit.of(0.001)
    pool.grant(1, slow, 0)
    pool.used(1, 0)
    assert pool.next_send_s(slow, 5) == 1000
    assert pool.next_send_s(Limit.of(1), 5) == 5


def test_a_slow_shop_is_left_slack_for_a_late_arrival_and_a_fast_one_loses_no_speed():
    assert 2.04 < ShopBudget(Shop()).limit.window_s < 2.1
    assert ShopBudget(Shop(requests_per_second=500)).limit.window_s < 1.001


def test_only_an_answer_spares_a_request_the_slack():
    limit, times = Limit.of(0.5).with_slack(), []
    for answered_s in (0.02, 3, float("inf")):
        pool = TokenPool()
        pool.grant(1, limit, 0)
        pool.used(1, 0.015, answered_s)
        times.append(pool.next_send_s(limit, 1))
    assert times == pytest.approx([2.02, 2.065, 2.065])


@pytest.mark.parametrize(("ahead", "bounds"), [(0, (0, 0)), (100, (99, 101))])
def test_the_gap_on_one_machine_is_zero_unless_calls_show_an_offset(ahead, bounds):
    gap = ClockGap()
    gap.measure(0, 1 + ahead, 1 + ahead, 2)
    gap.close()
    assert (gap.least_s, gap.most_s) == bounds
