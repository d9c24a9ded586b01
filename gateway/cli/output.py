"""Amounts and times from the API, as a person reads them."""

from datetime import datetime


def money(cents: int | None, currency: str | None) -> str | None:
    from lowtide.money import format_money

    return None if cents is None or currency is None else format_money(cents, currency)


def local_time(time: str | None) -> str | None:
    return time and f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"
