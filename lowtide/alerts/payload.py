"""A notification as programs see it: in the inbox, and as the body of a webhook."""

from datetime import datetime

from msgspec import Struct

from lowtide.alerts.notification import Notification, Sighting, Since, Statement, headline, message
from lowtide.alerts.rules import Below, Move
from lowtide.changes import PRICE
from lowtide.deals import usual_price
from lowtide.times import to_datetime


class Payload(Struct):
    type: str  # "alert.fired" or "notice"
    notification_id: str
    alert_id: str | None
    created_at: datetime
    headline: str
    message: str
    note: str | None
    product_id: str | None = None
    title: str | None = None
    shop: str | None = None
    url: str | None = None
    currency: str | None = None
    cents: int | None = None
    previous_cents: int | None = None
    target_cents: int | None = None
    median_cents: int | None = None
    usual_cents: int | None = None  # the median, if it rests on a week of history
    seen_at: datetime | None = None
    price_gone: bool = False
    unconfirmed: bool = False  # the price is the crowd's word
    facts: dict[str, str | int | None] | None = None  # of a firing on a symbol or an item
    image: str | None = None


def payload(notification: Notification, since: Since | None = None) -> Payload:
    about = notification.about
    result = Payload(
        "alert.fired" if notification.alert_id else "notice",
        notification.id,
        notification.alert_id,
        to_datetime(notification.created_at),
        headline(notification),
        message(notification, since),
        notification.note or None,
    )
    if isinstance(about, Sighting):
        result.product_id = about.subject
        result.title, result.shop, result.url = about.title, about.shop, about.url
        result.image = about.image
        result.currency, result.cents = about.currency, about.value
        result.previous_cents, result.median_cents = about.previous, about.median
        result.usual_cents = usual_price(about.median, about.median_observed)
        result.target_cents = _target(notification)
        result.seen_at = to_datetime(about.seen_at)
        result.unconfirmed = about.unconfirmed
        result.price_gone = since is not None and since.gone
    elif isinstance(about, Statement):
        result.title, result.facts = about.title, about.facts
        result.seen_at = to_datetime(about.seen_at)
    return result


def _target(notification: Notification) -> int | None:
    rule, trigger = notification.rule, notification.trigger
    if isinstance(rule, Move):
        return None
    if isinstance(rule, Below):
        return rule.target  # its trigger is lower while it awaits a further drop, or is quiet
    return trigger.level if trigger and (trigger.series, trigger.side) == (PRICE, "<=") else None
