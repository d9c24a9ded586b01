"""Whether the sale price in a feed's row is in force."""

import re
from collections.abc import Mapping
from datetime import UTC, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from babel.core import get_global, parse_locale

from lowtide.errors import naming
from lowtide.importing.sheets import NO_VALUE, find_columns, read_time
from lowtide.times import DAY, from_datetime

COLUMNS = {
    "sale_dates": (
        *("salepriceeffectivedate", "salepriceeffectivedates", "saleeffectivedate"),
        *("salepricedates", "saledates", "saleperiod"),
    ),
    "sale_start": (
        *("salepriceeffectivestartdate", "salepricestartdate", "salepricestart", "salestartdate"),
        *("salestart", "salestarts", "salefrom", "datesalepricestarts", "dateonsalefrom"),
        *("salepricedatesfrom", "specialfromdate", "specialpricefromdate", "specialpricefrom"),
    ),
    "sale_end": (
        *("salepriceeffectiveenddate", "salepriceenddate", "salepriceend", "saleenddate"),
        *("saleend", "saleends", "saleto", "saleuntil", "datesalepriceends", "dateonsaleto"),
        *("salepricedatesto", "specialtodate", "specialpricetodate", "specialpriceto"),
    ),
}

_KEYS = {"start": ("starttime", "startdate", "start"), "end": ("endtime", "enddate", "end")}
_SEPARATOR = re.compile(r"/|--|[–—,;|~]| - | to ", re.IGNORECASE)
_SHORT_OFFSET = re.compile(r"(:\d\d ?[-+])(\d(?::\d\d)?)$")
_HAS_TIME = re.compile(r":|\dT\d")
_LENGTH_MAX = 100
_FURTHEST_ZONES = (timezone(timedelta(hours=14)), timezone(timedelta(hours=-12)))


class Moment(NamedTuple):
    """The two differ when no time zone is named and several are possible."""

    earliest: int
    latest: int


Period = tuple[Moment | None, Moment | None]  # None leaves that end open


def sale_is_on(cells: Mapping[str, object], now: int | None, locale: str | None) -> bool:
    """A sale with no dates is on. Raises ValueError when it cannot be told."""
    with naming("the sale's dates cannot be read"):
        start, end = _period(cells, locale)
    if not (start or end):
        return True
    if start and end and end.latest < start.earliest:
        raise ValueError("the sale's dates end before they start")
    if now is None:
        raise ValueError("the sale has dates, and the present time was not given")
    if (start and now < start.earliest) or (end and now >= end.latest):
        return False
    if (start and now < start.latest) or (end and now >= end.earliest):
        raise ValueError(
            "the sale starts or ends about now, and its dates name no time zone;"
            " add one, or set the shop's locale"
        )
    return True


def _period(cells: Mapping[str, object], locale: str | None) -> Period:
    dates, start, end = (cells.get(name) for name in COLUMNS)
    if isinstance(dates, dict) and dates:
        found, values = find_columns(list(dates), _KEYS), list(dates.values())
        if len(found) < len(dates):
            raise ValueError("they must be a startTime and an endTime")
        start, end = (values[found[key]] if key in found else None for key in _KEYS)
    elif text := _text(dates):
        return _interval(text, locale)
    return _ends(_text(start), _text(end), locale)


def _text(value: object) -> str:
    text = "" if value in (None, {}, []) else " ".join(str(value).split())
    if len(text) > _LENGTH_MAX:
        raise ValueError(f"{text[:40]!r} is too long")
    return "" if text.lower() in NO_VALUE or text == ".." else text


@lru_cache(maxsize=256)
def _interval(text: str, locale: str | None) -> Period:
    # A slash or a comma may also stand within a date, so each is tried.
    for separator in _SEPARATOR.finditer(text):
        start, end = _text(text[: separator.start()]), _text(text[separator.end() :])
        try:
            if start or end:
                return _ends(start, end, locale)
        except ValueError:
            continue
    raise ValueError(f"write {text!r} as a start and an end, such as 2027-11-24T09:00Z/2027-11-29")


@lru_cache(maxsize=256)
def _ends(start: str, end: str, locale: str | None) -> Period:
    rest_of_day = 0 if _HAS_TIME.search(end) else DAY
    return _moment(start, 0, locale), _moment(end, rest_of_day, locale)


def _moment(text: str, later_by: int, locale: str | None) -> Moment | None:
    if not text:
        return None
    if text.isdecimal() and len(text) != len("YYYYMMDD"):
        raise ValueError(f"{text!r} is not a date")
    text = _SHORT_OFFSET.sub(r"\g<1>0\2", text)
    named = read_time(text, zone=_FURTHEST_ZONES[0])
    # Only a time with no zone of its own gets the very object that was passed.
    zones = _zones(locale) if named.tzinfo is _FURTHEST_ZONES[0] else (named.tzinfo or UTC,)
    times = [from_datetime(named.replace(tzinfo=zone)) + later_by for zone in zones]
    return Moment(min(times), max(times))


@lru_cache(maxsize=256)
def _zones(locale: str | None) -> tuple[tzinfo, ...]:
    """Google Merchant takes a time with no zone to be that of the feed's country."""
    country = parse_locale(locale.replace("-", "_"))[1] if locale else None
    names = get_global("territory_zones").get(country or "", ())
    return tuple(ZoneInfo(name) for name in names) or _FURTHEST_ZONES
