"""When a catalog's scheduled runs are due. A schedule's times are those on the wall clock."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from lowtide.catalog.model import Schedule
from lowtide.times import DAY, HOUR, MINUTE, SECOND, from_datetime, to_datetime

_DAYS_SEARCHED = 16  # a weekly run may fall in an hour that the clocks skip


def next_deadline(schedule: Schedule, zone: str, after: int) -> int:
    return next(each for each in _deadlines(schedule, zone, after, 1) if each > after)


def earliest_start(schedule: Schedule, zone: str, deadline: int) -> int:
    """Never before the previous deadline, or runs that are close together would pile up."""
    previous = next(each for each in _deadlines(schedule, zone, deadline, -1) if each < deadline)
    return max(deadline - schedule.window, previous)


def _deadlines(schedule: Schedule, zone: str, near: int, direction: int) -> Iterator[int]:
    today = to_datetime(near).astimezone(ZoneInfo(zone)).date()
    for days in range(-1, _DAYS_SEARCHED):  # a skipped 23:30 falls on the next day
        yield from _on_day(schedule, zone, today + timedelta(days * direction))[::direction]


@lru_cache(maxsize=256)
def _on_day(schedule: Schedule, zone: str, day: date) -> list[int]:
    """A time that the clocks repeat counts once, and one that they skip moves forward with them.

    An interval of an hour or less keeps its pace through both changes instead.
    """
    if schedule.days and day.weekday() not in schedule.days:
        return []
    midnight, found = datetime.combine(day, time(), ZoneInfo(zone)), set[int]()
    keeps_pace = schedule.every is not None and schedule.every <= HOUR
    for offset in _times_of_day(schedule):
        wall = midnight + timedelta(milliseconds=offset)
        first, second = from_datetime(wall), from_datetime(wall.replace(fold=1))
        is_skipped = second < first
        found.update((first,) if not keeps_pace else () if is_skipped else (first, second))
    return sorted(found)


def _times_of_day(schedule: Schedule) -> list[int]:
    first = _since_midnight(schedule.deadline)
    if schedule.every is None:
        return [first, *map(_since_midnight, schedule.more_deadlines)]
    length = (_since_midnight(schedule.until) - first) % DAY if schedule.until else DAY - 1
    return [(first + step) % DAY for step in range(0, length + 1, schedule.every)]


def _since_midnight(text: str) -> int:
    clock = time.fromisoformat(text)
    return clock.hour * HOUR + clock.minute * MINUTE + clock.second * SECOND
