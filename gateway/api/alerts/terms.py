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
)
from lowtide.alerts.rules import Rule
from lowtide.errors import matching
from lowtide.money import VALUE_MAX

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
    """`below` takes a target or `drop_percent`; `above` a target; `in_stock` may have a target as
    its cap; `low` takes `days`, or none for all time. A target is `target_cents`, or `target` in
    whole units, such as "64.99".
    """

    rule: Literal["below", "above", "in_stock", "low"] | None = None  # by default, below
    target_cents: Annotated[int, Meta(ge=1, le=VALUE_MAX)] | None = None
    target: Amount | None = None
    drop_percent: Annotated[float, Meta(ge=0.01, le=99.9)] | None = None
    further_drops: bool = False
    days: Annotated[int, Meta(ge=1, le=3660)] | None = None

    @property
    def names_a_shop_rule(self) -> bool:
        given = (self.rule, self.target_cents, self.target, self.drop_percent, self.days)
        return self.further_drops or any(value is not None for value in given)

    def shop_rule(self) -> Rule:
        with refusing():
            return product_rule(
                self.rule or "below",
                self.target_cents,
                None if self.target is None else Decimal(self.target),
                percent=None if self.drop_percent is None else Decimal(repr(self.drop_percent)),
                further=self.further_drops,
                days=self.days,
            )
