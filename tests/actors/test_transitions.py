"""Edits, splits and timers, in the orders that can lose a drop or tell one too soon."""

from decimal import Decimal

from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert, Options, State
from lowtide.alerts.rules import Below, Compare, Low
from lowtide.alerts.transitions import Latest
from lowtide.changes import ALL_TIME_LOW, PRICE, TIME, Change
from lowtide.observations import Cause, Failure
from lowtide.times import DAY, HOUR


def change(number, price, at=0, values=(), **fields):
    return Change("p", number, at, {PRICE: price, TIME: at, **dict(values)}, price=price, **fields)


def fresh(change):
    return Latest(change, fresh=True, fetchable=True)


def started(rule, latest, **options):
    return transitions.start(Alert("p-a", "p", "u", rule, 0, options=Options(**options)), latest, 0)


def test_editing_a_cooldown_moves_its_end():
    fired = started(Below(100), fresh(change(1, 100)), cooldown=2 * HOUR).alert
    cooling = transitions.on_change(fired, change(2, 200), 0).alert
    for cooldown in (HOUR, 3 * HOUR):
        options = Options(cooldown=cooldown)
        edited = transitions.edit(cooling, None, options, fresh(change(2, 200)), 0).alert
        assert (edited.state, edited.wake_at) == (State.COOLING, cooldown)


def test_a_further_drop_waits_for_the_cooldown_or_else_a_day():
    rule, latest = Below(100, further=True), fresh(change(1, 100))
    usual = started(rule, latest).alert
    assert usual.wake_at == DAY
    for cooldown in (HOUR, 7 * DAY):
        assert started(rule, latest, cooldown=cooldown).alert.wake_at == cooldown
        edited = transitions.edit(usual, None, Options(cooldown=cooldown), latest, 0).alert
        assert edited.wake_at == cooldown


def test_resuming_does_not_skip_a_recovery_that_is_still_on_its_way():
    fired = started(Below(100), fresh(change(1, 100))).alert
    paused = transitions.edit(fired, None, Options(paused=True), fresh(change(1, 100)), 0).alert
    resumed = transitions.edit(paused, None, Options(), fresh(change(3, 90)), 0).alert
    recovered = transitions.on_change(resumed, change(2, 200), 0).alert
    assert transitions.on_change(recovered, change(3, 90), 0).fired


def test_firings_stamped_by_a_clock_that_ran_ahead_quiet_it_for_a_day_at_most():
    alert = started(Below(100), fresh(change(1, 100, at=400 * DAY))).alert
    for number, price in enumerate((200, 100, 200), 2):
        alert = transitions.on_change(alert, change(number, price), 0).alert
    assert alert.wake_at == DAY


def test_a_margin_narrowed_to_under_the_price_arms_for_the_very_next_drop():
    fired = started(Below(100), fresh(change(1, 100))).alert
    options = Options(margin=Decimal(2))
    edited = transitions.edit(fired, None, options, fresh(change(2, 104)), 0).alert
    assert transitions.on_change(edited, change(3, 99), 0).fired


def test_a_low_ignores_the_price_that_it_was_set_at_and_no_other():
    low = {ALL_TIME_LOW: -1}
    for is_fresh in (True, False):
        alert, fired = started(Low(), Latest(change(1, 90, values=low), is_fresh, fetchable=True))
        assert not fired
        assert not transitions.on_change(alert, change(2, 90, values=low, repeated=True), 0).fired
        assert transitions.on_change(alert, change(2, 89, values=low), 0).fired


def test_a_low_that_came_during_a_pause_fires_on_resuming():
    paused = started(Low(), fresh(change(1, 100)), paused=True).alert
    latest = fresh(change(2, 90, values={ALL_TIME_LOW: -1}))
    assert transitions.edit(paused, None, Options(), latest, 0).fired


def test_an_alert_that_is_created_paused_gets_its_target_from_its_first_price():
    unread = Latest(Change("p", 0, 0, {}), fresh=False, fetchable=True)
    pending = started(Below(percent=Decimal(10)), unread, paused=True).alert
    alert, fired = transitions.on_change(pending, change(1, 100), 0)
    assert (alert.state, alert.rule.target, alert.triggers, fired) == (State.ARMED, 90, (), None)


def test_equal_keeps_its_side_over_a_split_that_does_not_carry_its_series():
    armed = started(
        Compare("sma:2", "equal", 400), fresh(change(1, 1, values={"sma:2": 360}))
    ).alert
    split = transitions.on_change(armed, change(2, 1, rescale=(1, 4)), 0).alert
    assert not transitions.on_change(split, change(3, 1, values={"sma:2": 90}), 0).fired
    assert transitions.on_change(split, change(3, 1, values={"sma:2": 100}), 0).fired


def test_a_new_rule_clears_an_old_failure():
    failed = transitions.fail(Alert("p-a", "p", "u", Below(1), 0), Failure(Cause.GONE, "gone"))
    edited = transitions.edit(failed, Below(2), Options(), fresh(change(1, 100)), 0).alert
    assert (edited.state, edited.failure) == (State.ARMED, None)
