"""What a person may ask about a symbol, as a `Compare` rule and back in words."""

from decimal import Decimal
from typing import Literal, cast

from lowtide.alerts.notification import Statement
from lowtide.alerts.rules import Compare
from lowtide.changes import PRICE, UNIT, Change, Values
from lowtide.errors import naming
from lowtide.quotes.indicators import CHANGE, OPEN, VERSUS
from lowtide.quotes.symbol import Symbol
from lowtide.quotes.values import PRICE_MAX, to_text, to_units
from lowtide.times import to_datetime

PERIOD_MAX = 1000
SERIES_MAX = 500  # on one symbol, since every tick computes them all

Metric = Literal["price", "open", "sma", "ema", "rsi", "price_vs_sma", "price_vs_ema", "change"]
Comparator = Literal["above", "below", "equal"]
Facts = dict[str, str | int | None]


def quote_rule(
    metric: Metric, period: int | None, comparator: Comparator, value: object | None
) -> Compare:
    """Raises ValueError for one that is impossible."""
    periodic = metric not in (PRICE, OPEN, CHANGE)
    if (periodic or period is not None) and not 1 <= (period or 0) <= PERIOD_MAX:
        raise ValueError(f"`period` must be a number of days from 1 to {PERIOD_MAX:,}")
    if value is None and not metric.startswith(VERSUS):
        raise ValueError("`value` is missing")
    with naming("`value`"):
        level = to_units(value or 0)
    series = f"{metric}:{period}" if periodic else metric
    if metric == "rsi":
        lowest, highest = int(comparator == "below"), 100 * UNIT - (comparator == "above")
        if not lowest <= level <= highest:
            raise ValueError(f"`value`: RSI runs from 0 to 100, and is never {comparator} {value}")
        return Compare(series, comparator, level, "index")
    if metric == CHANGE or metric.startswith(VERSUS):
        if not -100 * UNIT < level <= PRICE_MAX:
            raise ValueError("`value` is a percentage, over -100 and at most 1,000,000,000")
        return Compare(series, comparator, level, "percent")
    if not 0 < level <= PRICE_MAX:
        raise ValueError("`value` is a price, over 0 and at most 1,000,000,000")
    return Compare(series, comparator, level)


def with_level(rule: Compare, comparator: Comparator | None, value: object | None) -> Compare:
    """What is not given stays. Raises ValueError as `quote_rule` does."""
    metric, _, period = rule.series.partition(":")
    level = to_text(rule.level) if value is None else value
    days = int(period) if period else None
    return quote_rule(cast(Metric, metric), days, comparator or rule.comparator, level)


def facts(symbol: Symbol, rule: Compare, values: Values) -> Facts:
    metric, _, period = rule.series.partition(":")
    current, price = values.get(rule.series), values.get(PRICE)
    level = _amount(rule.level, rule, symbol, to_text(rule.level))
    condition = f"{'at' if rule.comparator == 'equal' else rule.comparator} {level}"
    return {
        "symbol": symbol.name,
        "metric": metric,
        "period": int(period) if period else None,
        "comparator": rule.comparator,
        "value": to_text(rule.level),
        "current_value": None if current is None else to_text(current),
        "price": None if price is None else to_text(price),
        "currency": symbol.profile.currency,
        "condition": condition,
        "current": None
        if current is None
        else _amount(current, rule, symbol, _short(current, rule)),
    }


def title(symbol: Symbol, series: str) -> str:
    metric, _, period = series.partition(":")
    what = {PRICE: "", OPEN: "opening price", CHANGE: "change since the previous close"}.get(metric)
    if what is None:
        versus = "price against its " if metric.startswith(VERSUS) else ""
        what = f"{versus}{metric.removeprefix(VERSUS).upper()}({period})"
    return f"{symbol.name} {what}".strip()


def statement(symbol: Symbol, rule: Compare, change: Change) -> Statement:
    said = facts(symbol, rule, change.values)
    condition = str(said["condition"])
    news = f"has reached{condition[2:]}" if rule.comparator == "equal" else f"is {condition}"
    headline = f"{title(symbol, rule.series)} {news}"
    price = f"{said['price']} {said['currency'] or ''}".strip()
    quoted = f"{symbol.profile.title or symbol.name} was quoted at {price}"
    when = f"{to_datetime(change.at):%Y-%m-%d %H:%M:%S} UTC"
    text = f"{headline}: it is {said['current']}.\n{quoted} on {when}."
    return Statement(symbol.id, headline, text, change.at, said)


def _short(value: int, rule: Compare) -> str:
    """As few decimals as keep four digits, and keep it apart from the level."""
    for places in range(6, -1, -1):
        rounded = round(value, -places)
        if abs(rounded) >= 10 ** (places + 3) and (rounded == rule.level) == (value == rule.level):
            return to_text(rounded)
    return to_text(value)


def _amount(units: int, rule: Compare, symbol: Symbol, text: str) -> str:
    if rule.scale == "percent":
        return f"{'+' * (units > 0)}{text}%"
    if rule.scale == "index":
        return text
    if len(text.partition(".")[2]) < 2:
        text = f"{Decimal(text):.2f}"
    return f"{text} {symbol.profile.currency or ''}".strip()
