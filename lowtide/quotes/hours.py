"""Trading hours, which decide the day that a tick belongs to."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec import Struct

from lowtide.quotes.calendars import calendar_name, early_close, is_holiday
from lowtide.quotes.values import day_number, to_date
from lowtide.times import MINUTE, from_datetime, to_datetime
from lowtide.zones import zone_name

_WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WHOLE_DAY = 24 * 60
_CLOCK = r"([01]?[0-9]|2[0-3]):([0-5][0-9])"
_DAY = f"({'|'.join(_WEEK)})"
_HOURS = re.compile(rf"(?:{_DAY} ?- ?{_DAY} )?{_CLOCK} ?- ?(?:{_CLOCK}|24:00)(?: ([a-z]\w+))?")


class Session(NamedTuple):
    day: int
    start: int
    stop: int


class Hours(Struct, frozen=True, omit_defaults=True):
    """A session that runs over midnight belongs to the day on which it closes."""

    zone: str = "UTC"
    opens: int = 0  # minutes after midnight
    closes: int = _WHOLE_DAY
    first_day: int = 0  # Monday
    last_day: int = 6
    calendar: str = ""  # the exchange whose holidays and half days it keeps

    @classmethod
    def parse(cls, zone: str, text: str) -> "Hours":
        zone = zone_name(zone)
        plain = " ".join(text.lower().replace("–", "-").split())
        if plain in ("", "always"):
            return cls(zone)
        if not (match := _HOURS.fullmatch(plain)):
            raise ValueError(
                f'{text!r} is not hours such as "09:30-16:00 NYSE" or "Sun-Thu 10:00-15:00"'
            )
        first, last, *clock, exchange = match.groups()
        opens = int(clock[0]) * 60 + int(clock[1])
        closes = int(clock[2] or 0) * 60 + int(clock[3] or 0) or _WHOLE_DAY
        days = _WEEK.index(first or "mon"), _WEEK.index(last or "fri")
        return cls(zone, opens, closes, *days, calendar_name(exchange) if exchange else "")

    @property
    def always(self) -> bool:
        return self == Hours(self.zone)

    @property
    def text(self) -> str:
        if self.always:
            return "always"
        clock = "-".join(f"{m // 60:02d}:{m % 60:02d}" for m in (self.opens, self.closes))
        days = f"{_WEEK[self.first_day]}-{_WEEK[self.last_day]}".title()
        return f"{days} {clock} {self.calendar}".strip()

    def trades_on(self, day: int) -> bool:
        if self.calendar and is_holiday(self.calendar, to_date(day)):
            return False
        return (to_date(day).weekday() - self.first_day) % 7 <= (self.last_day - self.first_day) % 7

    def day_at(self, at: int) -> int:
        return day_number(to_datetime(at).astimezone(ZoneInfo(self.zone)).date())

    def session_of(self, day: int) -> Session:
        overnight = self.opens >= self.closes
        start = self._moment(to_date(day - overnight), self.opens)
        closes = self._closes_on(to_date(day))
        stop = self._moment(to_date(day), closes)
        # The closing auction is stamped a little after the bell.
        runs_on = closes in (self.opens, _WHOLE_DAY)
        return Session(day, start, stop if runs_on else stop + MINUTE)

    def session_at(self, at: int) -> Session | None:
        today = self.day_at(at)
        for day in filter(self.trades_on, (today, today + 1)):
            session = self.session_of(day)
            if session.start <= at < session.stop:
                return session
        return None

    def _closes_on(self, day: date) -> int:
        early = early_close(self.calendar, day) if self.calendar else None
        return early if early and self.opens < early < self.closes else self.closes

    def _moment(self, day: date, minutes: int) -> int:
        midnight = datetime.combine(day, time(), ZoneInfo(self.zone))
        return from_datetime(midnight + timedelta(minutes=minutes))
