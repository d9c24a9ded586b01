"""Products as a matcher sees them: their latest price, merges, and the facts of a firing."""

from actors.core.messages import Add, Create
from actors.matcher.handler import Handler
from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert
from lowtide.alerts.notification import MEDIAN_PERIOD, Sighting
from lowtide.alerts.rules import Rule
from lowtide.alerts.transitions import Latest
from lowtide.changes import Change
from lowtide.deals import comparable
from lowtide.ids import copy_id
from lowtide.products.product import series_values
from lowtide.times import SECOND
from storage.tables.history import every_segment, read_median
from storage.tables.products import PRODUCTS


class Products(Handler):
    scheduled = True
    words_depend_on_rule = False

    async def load(self, ids: list[str]) -> None:
        await self.turn.load(PRODUCTS, ids)

    async def latest(self, id: str, series: str | None) -> Latest:
        product = await self.turn.get(PRODUCTS, id)
        change = product.latest_change() if product else None
        if product is None or change is None:
            return Latest(Change(id, 0, 0, {}), fresh=False, fetchable=True)
        fresh = product.is_fresh(self.context.shops.at(product.host), self.turn.now)
        return Latest(change, fresh, fetchable=not product.visited_only)

    async def describe(self, rule: Rule, change: Change) -> Sighting:
        product = await self.turn.get(PRODUCTS, change.subject)
        assert product is not None
        median = await read_median(self.turn.db, product.shown, change.at - MEDIAN_PERIOD)
        usual, observed = comparable(median, change.previous) or (None, 0)
        return Sighting(
            product.id,
            product.name,
            self.context.settings.shop_at(product.host).name,
            product.url,
            change.currency,
            change.price,
            change.at,
            change.previous,
            usual,
            observed,
            product.details.image,
            unconfirmed=change.unconfirmed,
        )

    async def moved_to(self, alert: Alert) -> str | None:
        product = await self.turn.get(PRODUCTS, alert.subject)
        if product and product.copied:
            copy = await self.turn.get(PRODUCTS, copy_id(alert.user, product.id))
            if copy is not None:
                return copy.id
        return product.merged_into if product else None

    async def add_subject(self, command: Create) -> None:
        id = command.alert.subject
        product = await self.turn.get(PRODUCTS, id)
        if command.url and (product is None or product.confirmed is None):
            # Spacing a list out lets a short one overtake a long one that came just before it.
            self.turn.send(Add(id, command.url, self.turn.now + command.place * SECOND))

    async def caught_up(self, alert: Alert) -> Alert:
        """Version 0.1.0 stored a paused alert with no triggers, so the history is searched."""
        if alert.triggers or not alert.awaits_recovery:
            return alert
        product = await self.turn.get(PRODUCTS, alert.subject)
        async for page in every_segment(self.turn.db, product.shown if product else None):
            missed = (
                series_values(segment.value, segment.availability)
                for segment in page
                if segment.first_seen > (alert.fired_at or 0)
                and segment.source in ("fetch", "feed")
            )
            alert = transitions.catch_up(alert, missed, self.turn.now)
        return alert
