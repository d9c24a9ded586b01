"""What may be asked of an alert, by a call or by a file. Each function raises ValueError."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from lowtide.alerts.alert import Options
from lowtide.alerts.rules import Below, Direction, Low, Move, Rise, Rule, SoldOut, Stock
from lowtide.errors import naming
from lowtide.times import DAY, Duration, from_datetime, is_likely

NOTE_MAX = 1000
TAGS_MAX = 20
TAG_MAX = 40
_COOLDOWN_MAX = 366 * DAY


def product_rule(
    name: str,
    target: int | None,
    amount: Decimal | None,
    *,
    percent: Decimal | None,
    further: bool,
    days: int | None,
    direction: Direction | None = None,
    least: Decimal | None = None,
    currencies: tuple[str, ...] = (),
) -> Rule:
    targets = 3 - [target, amount, percent].count(None)
    if amount == 0:
        raise ValueError("`target` must be more than zero")
    if name != "below" and (percent or further):
        raise ValueError("`drop_percent` and `further_drops` go only with the rule `below`")
    if name != "low" and days:
        raise ValueError("`days` goes only with the rule `low`")
    if name != "change" and (direction or least):
        raise ValueError("`direction` and `percent` go only with the rule `change`")
    if currencies and target is None and amount is None:
        raise ValueError("`target_currency` goes only with `target` or `target_cents`")
    if direction == "down" and least and least >= 100:
        raise ValueError("`percent` must be under 100 for a drop")
    match name, targets:
        case "below", 1:
            return Below(target, amount, currencies, percent=percent, further=further)
        case "below", _:
            raise ValueError("give exactly one of `target_cents`, `target` and `drop_percent`")
        case "above", 1:
            return Rise(target, amount, currencies)
        case "in_stock", 0 | 1:
            return Stock(target, amount, currencies)
        case "low", 0:
            return Low(days)
        case "change", 0:
            return Move(direction or "any", least or None)
        case "sold_out", 0:
            return SoldOut()
        case "low" | "change" | "sold_out", _:
            raise ValueError(f"the rule `{name}` takes no `target_cents` or `target`")
    raise ValueError("give one of `target_cents` and `target`")


def read_cooldown(text: str) -> int:
    with naming("`cooldown`"):
        cooldown = int(Duration.parse(text))
    if cooldown > _COOLDOWN_MAX:
        raise ValueError("`cooldown` may be a year at most")
    return cooldown


def read_interval(text: str) -> int:
    with naming("`interval`"):
        interval = int(Duration.parse(text))
    if not 0 < interval <= _COOLDOWN_MAX:
        raise ValueError("`interval` must be longer than zero, and a year at most")
    return interval


def read_expiry(moment: datetime) -> int:
    if not is_likely(moment):
        raise ValueError("`expires_at` is not a likely date")
    return from_datetime(moment)


def imported_options(note: str, tags: Sequence[str], *, paused: bool) -> Options:
    if len(note) > NOTE_MAX or len(tags) > TAGS_MAX or any(len(tag) > TAG_MAX for tag in tags):
        raise ValueError(
            f"a note may have {NOTE_MAX:,} characters, and {TAGS_MAX} tags {TAG_MAX} each"
        )
    tidy = dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in tags)))
    return Options(paused=paused, note=note.replace("\0", ""), tags=tuple(tidy))
