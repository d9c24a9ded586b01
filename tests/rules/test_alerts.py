from decimal import Decimal

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert, Options, State
from lowtide.alerts.rules import Below, Move, Rise, SoldOut, Stock
from lowtide.alerts.transitions import Latest
from lowtide.changes import TIME, Change
from lowtide.deals import comparable
from lowtide.history import Median
from lowtide.products.product import series_values
from lowtide.times import DAY, HOUR
from sim.oracle.alert_path import Options as OracleOptions
from sim.oracle.changes import Change as Seen
from sim.oracle.follower import Follower
from sim.oracle.rules import Below as OracleBelow
from sim.oracle.rules import rule_of


class Story:
    """One alert on a product whose price is always fresh. None is sold out."""

    def __init__(self, rule, price, **options):
        self.now, self.number, self.told = 0, 0, []
        self._move(price)
        alert = Alert("s-a", "s", "u", rule, 0, options=Options(**options))
        self._take(transitions.start(alert, self.latest, 0))

    def prices(self, *prices, every=HOUR):
        for price in prices:
            self.wait(every)
            self._move(price)
            for _ in range(2):  # seeing a change twice must be harmless
                self._take(transitions.on_change(self.alert, self.latest.change, self.now))
        return self

    def wait(self, duration):
        until = self.now + duration
        while self.alert.wake_at is not None and self.alert.wake_at <= until:
            self.now = self.alert.wake_at
            self._take(transitions.wake(self.alert, self.latest, self.now))
        self.now = until
        return self

    def set(self, rule=None, **options):
        changed = replace(self.alert.options, **options)
        self._take(transitions.edit(self.alert, rule, changed, self.latest, self.now))
        return self

    def rearm(self):
        self._take(transitions.rearm(self.alert, self.latest, self.now))
        return self

    def _move(self, price):
        self.number += 1
        values = series_values(price, None) | {TIME: self.now}
        self.latest = Latest(Change("s", self.number, self.now, values, "USD", price), True, True)

    def _take(self, step):
        self.alert = step.alert
        if step.fired:
            self.told.append(self.latest.change.price)


@given(st.lists(st.none() | st.integers(6400, 6900)))
def test_a_target_fires_once_a_drop_and_rearms_only_above_its_margin(prices):
    expected, armed = [], True
    for price in filter(None, prices):
        if armed and price <= 6500:
            expected.append(price)
        armed = price > 6825 or (armed and price > 6500)
    assert Story(Below(6500), 7999).prices(*prices, every=DAY).told == expected


def test_a_percentage_becomes_a_fixed_target():
    assert Story(Below(percent=Decimal(15)), 7999).prices(9000).alert.rule.target == 6799
    assert Story(Below(percent=Decimal(15)), None).prices(7999).alert.rule.target == 6799


def test_further_drops_are_a_step_under_the_last_price_told():
    story = Story(Below(28_000, further=True), 30_000).prices(27_800, 25_000, 27_000).wait(DAY)
    assert (story.told, story.alert.further) == ([27_800], 26_410)
    assert story.prices(26_411, 26_410).wait(DAY).alert.further == 25_089
    assert story.prices(30_000, 28_000).told == [27_800, 26_410, 28_000]


@pytest.mark.parametrize(("cooldown", "wait"), [(None, DAY), (2 * HOUR, 2 * HOUR)])
def test_a_further_drop_during_the_wait_is_told_when_it_ends(cooldown, wait):
    story = Story(Below(9000, further=True), 10_000, cooldown=cooldown).prices(8900, 6500)
    assert story.wait(wait - HOUR - 1).told == [8900]
    assert story.wait(1).told == [8900, 6500]
    assert (story.wait(9 * DAY).told, story.alert.rule.target) == ([8900, 6500], 9000)


@pytest.mark.parametrize(("rule", "usual", "hit"), [(Below(90), 100, 84), (Rise(110), 100, 116)])
def test_a_price_that_alternates_is_told_twice_a_day(rule, usual, hit):
    story = Story(rule, usual).prices(*[hit, usual] * 12)
    assert story.told == [hit] * 2
    assert story.prices(*[hit, usual] * 12).told == [hit] * 4


def test_a_price_beyond_any_told_that_day_is_told_at_once():
    drops = Story(Below(90), 100).prices(80, 100, 84, 100, 82, 80, 79, 100, 79, 78)
    assert drops.told == [80, 84, 79, 78]
    rises = Story(Rise(110), 100).prices(120, 100, 116, 100, 118, 120, 121, 100, 121)
    assert rises.told == [120, 116, 121]


def quiet_story(**options):
    """Told at hours 1 and 3, and at hour 5 the price is down again."""
    story = Story(Below(90), 100, **options).prices(84, 100, 84, 100, 85)
    assert story.told == [84, 84]
    return story


def test_a_drop_that_stands_when_the_quiet_ends_is_told_then():
    story = quiet_story()
    assert story.wait(20 * HOUR - 1).told == [84, 84]
    assert story.wait(1).told == [84, 84, 85]
    assert quiet_story().prices(100).wait(DAY).told == [84, 84]
    paused = quiet_story().set(paused=True).wait(DAY)
    assert paused.set(paused=False).told == [84, 84, 85]


def test_only_a_rearm_or_a_cooldown_of_zero_ends_the_quiet_early():
    assert quiet_story().set(note="x").set(paused=True).set(paused=False).told == [84, 84]
    assert quiet_story().rearm().told == [84, 84, 85]
    assert quiet_story().set(cooldown=HOUR).wait(HOUR).told == [84, 84]
    assert quiet_story().set(cooldown=0).wait(0).told == [84, 84, 85]
    assert Story(Below(90), 100, cooldown=0).prices(*[84, 100] * 5).told == [84] * 5


def test_stock_keeps_to_its_cooldown_and_is_never_quiet():
    assert Story(Stock(), None).prices(*[100, None] * 4, every=3 * HOUR).told == [100] * 4


def test_a_recovery_during_a_pause_counts():
    def resumed(rule, *prices):
        story = Story(rule, 8000).prices(6400).set(paused=True).prices(*prices, every=DAY)
        assert story.told == [6400]
        return story.set(paused=False).told

    for rule in (Below(6500), Below(6500, further=True)):
        assert resumed(rule, 8000, 5800) == [6400, 5800]
        assert resumed(rule, 6400, 8000, 6450) == [6400, 6450]
        assert resumed(rule, 6400, 6600, 6400) == [6400]
        assert resumed(rule, 8000, 5800, 8000) == [6400]
    assert resumed(Below(6500, further=True), 5800) == [6400, 5800]
    stock = Story(Stock(), 100).set(paused=True).prices(None, 101, every=DAY)
    assert stock.set(paused=False).told == [100, 101]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from([70, 79, 80, 84, 92, 100]), st.integers(1, 9)), max_size=30),
    st.booleans(),
    st.sampled_from([None, None, 0, 5 * HOUR]),
)
def test_a_target_is_told_as_the_oracle_says(moves, further, cooldown):
    story = Story(Below(90, further=further), 100, cooldown=cooldown)
    follower = Follower(OracleBelow(90, further=further), Seen(), OracleOptions(None, cooldown))
    for price, hours in moves:
        follower.meet(Seen(story.prices(price, every=hours * HOUR).now, price, price))
    follower.wait(story.wait(3 * DAY).now)
    assert story.told == [change.price for change in follower.told]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([None, 90, 95, 96, 100, 104, 105, 110]), max_size=20),
    st.builds(
        Move, st.sampled_from(["down", "up", "any"]), st.sampled_from([None, Decimal(5)]), st.none()
    )
    | st.just(SoldOut()),
    st.sampled_from([None, 5 * HOUR // 2]),
)
def test_changes_and_selling_out_are_told_as_the_oracle_says(prices, rule, cooldown):
    story = Story(rule, 100, cooldown=cooldown)
    asked = rule_of(msgspec.to_builtins(rule))
    follower = Follower(asked, Seen(0, 100, 100), OracleOptions(None, cooldown))
    for price in prices:
        follower.meet(Seen(story.prices(price).now, price or 100, price))
    follower.wait(story.wait(DAY).now)
    assert story.told == [change.buyable for change in follower.told]


@pytest.mark.parametrize("misread_since", [0, HOUR])
def test_a_correction_is_no_change_and_later_ones_count_from_it(misread_since):
    story = Story(Move("down", Decimal(5)), 100).prices(300)
    story._move(100)
    corrected = replace(story.latest.change, misread_since=misread_since)
    story._take(transitions.on_change(story.alert, corrected, story.now))
    assert story.prices(96, 95).told == [95]


def test_flapping_stock_is_told_once_a_cooldown_and_when_it_ends():
    story = Story(Stock(), None).prices(100, None, 101, None, 102, every=HOUR // 4)
    assert story.told == [100]
    assert story.wait(6 * HOUR).told == [100, 102]
    assert story.wait(DAY).told == [100, 102]
    assert Story(Stock(100), None).prices(120, 100, 150, 90).told == [100]


def test_a_rise_and_the_options():
    assert Story(Rise(100), 90).prices(100, 101, 96, 102, 94, 103).told == [101, 103]
    assert Story(Below(100), 200, once=True).prices(90, 200, 80).told == [90]
    assert Story(Below(100), 200, margin=Decimal(0)).prices(90, 101, 80).told == [90, 80]
    expired = Story(Below(100), 200, expires_at=HOUR // 2).prices(90)
    assert (expired.told, expired.alert.state) == ([], State.EXPIRED)
    assert expired.set(expires_at=None).told == [90]


def test_pausing_and_editing_lose_no_drop_that_holds_and_repeat_none():
    story = Story(Below(100), 200).set(paused=True).prices(80, 90)
    assert story.told == []
    assert story.set(paused=False).set(note="x").set(paused=True).set(paused=False).told == [90]
    assert story.set(paused=True).prices(200).set(paused=False).prices(70).told == [90, 70]


def test_turning_further_drops_on_or_off_repeats_no_drop():
    story = Story(Below(100), 200).prices(90).set(Below(100, further=True))
    assert story.wait(48 * HOUR).told == [90]
    assert story.prices(80).wait(48 * HOUR).told == [90, 80]
    assert story.set(Below(100)).prices(60).wait(48 * HOUR).told == [90, 80]
    assert story.prices(200, 95).told == [90, 80, 95]


def test_a_first_price_is_not_compared_with_itself():
    brief, long = Median(4500, HOUR), Median(4500, 48 * HOUR)
    assert comparable(brief, previous=None) is None
    assert (comparable(brief, previous=5000), comparable(long, previous=None)) == (brief, long)
