"""The model must pass a faultless run, and name each fault that is planted in one."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim.harness.figures import fullest_second
from sim.harness.receiver import Delivery, Notification
from sim.scenarios.load.model import Alert, Claims, Fault, judge
from sim.shop import Misbehaviour, Served

ALERT = Alert("a", "user0", product=0, target_cents=6500, asked_at=1, armed_by=2)
WAIT_S = 60
PRICES = [7999, 6499, 6600, 6499, 7000, 6400]


def told(fetch, prices=PRICES, id=None):
    """Fetches are 100 s apart."""
    return Notification(id or f"n{fetch}", "user0", "a", prices[fetch], fetch * 100 + 0.01)


def verdict_on(inbox, *, prices=PRICES, webhooks=None, state="fired", logged=None, alert=ALERT):
    served = [Served(fetch * 100, 0, cents) for fetch, cents in enumerate(prices)]
    histories = None if logged is None else {0: [(f * 100 + 0.01, prices[f]) for f in logged]}
    deliveries = [Delivery(n.seen_at + 0.24, n) for n in (inbox if webhooks is None else webhooks)]
    claims = Claims({"a": state} if state else {}, inbox, histories)
    return judge(served, [alert], claims, deliveries, WAIT_S)


def faults(*arguments, **options):
    return {kind for kind, cases in verdict_on(*arguments, **options).faults.items() if cases}


RIGHT = [told(1), told(5)]


def test_a_faultless_run_is_clean_and_timed_from_the_fetch():
    verdict = verdict_on(RIGHT)
    assert verdict.clean
    assert verdict.expected == 2
    assert verdict.delays_s == pytest.approx([0.25, 0.25])


@pytest.mark.parametrize(
    ("inbox", "options", "found"),
    [
        ([told(1)], {}, {Fault.MISSING}),
        ([*RIGHT, told(3)], {}, {Fault.FALSE}),
        ([told(3), told(5)], {}, {Fault.FALSE, Fault.MISSING}),
        ([*RIGHT, replace(told(2), cents=1)], {}, {Fault.FALSE}),
        ([*RIGHT, replace(told(3), alert_id="other")], {}, {Fault.FALSE}),
        ([told(1), replace(told(5), user="user1")], {}, {Fault.FALSE}),
        ([*RIGHT, told(5, id="again")], {}, {Fault.DOUBLED}),
        ([*RIGHT, told(5)], {"webhooks": RIGHT}, {Fault.DOUBLED}),
        (RIGHT, {"webhooks": [*RIGHT, told(5)]}, {Fault.DOUBLED}),
        (RIGHT, {"webhooks": [told(1)]}, {Fault.UNDELIVERED}),
        (RIGHT, {"webhooks": [*RIGHT, told(3)]}, {Fault.BAD_WEBHOOK}),
        (RIGHT, {"state": "armed"}, {Fault.WRONG_STATE}),
        (RIGHT, {"state": None}, {Fault.LOST_ALERT}),
    ],
)
def test_a_planted_fault_is_named(inbox, options, found):
    assert faults(inbox, **options) == found


@pytest.mark.parametrize(("between", "drops"), [(6825, [1]), (6826, [1, 3])])
def test_it_fires_at_the_target_and_rearms_only_above_five_percent_over(between, drops):
    prices = [6501, 6500, between, 6500]
    assert faults([told(fetch, prices) for fetch in drops], prices=prices) == set()


def test_an_alert_that_is_already_true_notifies_once_and_is_not_timed():
    prices = [6000, 6000]
    verdict = verdict_on([told(0, prices)], prices=prices)
    assert (verdict.clean, verdict.delays_s) == (True, [])
    assert faults([], prices=prices) == {Fault.MISSING}


def test_an_alert_made_as_the_price_moves_may_start_from_either_side_but_no_earlier():
    racing = replace(ALERT, asked_at=199.9, armed_by=200.1)
    assert faults([told(1), told(5)], alert=racing) == set()
    assert faults([told(3), told(5)], alert=racing) == set()
    assert faults([told(5)], alert=racing) == {Fault.MISSING}
    late = replace(ALERT, asked_at=450, armed_by=451)
    assert faults([told(3), told(5)], alert=late) == {Fault.FALSE}


def test_after_crashes_a_brief_drop_may_be_lost_only_if_it_never_entered_history():
    assert faults([told(5)], logged=[0, 2, 4, 5]) == set()
    assert faults([told(5)], logged=[0, 1, 2, 4, 5]) == {Fault.MISSING}
    assert faults(RIGHT, logged=[0, 2, 4, 5]) == {Fault.FALSE}


@pytest.mark.parametrize("prices", [[7999, 6400], [7999, *[6400] * 5, 7999]])
def test_after_crashes_a_lasting_drop_may_not_be_lost(prices):
    assert Fault.MISSING in faults([], prices=prices, logged=[0], state="armed")


def test_after_crashes_a_repeat_is_allowed_only_under_the_same_id():
    everything = range(len(PRICES))
    assert faults(RIGHT, webhooks=[*RIGHT, told(5)], logged=everything) == set()
    assert faults([*RIGHT, told(5, id="again")], logged=everything) == {Fault.DOUBLED}


def judged(pages, told_at, state="fired"):
    """`pages` follow a first one at $79.99. Each notification is a time and a price."""
    inbox = [Notification(f"n{at}", "user0", "a", cents, at) for at, cents in told_at]
    webhooks = [Delivery(each.seen_at + 0.5, each) for each in inbox]
    served = [Served(0, 0, 7999), *pages]
    verdict = judge(served, [ALERT], Claims({"a": state}, inbox), webhooks, WAIT_S)
    return {kind for kind, cases in verdict.faults.items() if cases}, verdict


def at(*prices, **marks):
    return [Served(when, 0, cents, **marks) for when, cents in prices]


TYPO = Served(100, 0, 7999, flaw=Misbehaviour.TYPO, false_cents=799)
LASTING = at((100, 4000), (161, 4000), (300, 4000), (400, 7999), (500, 7999))
WAVERING = at((100, 4000), (161, 3900), (300, 3950))
SALE = at((100, 6400), (161, 6400), (290, 6400), new_markup=True)


@pytest.mark.parametrize(
    ("pages", "told_at", "state", "found"),
    [
        ([TYPO], [], "armed", set()),
        ([TYPO], [(100, 799)], "armed", {Fault.FALSE}),
        (at((100, 4000), (161, 7999)), [], "armed", set()),
        (at((100, 4000), (161, 7999)), [(100, 4000)], "armed", {Fault.FALSE}),
        (at((100, 4000), (110, 4000), (161, 7999)), [(110, 4000)], "armed", {Fault.FALSE}),
        (LASTING, [(161, 4000)], "armed", set()),
        (LASTING, [(100, 4000)], "armed", {Fault.HASTY}),
        (LASTING, [], "armed", {Fault.MISSING}),
        (WAVERING, [(161, 3900)], "fired", set()),
        (WAVERING, [(100, 4000)], "fired", {Fault.FALSE, Fault.MISSING}),
        (WAVERING, [], "fired", {Fault.MISSING}),
        ([*SALE[:2], *at((400, 7999))], [], "armed", set()),
        ([*SALE, *at((400, 7999))], [], "armed", {Fault.MISSING}),
        (at((100, 6000), via="sibling"), [(100, 6000)], "armed", {Fault.FALSE}),
        (at((9, 60), via="304", flaw=Misbehaviour.STUCK_VALIDATORS), [], "armed", {Fault.HIDDEN}),
    ],
)
def test_at_an_untidy_shop_only_what_has_lasted_is_told(pages, told_at, state, found):
    assert judged(pages, told_at, state)[0] == found


def test_a_big_drop_is_timed_apart_and_from_its_first_sight():
    _, verdict = judged(WAVERING, [(161, 3900)])
    assert (verdict.jump_delays_s, verdict.delays_s) == ([61.5], [])


def test_history_may_hold_only_prices_that_were_served():
    claims = Claims({"a": "armed"}, [], {0: [(0, 7999), (5, 7998)]})
    assert judge([Served(0, 0, 7999)], [ALERT], claims, [], WAIT_S).faults[Fault.FALSE_HISTORY]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 30).map(lambda tenths: tenths * 10**8)))
def test_the_fullest_second_is_the_fullest_of_all(times):
    counts = [sum(start <= at < start + 10**9 for at in times) for start in times]
    assert fullest_second(times) == max(counts, default=0)
