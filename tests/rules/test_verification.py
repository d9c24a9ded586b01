from itertools import cycle, islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lowtide.changes import Watch
from lowtide.observations import Cause, Failure, Validators
from lowtide.products import leads, verification
from lowtide.products.events import LongHeld
from lowtide.products.product import Row
from lowtide.reading import Fingerprint
from lowtide.scheduling.lanes import Lane
from lowtide.times import DAY, HOUR, MINUTE
from lowtide.verification.breaker import Breaker, Tally, weigh
from lowtide.verification.quarantine import Known, Verdict, review
from tests.support.products import SHOP, Watched, seen

TRIPPED = Breaker("shop", reason="prices changed with their layout")


def time_until_accepted(kettle, *readings):
    """From the first sight, if the page goes on showing these in turn."""
    first = None
    for reading in islice(cycle(readings), 30):
        kettle.fetch(reading)
        first = first or kettle.now
        if kettle.product.hold is None:
            return kettle.now - first
    return None


@pytest.mark.parametrize(
    ("reading", "minutes"),
    [
        (seen(7000, support=1), 0),
        (seen(5000), 1),
        (seen(9000, conflict=True), 1),
        (seen(10_000, basis="new", conflict=True), 0),
        (seen(9000, basis="new", support=1), 3),
        (seen(6000, basis="new", former=(10_000,)), 1),
        (seen(6000, basis="new"), 1),
        (seen(2500, basis="new", support=1), None),
        (seen(2500, basis="new"), None),
        (seen(0), None),
        (seen(9000, currency="EUR"), None),
    ],
)
def test_how_long_each_kind_of_reading_must_last(reading, minutes):
    waited = time_until_accepted(Watched(10_000, 9500), reading)
    assert waited == (minutes and minutes * MINUTE)


def test_a_typo_in_every_signal_is_looked_at_again_and_never_confirmed():
    kettle = Watched(79_900, 70_000)
    kettle.fetch(seen(1, support=3))
    assert kettle.product.schedule.lane is Lane.PRIORITY
    assert not kettle.product.is_fresh(SHOP, kettle.now)
    kettle.fetch(seen(79_900))
    assert (kettle.confirmed, kettle.product.hold) == ([], None)


@pytest.mark.parametrize(
    "readings",
    [
        [seen(4999), seen(4799), seen(4899)],
        [seen(4999), seen(4999, basis="other", former=(10_000,))],
        [seen(6000, basis="a", support=1), seen(6000, basis="b", support=1)],
    ],
)
def test_a_drop_that_wavers_or_changes_template_gets_through(readings):
    assert time_until_accepted(Watched(10_000, 6500), *readings) <= 3 * MINUTE


def test_a_late_outcome_of_the_same_moment_is_no_second_look():
    kettle = Watched(79_900, 70_000)
    kettle.fetch(seen(1))
    kettle.fetch(seen(1), late=MINUTE - 1)
    assert kettle.confirmed == []


def test_two_different_typos_do_not_bear_each_other_out():
    kettle = Watched(79_900, 70_000)
    for cents in (1, 7990, 799_000, 79_900):
        kettle.fetch(seen(cents))
    assert kettle.confirmed == []


def test_a_steady_sale_passes_a_tripped_breaker_but_an_instalment_does_not():
    sale, instalment = Watched(10_000, 9000), Watched(10_000, 9000)
    sale.breaker = instalment.breaker = TRIPPED
    assert time_until_accepted(sale, seen(8000, basis="new", support=1)) == 15 * MINUTE
    assert time_until_accepted(instalment, seen(2500, basis="new")) is None


def test_a_new_basis_is_believed_once_another_product_vouches_for_it():
    kettle = Watched(10_000, 9000)
    kettle.breaker = Breaker("shop", vouched=("new",))
    assert time_until_accepted(kettle, seen(2500, basis="new")) == MINUTE


def test_a_rejected_price_stays_out_after_a_normal_reading():
    kettle = Watched(10_000, 9000)
    kettle.fetch(seen(5000))
    verification.decide(kettle.product, Verdict.REJECTED, 5000, kettle.conditions)
    kettle.fetch(seen(10_000))
    assert time_until_accepted(kettle, seen(5000, support=3)) is None


def test_a_release_covers_only_the_price_that_the_admin_saw():
    kettle = Watched(10_000, 9000)
    for cents in (2500, 1000):
        kettle.fetch(seen(cents, basis="new"))
    assert not verification.shows_one_price(kettle.product, kettle.now)
    verification.decide(kettle.product, Verdict.RELEASED, 2500, kettle.conditions)
    kettle.fetch(seen(1000, basis="new"))
    assert kettle.confirmed == []
    verification.decide(kettle.product, Verdict.RELEASED, 1000, kettle.conditions)
    kettle.fetch(seen(1000, basis="new"))
    assert kettle.confirmed == [1000]


def test_a_feeds_typo_is_checked_on_the_page_however_often_the_feed_repeats_it():
    kettle = Watched(129_900, 100_000)
    for _ in range(5):
        kettle.feed(1299, after=HOUR)
    assert (kettle.confirmed, kettle.product.schedule.lane) == ([], Lane.PRIORITY)
    kettle.fetch(seen(129_900))
    kettle.feed(70_000, after=HOUR)
    kettle.fetch(seen(70_000))
    assert kettle.confirmed == [70_000]


def test_a_feed_bears_itself_out_when_the_page_is_refused_unless_a_point_may_have_slipped():
    for cents, confirmed in ((70_000, [70_000]), (1299, [])):
        kettle = Watched(129_900, 100_000)
        kettle.feed(cents, after=HOUR)
        kettle.fetch(Failure(Cause.BLOCKED, "403"))
        kettle.feed(cents, after=HOUR)
        assert kettle.confirmed == confirmed


def test_the_first_page_of_a_fed_product_may_show_an_instalment_unless_the_feed_agrees():
    kettle = Watched(12_870, 10_000, fed=True)
    assert time_until_accepted(kettle, seen(1072, support=1, hints="usual")) is None
    kettle.feed(1072, after=MINUTE)
    assert kettle.confirmed == [1072]


def test_a_siblings_row_asks_for_a_fetch_and_makes_no_price_fresh():
    kettle = Watched(10_000, 9000)
    kettle.now += DAY
    leads.on_row(kettle.product, Row(10_000, "in_stock"), kettle.now, kettle.conditions)
    assert not kettle.product.is_fresh(SHOP, kettle.now)
    leads.on_row(kettle.product, Row(8000, "in_stock"), kettle.now + 1, kettle.conditions)
    assert (kettle.product.buyable, kettle.product.schedule.lane) == (10_000, Lane.PRIORITY)


readings = st.builds(
    seen,
    st.sampled_from([0, 1, 2500, 4799, 4999, 8000, 10_000, 50_000]),
    basis=st.sampled_from(["old", "new"]),
    support=st.integers(1, 2),
    conflict=st.booleans(),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(readings, min_size=1, max_size=4), st.booleans())
def test_every_hold_ends_or_is_put_to_the_watchers_within_a_day(shown, tripped):
    kettle = Watched(10_000, 9000)
    kettle.breaker = TRIPPED if tripped else None
    for reading in islice(cycle(shown), 40):
        before, held = kettle.product.buyable, kettle.product.hold
        kettle.fetch(reading)
        if 100 * abs(kettle.product.buyable - before) > 30 * before:
            assert kettle.now - held.at >= MINUTE
        if (hold := kettle.product.hold) and kettle.now - hold.at > DAY:
            assert LongHeld(hold.at) in kettle.events


def test_the_breaker_trips_on_shifts_or_failures_and_resets_on_good_pages():
    start = Breaker("shop")
    assert weigh(start, Tally(steady=10**6), 1).reason is None
    assert weigh(start, Tally(agreed=40, shifted=4), 1).reason is None
    assert weigh(weigh(start, Tally(shifted=2), 1), Tally(shifted=2), 2 * HOUR).reason is None
    for bad in (Tally(shifted=3), Tally(failed=5)):
        tripped = weigh(start, bad, 1)
        assert weigh(tripped, Tally(steady=4), 9 * HOUR).reason
        assert weigh(tripped, Tally(agreed=5), 2).reason is None


def test_a_hold_ends_though_the_clock_was_set_back_after_its_first_look():
    known = Known(10_000, "USD", "old", MINUTE)
    hold = review(known, None, seen(5000), now=DAY)
    hold = review(known, hold, seen(5000), now=0)
    assert hold.look_at == MINUTE
    assert review(known, hold, seen(5000), now=MINUTE) is None


@pytest.mark.parametrize(
    ("first", "readings"),
    [
        (None, [seen(0)]),
        (10_000, [seen(9000, currency="EUR"), seen(8000, currency="GBP")]),
    ],
)
def test_a_hold_that_lasting_cannot_end_is_fetched_less_and_less_often(first, readings):
    kettle = Watched(first, 9000)
    for reading in islice(cycle(readings), 20):
        kettle.fetch(reading)
    assert kettle.now > DAY


def test_a_drop_gets_through_though_a_rejected_price_comes_between_its_readings():
    kettle = Watched(10_000, 6500)
    verification.decide(kettle.product, Verdict.REJECTED, 2500, kettle.conditions)
    assert time_until_accepted(kettle, seen(6000), seen(2500))
    assert kettle.confirmed == [6000]


def test_a_price_near_a_rejected_one_is_not_borne_out_by_what_came_before():
    kettle = Watched(10_000, 6500)
    for cents in (2600, 2500):
        kettle.fetch(seen(cents, basis="new"))
    verification.decide(kettle.product, Verdict.REJECTED, 2500, kettle.conditions)
    kettle.fetch(seen(2600))
    assert kettle.confirmed == []


def test_a_small_move_that_is_held_does_not_bear_out_a_big_one():
    kettle = Watched(10_000, 7000)
    kettle.fetch(seen(9000, conflict=True))
    kettle.fetch(seen(6500))
    assert kettle.confirmed == []


def test_a_rejection_that_comes_just_after_its_price_was_accepted_still_bars_its_return():
    kettle = Watched(10_000, 6500)
    kettle.fetch(seen(9000))
    verification.decide(kettle.product, Verdict.REJECTED, 9000, kettle.conditions, was_new=True)
    kettle.fetch(seen(10_000))
    assert time_until_accepted(kettle, seen(9000)) is None


@pytest.mark.parametrize(("fed", "confirmed"), [(8259, [8259]), (8800, [])])
def test_a_feed_bears_out_a_page_whose_price_wavers_by_cents(fed, confirmed):
    kettle = Watched(16_200, 10_000, fed=True)
    assert time_until_accepted(kettle, seen(8260, support=1, hints="usual")) is None
    kettle.feed(fed, after=MINUTE)
    assert kettle.confirmed == confirmed


@pytest.mark.parametrize("watchers", [0, 1])
def test_a_discovered_product_keeps_a_fingerprint_only_while_it_is_watched(watchers):
    kettle = Watched(10_000, 9000)
    kettle.product.discovered, kettle.product.watch = True, Watch(watchers)
    kettle.fetch(seen(10_000, validators=Validators(2, "", "", Fingerprint(1, "", ()))))
    assert bool(kettle.product.verification.validators.fingerprint) == bool(watchers)


def test_a_feed_that_is_a_cent_off_does_not_undo_a_rejection():
    kettle = Watched(10_000, 9500)
    kettle.fetch(seen(9000, conflict=True))
    verification.decide(kettle.product, Verdict.REJECTED, 9000, kettle.conditions)
    kettle.feed(8999, after=MINUTE)
    assert kettle.confirmed == []


def test_a_feed_that_repeats_the_old_price_does_not_end_the_hold_on_a_small_move():
    kettle = Watched(10_000, 9950)
    kettle.fetch(seen(9910, conflict=True))
    kettle.feed(10_000, after=MINUTE)
    assert kettle.product.hold is not None


def test_an_instalment_does_not_bear_out_a_typo_that_is_near_it():
    kettle = Watched(19_700, 15_000)
    for _ in range(3):
        kettle.fetch(seen(1641, basis="new", support=1))
    kettle.fetch(seen(1871))
    assert kettle.confirmed == []


def test_a_release_waits_for_the_page_since_a_feeds_row_may_be_a_repeat_of_the_held_one():
    kettle = Watched(10_700, 9000)
    kettle.feed(5564, after=HOUR)
    verification.decide(kettle.product, Verdict.RELEASED, 5564, kettle.conditions)
    kettle.feed(5564, after=0)
    assert kettle.confirmed == []
    kettle.fetch(seen(5564))
    assert kettle.confirmed == [5564]
