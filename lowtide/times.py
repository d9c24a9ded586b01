"""Times and durations are whole milliseconds; times count from the Unix epoch, in UTC."""

import re
from datetime import UTC, date, datetime, timedelta

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS = {"y": 365 * DAY, "w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1}
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,3})?) ?(ms|[ywdhms])")


class Duration(int):
    """Milliseconds that a person writes as "90s", "30m", "2h" or "7d"."""

    @classmethod
    def parse(cls, text: object) -> "Duration":
        match = _DURATION.fullmatch(str(text).strip().lower())
        if match is None:
            raise ValueError(f'{text!r} is not a duration such as "90s", "30m", "2h" or "7d"')
        return cls(round(float(match[1]) * _UNITS[match[2]]))


def to_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def is_likely(day: date) -> bool:
    """A year outside this range is a typing error, and may overflow when given a time zone."""
    return 2000 <= day.year < 3000


def in_words(duration: int) -> str:
    """A rough length of time, such as "3 hours"."""
    for unit, name in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if duration >= 2 * unit:
            return f"{round(duration / unit)} {name}s"
    seconds = max(round(duration / SECOND), 0)
    return "1 second" if seconds == 1 else f"{seconds} seconds"
