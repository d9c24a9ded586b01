"""The fields of an alert that callers see."""

from datetime import datetime

from msgspec import Struct

from lowtide.alerts.alert import State
from lowtide.reading.model import Availability


class AlertView(Struct, kw_only=True):
    alert_id: str
    product_id: str | None = None
    state: State
    rule: str
    wording: str | None  # follows "when it is"; `{target_cents}` stands for that field, as money
    target_cents: int | None = None
    further_drops: bool = False
    rung_cents: int | None = None  # the price that a further drop must reach
    quiet_until: datetime | None = None
    best_told_cents: int | None = None  # while it is quiet, the price to beat
    days: int | None = None
    direction: str | None = None
    percent: float | None = None  # the least change that is told
    base_cents: int | None = None  # the price that a change is measured from
    interval: str | None = None
    unconfirmed: bool = False
    currency: str | None = None
    current_cents: int | None = None
    availability: Availability | None = None
    last_checked: datetime | None = None
    title: str | None = None
    product_url: str | None = None
    facts: dict[str, str | int | None] | None = None  # of an alert on a symbol or an item
    rearm_percent: float
    cooldown: str
    once: bool
    paused: bool
    expires_at: datetime | None
    note: str
    tags: tuple[str, ...]
    channels: tuple[str, ...]
    arming: int
    created_at: datetime
    fired_at: datetime | None
    problem: str | None
    existing: bool = False  # it was asked for again, and no second one was made
