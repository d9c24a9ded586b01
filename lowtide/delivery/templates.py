"""A user's own words for a channel's price alerts."""

import re

from msgspec.structs import replace

from lowtide.alerts.payload import Payload
from lowtide.money import format_money

FIELDS = ("title", "price", "previous", "target", "shop", "url", "note", "headline", "message")

_FIELD = re.compile(r"\{(\w+)\}")
_GONE = "\nThis price has gone since."


def check_template(template: str) -> None:
    """Raises ValueError, naming what is wrong."""
    for name in _FIELD.findall(template):
        if name not in FIELDS:
            raise ValueError(f"there is no {{{name}}}; use {', '.join(FIELDS)}, each in braces")


def with_template(told: Payload, template: str) -> Payload:
    """The first line becomes the headline. What is not about a product keeps its usual words."""
    if not template or told.product_id is None:
        return told
    amounts = {"price": told.cents, "previous": told.previous_cents, "target": told.target_cents}

    def value(found: re.Match[str]) -> str:
        if found[1] not in amounts:
            return str(getattr(told, found[1]) or "") if found[1] in FIELDS else found[0]
        cents = amounts[found[1]]
        return format_money(cents, told.currency) if cents and told.currency else ""

    text = _FIELD.sub(value, template).strip()
    if not text:
        return told
    gone = _GONE if told.price_gone and "{message}" not in template else ""
    return replace(told, headline=text.splitlines()[0], message=text + gone)
