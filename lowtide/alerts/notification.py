"""One firing of an alert, and the words it is told in."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.alerts.alert import Alert
from lowtide.alerts.rules import Low, Move, Rise, Rule, SoldOut, Stock
from lowtide.changes import Trigger, Values
from lowtide.money import format_money
from lowtide.times import DAY, in_words, to_datetime

MEDIAN_PERIOD = 90 * DAY


class Sighting(Struct, frozen=True, omit_defaults=True, tag_field="kind", tag="price"):
    """The change that fired an alert, with what a reader needs to judge it."""

    subject: str
    title: str
    shop: str
    url: str
    currency: str | None
    value: int | None  # None only for a firing on stock
    seen_at: int
    previous: int | None = None
    median: int | None = None
    median_observed: int = 0
    image: str | None = None
    unconfirmed: bool = False  # the crowd's word, while the shop refuses Lowtide


class Statement(Struct, frozen=True, omit_defaults=True, tag_field="kind", tag="statement"):
    """A firing on a symbol or an item, put into words by the code that knows that subject."""

    subject: str
    title: str
    text: str
    seen_at: int
    facts: dict[str, str | int | None]  # for programs


class Notice(Struct, frozen=True, tag_field="kind", tag="notice"):
    """Something Lowtide has to say about itself."""

    title: str
    text: str


About = Sighting | Statement | Notice


class Notification(Struct, frozen=True, omit_defaults=True):
    id: str
    user: str
    created_at: int
    about: About
    alert_id: str | None = None
    rule: Rule | None = None
    trigger: Trigger | None = None  # the one that fired
    note: str = ""


class Since(NamedTuple):
    """What became of the price while a notification waited to be sent."""

    gone: bool
    buyable: int | None


def notification_of(fired: Alert, about: About, values: Values, now: int) -> Notification:
    id, note = f"{fired.public_id}-{fired.arming}", fired.options.note
    trigger = next(trigger for trigger in fired.triggers if trigger.holds(values))
    if isinstance(about, Sighting) and fired.options.title:
        about = replace(about, title=fired.options.title)
    if isinstance(about, Sighting) and isinstance(fired.rule, Move):
        about = replace(about, previous=fired.rule.base)
    return Notification(id, fired.user, now, about, fired.public_id, fired.rule, trigger, note)


def headline(notification: Notification) -> str:
    about = notification.about
    if not isinstance(about, Sighting):
        return about.title
    words = _what_happened(notification.rule, about)
    return f"Unconfirmed: {words}" if about.unconfirmed else words


def _what_happened(rule: Rule | None, about: Sighting) -> str:
    price = _money(about.value, about)
    match rule:
        case SoldOut():
            return f"{about.title} is sold out at {about.shop}"
        case Move(base=base):
            moved = "risen" if (about.value or 0) > (base or 0) else "dropped"
            return f"{about.title} has {moved} to {price} at {about.shop}"
        case Stock():
            return f"{about.title} is in stock at {about.shop} for {price}"
        case Rise():
            return f"{about.title} has risen to {price} at {about.shop}"
        case Low(days=days):
            low = f"a {days}-day low" if days else "an all-time low"
            return f"{about.title} is at {low} of {price} at {about.shop}"
        case _:
            return f"{about.title} is {price} at {about.shop}"


def message(notification: Notification, since: Since | None = None) -> str:
    about = notification.about
    note = [f"Your note: {notification.note}"] if notification.note else []
    if not isinstance(about, Sighting):
        return "\n".join([about.text, *note])
    sold_out = isinstance(notification.rule, SoldOut)
    unmoved = sold_out or about.previous in (None, about.value)
    was = "" if unmoved else f" (was {_money(about.previous, about)})"
    lines = [f"{headline(notification)}{was}."]
    if about.unconfirmed:
        lines.append(
            "The shop refuses Lowtide, so this price is unconfirmed: two trusted shoppers'"
            " browsers reported it. Look at the page before you rely on it."
        )
    if not isinstance(notification.rule, Rise | SoldOut):
        lines.append(verdict(about.value, about.currency, about.median, about.median_observed))
    if since and since.gone and sold_out:
        lines.append("This message was delayed, and it is back in stock.")
    elif since and since.gone:
        now = f"is now {_money(since.buyable, about)}" if since.buyable else "cannot be bought now"
        lines.append(f"This message was delayed and that price has gone: it {now}.")
    seen = f"Seen {to_datetime(about.seen_at):%Y-%m-%d %H:%M} UTC. {about.url}"
    return "\n".join([*lines, *note, seen])


def verdict(cents: int | None, currency: str | None, median: int | None, observed: int) -> str:
    """Measured against the median, since a shop can raise a price just to cut it again."""
    if median is None or cents is None or currency is None:
        return "There is no history yet to compare it with."
    usual = f"the 90-day median of {format_money(median, currency)}"
    if observed < MEDIAN_PERIOD // 3:
        usual += f" (from only {in_words(observed)} of history)"
    percent = round(100 * abs(median - cents) / median)
    if percent == 0:
        return f"That is its usual price, level with {usual}."
    if cents < median:
        return f"That is {percent}% below {usual}."
    return f"That is no bargain: it is {percent}% above {usual}."


def _money(cents: int | None, about: Sighting) -> str:
    return format_money(cents, about.currency) if cents and about.currency else "an unknown price"
