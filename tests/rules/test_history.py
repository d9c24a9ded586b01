from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from lowtide.history import Segment, clip, extend, extremes, median, roll_up
from lowtide.times import DAY, HOUR
from storage.adapters.memory import MemoryDatabase
from storage.blocks import pack
from storage.ports import Commit
from storage.tables import TABLES
from storage.tables.history import BLOCKS, read_history

SILENCE = 6 * HOUR


def observe_all(observations):
    open, segments = None, []
    for at, value in observations:
        open, closed = extend(open, Segment("s", at, at, value), SILENCE)
        segments += [closed] if closed else []
    return [*segments, open]


@given(st.lists(st.tuples(st.integers(0, 3 * DAY), st.integers(1, 3)), min_size=1))
def test_segments_never_overlap_even_if_clocks_run_backwards(observations):
    for earlier, later in pairwise(observe_all(observations)):
        assert earlier.first_seen <= earlier.last_seen < later.first_seen
        assert later.after_gap == (later.first_seen - earlier.last_seen > SILENCE)
        assert later.after_gap or later.value != earlier.value


def test_the_median_weighs_time_so_a_raise_then_sale_is_seen_through():
    hours = [7000] * 80 * 24 + [9000] * 5 * 24 + [7200]
    assert median(observe_all((n * HOUR, v) for n, v in enumerate(hours))).value == 7000


def test_gaps_and_sold_out_spans_have_no_weight_and_set_no_low():
    rows = [
        Segment("s", 0, HOUR, 100),
        Segment("s", 50 * DAY, 51 * DAY, 300, after_gap=True),
        Segment("s", 51 * DAY + 1, 80 * DAY, 1, "out_of_stock"),
    ]
    assert median(rows).value == 300
    assert extremes(roll_up(rows)) == (100, 300)


async def test_any_range_of_five_hourly_years_fits_a_chart_and_keeps_its_extremes():
    values = [1000 + n * 7919 % 500 for n in range(5 * 365 * 24)]
    values[20_000] = 1
    *closed, open = observe_all((n * HOUR, value) for n, value in enumerate(values))
    db, commit = MemoryDatabase(), Commit()
    await db.prepare(TABLES)
    for block in pack(closed):
        commit.put(BLOCKS, block)
    await db.commit(commit)

    for days, days_a_row in ((7, 0), (365, 1), (5 * 365, 2)):
        since = (5 * 365 - days) * DAY
        history = await read_history(db, open, since)
        assert history.days_a_row == days_a_row and len(history.rows) <= 1001
        assert (history.rows[0].first_seen, history.rows[-1]) == (since, open)
        assert min(extremes(row)[0] for row in history.rows) == min(values[-days * 24 :])


def test_a_period_starts_with_the_price_that_was_in_force():
    old, new = Segment("s", DAY, DAY, 120), Segment("s", 33 * DAY, 36 * DAY, 80)
    rows = clip([old, new], 6 * DAY)
    assert rows == [Segment("s", 6 * DAY, 6 * DAY, 120), new]
    assert (roll_up(rows).high, median(rows).value) == (120, 120)
    after_silence = Segment("s", 33 * DAY, 36 * DAY, 80, after_gap=True)
    assert clip([old, after_silence], 6 * DAY) == [after_silence]
