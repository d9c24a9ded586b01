"""What may be asked of an alert, by a call or by a file. Each function raises ValueError."""

from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

from lowtide.alerts.alert import Options
from lowtide.alerts.rules import Below, Low, Rise, Rule, Stock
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
) -> Rule:
    targets = 3 - [target, amount, percent].count(None)
    if amount == 0:
        raise ValueError("`target` must be more than zero")
    if name != "below" and (percent or further):
        raise ValueError("`drop_percent` and `further_drops` go only with the rule `below`")
    if name != "low" and days:
        raise ValueError("`days` goes only with the rule `low`")
    match name, targets:
        case "below", 1:
            return Below(target, amount, percent=percent, further=further)
        case "below", _:
            raise ValueError("give exactly one of `target_cents`, `target` and `drop_percent`")
        case "above", 1:
            return Rise(target, amount)
        case "in_stock", 0 | 1:
            return Stock(target, amount)
        case "low", 0:
            return Low(days)
        case "low", _:
            raise ValueError("the rule `low` takes no `target_cents` or `target`")
    raise ValueError("give one of `target_cents` and `target`")


def read_cooldown(text: str) -> int:
    with naming("`cooldown`"):
        cooldown = int(Duration.parse(text))
    if cooldown > _COOLDOWN_MAX:
        raise ValueError("`cooldown` may be a year at most")
    return cooldown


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
