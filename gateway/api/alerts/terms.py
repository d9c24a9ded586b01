"""What a caller may say about an alert, and the rule and options that it comes to."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from gateway.api.operation import Id, Input, Label, refusing
from lowtide.alerts.alert import Options
from lowtide.alerts.limits import (
    NOTE_MAX,
    TAG_MAX,
    TAGS_MAX,
    product_rule,
    read_cooldown,
    read_expiry,
    read_interval,
)
from lowtide.alerts.rules import Direction, Rule
from lowtide.errors import matching
from lowtide.money import VALUE_MAX
from lowtide.reading.currencies import meanings_of

_AMOUNT = matching(r"^[0-9]{1,14}(\.[0-9]{1,4})?(?!\n)$", 'an amount such as "64.99"')
_TAG = matching(
    rf"^[^\x00-\x1f\x7f,]{{1,{TAG_MAX}}}(?!\n)$",
    f"1 to {TAG_MAX} characters on one line, with no comma",
)
_NOTE = matching(r"^[^\x00]*$", "text with no null character")

Amount = Annotated[str, _AMOUNT]
Tag = Annotated[str, _TAG]
Note = Annotated[str, Meta(max_length=NOTE_MAX), _NOTE]
Time = Annotated[datetime, Meta(tz=True)]


class Terms(Input, kw_only=True):
    """Options that any alert can have. A null goes back to the default."""

    rearm_percent: Annotated[float, Meta(ge=0, le=100)] | UnsetType | None = UNSET
    cooldown: Label | UnsetType | None = UNSET  # such as "90m"
    once: bool | UnsetType = UNSET
    paused: bool | UnsetType = UNSET
    expires_at: Time | UnsetType | None = UNSET
    note: Note | UnsetType = UNSET
    tags: Annotated[list[Tag], Meta(max_length=TAGS_MAX)] | UnsetType = UNSET
    channels: Annotated[list[Id], Meta(max_length=100)] | None = None

    def __post_init__(self) -> None:
        self.changes()

    def changes(self) -> dict[str, Any]:
        """The fields of Options that were given, as JSON."""
        margin, cooldown, expiry = self.rearm_percent, self.cooldown, self.expires_at
        given = {
            "margin": repr(margin) if isinstance(margin, float) else margin,
            "cooldown": read_cooldown(cooldown) if isinstance(cooldown, str) else cooldown,
            "once": self.once,
            "paused": self.paused,
            "expires_at": read_expiry(expiry) if isinstance(expiry, datetime) else expiry,
            "note": self.note,
            "tags": self.tags if self.tags is UNSET else list(dict.fromkeys(self.tags)),
        }
        return {name: value for name, value in given.items() if value is not UNSET}

    def options(self) -> Options:
        return msgspec.convert(self.changes(), Options)


class ShopTerms(Terms, kw_only=True):
    """`below`, the default, takes a target or `drop_percent`; `above` a target; `in_stock` may have
    a cap; `low` takes `days`, or none for all time. A target is `target_cents`, or `target` in
    whole units, such as "64.99". With `target_currency`, a code or a sign, it is refused for a
    product in another. `change` takes `direction` and a least `percent`; `sold_out` nothing.

    `interval` asks for a check that often. `unconfirmed` lets a price that two trusted installs
    agree on fire it while the shop refuses Lowtide.
    """

    rule: Literal["below", "above", "in_stock", "low", "change", "sold_out"] | None = None
    target_cents: Annotated[int, Meta(ge=1, le=VALUE_MAX)] | None = None
    target: Amount | None = None
    drop_percent: Annotated[float, Meta(ge=0.01, le=99.9)] | None = None
    further_drops: bool = False
    days: Annotated[int, Meta(ge=1, le=3660)] | None = None
    target_currency: Label | None = None
    direction: Direction | None = None  # by default, any
    percent: Annotated[float, Meta(ge=0, le=10_000)] | None = None
    interval: Label | UnsetType | None = UNSET  # such as "10m"
    unconfirmed: bool | UnsetType = UNSET

    def changes(self) -> dict[str, Any]:
        interval = self.interval
        given = {
            "interval": read_interval(interval) if isinstance(interval, str) else interval,
            "unconfirmed": self.unconfirmed,
        }
        return super().changes() | {name: each for name, each in given.items() if each is not UNSET}

    @property
    def names_a_shop_option(self) -> bool:
        return bool(self.interval or self.unconfirmed)

    @property
    def names_a_shop_rule(self) -> bool:
        given = (self.rule, self.target_cents, self.target, self.drop_percent, self.days)
        more = (self.target_currency, self.direction, self.percent)
        return self.further_drops or any(value is not None for value in (*given, *more))

    def shop_rule(self) -> Rule:
        currencies = meanings_of(self.target_currency or "")
        with refusing():
            if self.target_currency and not currencies:
                raise ValueError(f"{self.target_currency!r} is not a currency such as EUR or €")
            return product_rule(
                self.rule or "below",
                self.target_cents,
                None if self.target is None else Decimal(self.target),
                percent=None if self.drop_percent is None else Decimal(repr(self.drop_percent)),
                further=self.further_drops,
                days=self.days,
                direction=self.direction,
                least=None if self.percent is None else Decimal(repr(self.percent)),
                currencies=currencies,
            )
