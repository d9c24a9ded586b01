"""Changing a catalog's settings. A refusal is a ValueError that names the field."""

from decimal import Decimal
from typing import Any
from zoneinfo import available_timezones

from msgspec.structs import replace

from lowtide.catalog.model import Bounds, Catalog, Comparison, Pricing, Rate
from lowtide.errors import naming
from lowtide.money import minor_digits
from lowtide.times import DAY, SECOND, Duration


def with_settings(catalog: Catalog, given: dict[str, Any]) -> Catalog:
    names = ("name", "time_zone", "thresholds", "continuous", "schedule")
    own = {name: given[name] for name in names if name in given}
    rule = {name: given[name] for name in Comparison.__struct_fields__ if name in given}
    if "time_zone" in own and own["time_zone"] not in available_timezones():
        raise ValueError(f"`time_zone`: {own['time_zone']!r} is not one such as Europe/Berlin")
    if "max_age" in rule:
        rule["max_age"] = duration(rule["max_age"], "max_age", 366 * DAY)
    if "conditions" in rule:
        rule["conditions"] = tuple(dict.fromkeys(rule["conditions"]))
    for shop in rule.get("shipping_fees", {}).keys() - catalog.comparison.shipping_fees.keys():
        if catalog.listings and shop not in catalog.listings:
            raise ValueError(f"`shipping_fees`: the catalog has no links to {shop}")
    if "bounds" in rule:
        _check_bounds(rule["bounds"])
    if "pricing" in given:
        own["pricing"] = _pricing(given["pricing"])
    if "rates" in given:
        own["rates"] = _rates(given["rates"])
    if "schedule" in own and (own["schedule"] is None) != (catalog.schedule is None):
        own.setdefault("continuous", own["schedule"] is None)
    return replace(catalog, comparison=replace(catalog.comparison, **rule), **own)


def scope(catalog: Catalog, shops: list[str]) -> tuple[str, ...]:
    for shop in shops:
        if shop not in catalog.fetched:
            raise ValueError(f"`shops`: the catalog has no links to {shop}")
    return tuple(shops)


def duration(text: str, name: str, longest: int) -> int:
    with naming(f"`{name}`"):
        length = int(Duration.parse(text))
    if not SECOND <= length <= longest:
        raise ValueError(f"`{name}` must be between a second and {longest // DAY} days")
    return length


def _check_bounds(bounds: Bounds) -> None:
    if bounds.max_cents and (bounds.min_cents or 0) > bounds.max_cents:
        raise ValueError("`bounds`: the lowest plausible price is over the highest")


def _pricing(rule: Pricing) -> Pricing:
    percents: dict[str, Any] = {}
    for name in ("beat_percent", "least_margin"):
        percent: Decimal = getattr(rule, name)
        if not (percent.is_finite() and 0 <= percent <= Decimal("99.99")):
            raise ValueError(f"`pricing.{name}` must be from 0% to under 100%")
        percents[name] = Decimal(f"{abs(round(percent, 2)).normalize():f}")
    if rule.beat_cents and rule.beat_percent:
        raise ValueError("`pricing`: beat the cheapest by an amount or a percentage, not by both")
    return replace(rule, **percents)


def _rates(rates: list[Rate]) -> tuple[Rate, ...]:
    latest = {}
    for rate in rates:
        if not (rate.rate.is_finite() and 0 < rate.rate < 10**9 and len(str(rate.rate)) < 25):
            raise ValueError(f"`rates`: {str(rate.rate)[:40]} is not a likely exchange rate")
        currency = currency_code(rate.currency, "rates")
        latest[rate.date, currency] = replace(rate, currency=currency)
    return tuple(latest[key] for key in sorted(latest))


def currency_code(code: str, name: str) -> str:
    try:
        minor_digits(code.upper())
    except ValueError:
        raise ValueError(f"`{name}`: {code[:20]!r} is not an ISO 4217 code") from None
    return code.upper()
