"""Exchanges' holidays and half days, from the `holidays` library."""

import re
from datetime import date
from functools import lru_cache

# The library has a half day's closing time only in its name, and not for every exchange.
_CLOSES_AT = re.compile(r"close at ([0-9]{1,2}):([0-9]{2}) ?(p\.?m)?")


def calendar_name(text: str) -> str:
    import holidays  # only hours that name an exchange pay for loading it

    name = "XNAS" if text.upper() == "NASDAQ" else text.upper()
    if name not in holidays.list_supported_financial():
        raise ValueError(f"no calendar is known for {text[:40]!r}; name one such as NYSE or XLON")
    return name


def is_holiday(calendar: str, day: date) -> bool:
    return day in _days(calendar, day.year, "public")


def early_close(calendar: str, day: date) -> int | None:
    """In minutes after the exchange's midnight."""
    found = _CLOSES_AT.search(_days(calendar, day.year, "half_day").get(day, ""))
    if found is None:
        return None
    hour = int(found[1]) % 12 + 12 if found[3] else int(found[1])
    return hour * 60 + int(found[2])


@lru_cache(maxsize=1024)
def _days(calendar: str, year: int, category: str) -> dict[date, str]:
    from holidays import financial_holidays

    if category not in financial_holidays(calendar).supported_categories:
        return {}
    return dict(financial_holidays(calendar, years=year, categories=category, language="en_US"))
