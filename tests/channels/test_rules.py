from datetime import datetime, time
from zoneinfo import ZoneInfo

from hypothesis import given
from hypothesis import strategies as st

from lowtide.delivery.channel_health import after_refusal
from lowtide.delivery.channels import Channel, Webhook, fallbacks, first_in_line
from lowtide.delivery.delivery_state import Delivery, Fault, Refusal, refused, tried_for
from lowtide.delivery.hours import (
    CLOCK_SLACK,
    Preferences,
    QuietHours,
    digest_due,
    digests_around,
    quiet_until,
)
from lowtide.delivery.wording import cut
from lowtide.times import DAY, HOUR, MINUTE, from_datetime, to_datetime


def at(text):
    return from_datetime(datetime.fromisoformat(text))


CHANGES = [
    ("America/New_York", at("2027-03-14T07:00Z")),
    ("America/New_York", at("2027-11-07T06:00Z")),
    ("Australia/Lord_Howe", at("2027-04-03T15:00Z")),  # by half an hour
    ("America/Santiago", at("2026-09-06T04:00Z")),  # midnight is skipped
    ("Antarctica/Troll", at("2027-10-31T01:00Z")),  # by two hours
    ("Pacific/Apia", at("2011-12-30T10:00Z")),  # a whole day is skipped
    ("Asia/Kathmandu", at("2027-06-01T00:00Z")),
]
times = st.builds(time, st.integers(0, 23), st.sampled_from([0, 15, 30]))
quiet = st.builds(QuietHours, times, times).filter(lambda hours: hours.start != hours.end)
zones = st.sampled_from([zone for zone, _ in CHANGES])
preferences = st.builds(Preferences, st.just("u"), zones, st.integers(0, 23), st.none() | quiet)


@st.composite
def near_a_change(draw):
    zone, moment = draw(st.sampled_from(CHANGES))
    chosen = Preferences("u", zone, draw(st.integers(0, 23)), draw(quiet))
    return chosen, moment + draw(st.integers(-200, 200)) * 15 * MINUTE + draw(st.integers(-1, 1))


@given(near_a_change())
def test_quiet_ends_soon_and_is_quiet_until_then(case):
    chosen, now = case
    end = quiet_until(chosen, now)
    assert now <= end <= now + 2 * DAY
    assert {quiet_until(chosen, moment) for moment in (*range(now, end, HOUR), end)} == {end}


@given(near_a_change())
def test_away_from_a_change_quiet_follows_the_wall_clock(case):
    chosen, now = case[0], case[1] + 10 * DAY
    wall, hours = to_datetime(now).astimezone(ZoneInfo(chosen.time_zone)).time(), chosen.quiet_hours
    inside = (hours.start <= wall) + (wall < hours.end) + (hours.end < hours.start) == 2
    assert (quiet_until(chosen, now) > now) == inside


@given(near_a_change())
def test_one_digest_falls_on_each_local_day(case):
    chosen, now = case
    last, next = digests_around(chosen, now)
    assert last <= now < next
    assert 22 * HOUR <= next - last <= 26 * HOUR
    assert digests_around(chosen, next)[0] == next
    assert to_datetime(next).astimezone(ZoneInfo(chosen.time_zone)).hour - chosen.digest_hour in (
        0,
        1,
    )


def test_a_skipped_hour_moves_on_and_a_doubled_one_counts_once():
    spring = Preferences("u", "America/New_York", 2)
    assert digests_around(spring, at("2027-03-14T05:00Z"))[1] == at("2027-03-14T03:00-04:00")
    autumn = Preferences("u", "America/New_York", 1)
    first = at("2027-11-07T01:00-04:00")
    assert digests_around(autumn, first) == (first, at("2027-11-08T01:00-05:00"))


steps = st.one_of(
    st.just("notify"),
    preferences,
    st.integers(-30 * HOUR, 30 * HOUR),
    st.sampled_from([-400 * DAY, 400 * DAY]),
)


@given(preferences, st.sampled_from(CHANGES), st.lists(steps, max_size=30))
def test_whatever_clocks_and_zones_did_nothing_stays_held(chosen, change, history):
    now, made = change[1] - DAY, []
    for step in history:
        if step == "notify":
            made.append(now)
        elif isinstance(step, Preferences):
            chosen = step
        else:
            now += step
    for created_at in made:
        due = quiet_until(chosen, digest_due(chosen, created_at, now))
        assert due <= now + CLOCK_SLACK + 26 * HOUR + 2 * DAY
        assert quiet_until(chosen, digest_due(chosen, created_at, due)) == due or (
            created_at > now + CLOCK_SLACK  # the clock has caught up with it meanwhile
        )


@given(st.lists(st.none() | st.integers(0, 6), min_size=1, max_size=6))
def test_every_channel_is_first_in_line_or_behind_one_that_is(links):
    own = {
        str(n): Channel(str(n), "u", 0, Webhook("", ""), fallback=None if to is None else str(to))
        for n, to in enumerate(links)
    }
    first = first_in_line(list(own.values()))
    assert {*first, *(c.id for id in first for c in fallbacks(own[id], own))} == set(own)


def test_time_spent_trying_is_the_sum_of_the_waits():
    delivery = Delivery("n", "c", 0, 0)
    while delivery.progress == "waiting":
        now = delivery.at
        delivery = refused(delivery, now, Refusal("no"), DAY)
        assert tried_for(delivery) == now
    assert DAY <= now < DAY + 10 * MINUTE


def test_only_a_channels_own_long_failure_kills_it():
    channel = Channel("c", "u", 0, Webhook("", ""))

    def dead(fault, moments):
        trouble = None
        for now in moments:
            trouble = after_refusal(channel, trouble, Refusal("no", fault), now, DAY)
        return bool(trouble and trouble.dead)

    two_days = range(0, 2 * DAY, 10 * MINUTE)
    assert dead(Fault.PASSING, two_days)
    assert dead(Fault.GONE, [0])
    assert not dead(Fault.PASSING, [0, 30 * DAY, 0, 60 * DAY])
    assert not dead(Fault.OURS, two_days)
    assert not dead(Fault.MESSAGE, two_days)


@given(st.text(), st.integers(3, 40))
def test_cut_text_fits(text, size):
    assert len(cut(text, size).encode()) <= size
    assert text.startswith(cut(text, size).removesuffix("…"))
