import pytest

from lowtide.history import Segment
from lowtide.quotes.charting import bar_row, days_of, with_bars
from lowtide.quotes.hours import Hours
from lowtide.quotes.symbol import Bar
from lowtide.times import DAY


def row_of(day, hours):
    return bar_row("s", Bar(day, 5, 5, 5, 5), hours)


@pytest.mark.parametrize(
    ("days", "gaps"), [(range(1, 20), []), ([1, 2], [20]), ([18, 19], [18]), ([10], [10, 20])]
)
def test_only_what_no_bar_fills_stays_a_gap(days, gaps):
    ticks = [Segment("s", 1, 2, 4), Segment("s", 20 * DAY, 20 * DAY, 6, after_gap=True)]
    rows = with_bars(ticks, [row_of(day, Hours()) for day in days])
    assert [row.first_seen // DAY for row in rows] == [0, *days, 20]
    assert [row.first_seen // DAY for row in rows if row.after_gap] == gaps


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Australia/Sydney"])
@pytest.mark.parametrize("text", ["always", "10:00-16:00", "18:00-03:00"])
def test_a_bar_is_dated_by_its_session(zone, text):
    hours = Hours.parse(zone, text)
    assert days_of(row_of(20_000, hours), hours) == (20_000, 20_000)
