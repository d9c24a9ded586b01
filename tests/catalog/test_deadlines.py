"""Several runs a day, through changes of the clocks."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from actors.shard.catalogs.messages import Tend
from lowtide.catalog.deadlines import earliest_start, next_deadline
from lowtide.catalog.model import Schedule
from lowtide.times import DAY, HOUR, MINUTE, from_datetime, to_datetime
from storage.ports import Span
from storage.tables.catalogs import CATALOG_STATES, RUNS
from tests.catalog.test_past import CATALOG, MARCH_1, apply, stored

SPRING, AUTUMN, USUAL = "2027-03-28", "2027-10-31", "2027-06-01"  # in Berlin


def deadlines(schedule, day, zone="Europe/Berlin"):
    start = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone))
    at, end = from_datetime(start) - 1, from_datetime(start + timedelta(days=1))
    while (at := next_deadline(schedule, zone, at)) < end:
        yield at


@pytest.mark.parametrize(
    ("schedule", "day", "times"),
    [
        (Schedule("02:30", more_deadlines=("15:00",)), USUAL, "02:30 15:00"),
        (Schedule("02:30", more_deadlines=("15:00",)), SPRING, "03:30 15:00"),
        (Schedule("02:30", more_deadlines=("03:30",)), SPRING, "03:30"),
        (Schedule("02:30", more_deadlines=("15:00",)), AUTUMN, "02:30 15:00"),
        (Schedule("08:00", every=6 * HOUR), AUTUMN, "02:00 08:00 14:00 20:00"),
        (Schedule("08:00", every=4 * HOUR, until="16:00"), SPRING, "08:00 12:00 16:00"),
        (Schedule("22:00", every=3 * HOUR, until="05:00"), USUAL, "01:00 04:00 22:00"),
        (Schedule("01:00", every=HOUR, until="03:00"), AUTUMN, "01:00 02:00 02:00 03:00"),
        (Schedule("08:00", (0,), every=HOUR), USUAL, ""),
    ],
)
def test_times_on_the_wall_clock(schedule, day, times):
    local = (
        to_datetime(at).astimezone(ZoneInfo("Europe/Berlin")) for at in deadlines(schedule, day)
    )
    assert " ".join(f"{each:%H:%M}" for each in local) == times


@pytest.mark.parametrize(("day", "hours"), [(SPRING, 23), (AUTUMN, 25)])
def test_a_short_interval_keeps_its_pace_when_the_clocks_change(day, hours):
    found = list(deadlines(Schedule("00:10", every=20 * MINUTE), day))
    assert [b - a for a, b in pairwise(found)] == [20 * MINUTE] * (3 * hours - 1)


@given(
    st.builds(
        Schedule,
        st.sampled_from(["00:00", "02:15", "23:30"]),
        st.sampled_from([(), (6,), (0, 5)]),
        every=st.sampled_from([None, 45 * MINUTE, 5 * HOUR]),
        until=st.sampled_from([None, "02:15"]),
        window=st.just(30 * DAY),
    ),
    st.sampled_from(["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/Nuuk"]),
    st.sampled_from([26, 27, 33, 34, 187, 215, 243, 244]),  # days around those zones' changes
    st.integers(-DAY, DAY),
)
def test_each_run_may_start_when_the_one_before_is_due(schedule, zone, day, offset):
    now = MARCH_1 + day * DAY + offset
    first = next_deadline(schedule, zone, now)
    second = next_deadline(schedule, zone, first)
    assert earliest_start(schedule, zone, first) <= now < first < second
    assert earliest_start(schedule, zone, second) == first


def test_a_schedule_stored_by_the_first_release_keeps_its_one_time():
    schedule = msgspec.convert({"deadline": "07:00", "days": [1]}, Schedule)
    (at,) = deadlines(schedule, USUAL)
    assert (to_datetime(at).hour, earliest_start(schedule, "Europe/Berlin", at)) == (
        5,
        at - HOUR * 12,
    )


async def test_a_shard_starts_one_run_for_each_deadline_and_one_for_a_time_that_it_was_off():
    db = await stored(replace(CATALOG, schedule=Schedule("00:00", every=2 * MINUTE)))

    async def tend(now, until):
        while now < until:
            await apply(db, now, Tend(CATALOG.id))
            (state,) = await db.scan(CATALOG_STATES, Span(), limit=1)
            now = max(state.wake_at, now + 10_000)

    await tend(MARCH_1, MARCH_1 + 6 * MINUTE)
    await tend(MARCH_1 + HOUR, MARCH_1 + HOUR + MINUTE)
    runs = await db.scan(RUNS, Span(), limit=99)
    assert [(run.deadline - MARCH_1) // MINUTE for run in runs] == [2, 4, 6, 8, 62]
    assert [run.started_at is not None for run in runs] == [True, True, True, False, True]
