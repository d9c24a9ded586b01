"""The European Central Bank's reference rates of one day."""

import datetime as dt
import re
from decimal import Context, Decimal
from xml.etree import ElementTree

from msgspec import Struct

_HOLDS_FOR = dt.timedelta(days=7)  # the longest run of days without new rates is Easter's four
_DIGITS = Context(prec=6)
_RATE = re.compile(r"[0-9]{1,7}(\.[0-9]{1,8})?")


class DayRates(Struct, frozen=True):
    date: dt.date
    per_euro: dict[str, Decimal]

    def between(self, currency: str, into: str, day: dt.date) -> Decimal | None:
        """What one unit of `currency` is worth, if these rates are near enough to the day."""
        known = self.per_euro | {"EUR": Decimal(1)}
        if abs(day - self.date) > _HOLDS_FOR or not {currency, into} <= known.keys():
            return None
        return _DIGITS.divide(known[into], known[currency])


def read_rates(body: bytes, today: dt.date) -> DayRates:
    """The newest day in the bank's XML. Raises ValueError."""
    try:
        days = ElementTree.fromstring(body).findall(".//{*}Cube[@time]")
        newest = max(days, key=lambda each: each.attrib["time"])
        day = dt.date.fromisoformat(newest.attrib["time"])
    except (ElementTree.ParseError, LookupError, ValueError):
        raise ValueError("the answer is not the bank's file of rates") from None
    given = {each.get("currency", ""): each.get("rate", "") for each in newest}
    if not given or not all(_RATE.fullmatch(rate) and Decimal(rate) for rate in given.values()):
        raise ValueError("the file has a rate that is missing or not a positive number")
    if day > today + dt.timedelta(days=1):
        raise ValueError(f"the file is dated {day}, which is in the future")
    return DayRates(day, {currency: Decimal(rate) for currency, rate in given.items()})
