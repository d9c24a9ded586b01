"""Version 0.1.0 stored a paused alert with no triggers, so its recovery is only in the history."""

from actors.core.turn import Turn
from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert
from lowtide.ids import kind_of
from lowtide.products.product import series_values
from storage.tables.history import every_segment
from storage.tables.products import PRODUCTS


async def caught_up(turn: Turn, alert: Alert) -> Alert:
    if alert.triggers or not alert.awaits_recovery or kind_of(alert.subject) != "p":
        return alert
    product = await turn.get(PRODUCTS, alert.subject)
    async for page in every_segment(turn.db, product.shown if product else None):
        missed = (
            series_values(segment.value, segment.availability)
            for segment in page
            if segment.first_seen > (alert.fired_at or 0) and segment.source in ("fetch", "feed")
        )
        alert = transitions.catch_up(alert, missed, turn.now)
    return alert
