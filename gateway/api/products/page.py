"""What a product's page shows beside its chart."""

from datetime import datetime

from msgspec import Struct

from gateway.api.alerts.model import AlertView
from gateway.api.alerts.views import view_of
from gateway.api.operation import Call, operation
from gateway.api.products.operations import known_product, own_alerts_on
from gateway.api.products.own_history import own_history, stays_at
from lowtide.alerts.notification import Sighting
from lowtide.alerts.rules import Follow
from lowtide.history import median, roll_up
from lowtide.products import Product
from lowtide.times import DAY, to_datetime
from storage.ports import Span
from storage.tables.alerts import NOTIFICATIONS_BY_USER

_FIRINGS_MAX = 200


class Figures(Struct):
    """Of the prices at which it could be bought."""

    days: int | None  # null for all time
    low_cents: int | None = None
    median_cents: int | None = None
    high_cents: int | None = None


class Firing(Struct):
    at: datetime
    cents: int | None


class Summary(Struct):
    figures: list[Figures]
    tracked: bool
    alerts: list[AlertView]
    firings: list[Firing]


@operation("GET", "/products/{id}/summary")
async def get_summary(call: Call, id: str) -> Summary:
    """A product's lows, medians and highs, with your alerts on it and their latest firings."""
    product = await known_product(call, id)
    own = await own_alerts_on(call, product.id)
    fired = await call.service.db.scan(
        NOTIFICATIONS_BY_USER,
        Span.under(call.user.id),
        keys=Span.prefix(f"{product.id}-"),
        reverse=True,
        limit=_FIRINGS_MAX,
    )
    seen = [each.about for each in fired if isinstance(each.about, Sighting)]
    return Summary(
        [await _figures(call, product, days) for days in (30, 90, None)],
        bool(own),
        [view_of(alert, product) for alert in own if not isinstance(alert.rule, Follow)],
        [Firing(to_datetime(each.seen_at), each.value) for each in seen],
    )


async def _figures(call: Call, product: Product, days: int | None) -> Figures:
    since = call.service.clock.now() - days * DAY if days else 0
    rows = (await own_history(call, await stays_at(call, product), since)).rows
    if not rows:
        return Figures(days)
    whole, usual = roll_up(rows), median(rows)
    return Figures(days, whole.low, usual.value if usual else None, whole.high)
