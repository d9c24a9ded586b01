"""Items as a matcher sees them: their latest values, and the words for a firing."""

from actors.matcher.handler import Handler
from lowtide.alerts.notification import Statement
from lowtide.alerts.rules import Compare, Rule
from lowtide.alerts.transitions import Latest
from lowtide.catalog.model import EcbRate, catalog_of
from lowtide.catalog.prices.item_prices import (
    UNDER_MAP,
    UNDERCUT,
    ItemPrices,
    compare,
    priced,
    ranked,
    under_map,
)
from lowtide.changes import PRICE, UNIT, Change
from lowtide.money import format_money
from storage.tables.catalogs import CATALOGS, ITEM_PRICES, ITEMS


class Items(Handler):
    async def load(self, ids: list[str]) -> None:
        await self.turn.load(ITEM_PRICES, ids)

    async def latest(self, id: str, series: str | None) -> Latest:
        """Never fresh: prices age, so the shard is asked to rank them again."""
        item_prices = await self.turn.get(ITEM_PRICES, id) or ItemPrices(id)
        catalog = await self.turn.get(CATALOGS, catalog_of(id))
        change = item_prices.latest_change(catalog.currency if catalog else None)
        return Latest(change, fresh=False, fetchable=True)

    async def describe(self, rule: Rule, change: Change) -> Statement:
        id = change.subject
        catalog = await self.turn.get(CATALOGS, catalog_of(id))
        item = await self.turn.get(ITEMS, id)
        if catalog is None or item is None:
            return Statement(
                id, "An item's price moved", "Its catalog has been deleted.", change.at, {}
            )
        stored = await self.turn.get(ITEM_PRICES, id)
        prices, item = compare(catalog, item, stored, change.at), priced(catalog, item, stored)
        series, cents = rule.series if isinstance(rule, Compare) else PRICE, change.values[PRICE]
        # The prices may have moved on since the change, and then no shop is named.
        found = [price for price in ranked(prices) if price.total == cents]
        if series == UNDER_MAP:
            found = under_map(item, prices)
            cents = (found[0].advertised if found else None) or cents

        def money(amount: int | None) -> str:
            return format_money(amount or 0, catalog.currency)

        first = found[0] if found else None
        shop = first.link.shop if first else "a shop"
        title = f"{item.name} is {money(cents)} at {shop}"
        if series == UNDERCUT:
            title += f", {change.values[UNDERCUT] / UNIT:.1f}% under your {money(item.own_cents)}"
        elif series == UNDER_MAP:
            title += f", under your minimum advertised price of {money(item.map_cents)}"
        lines = [f"{title}."]
        if catalog.comparison.with_shipping and series != UNDER_MAP:
            lines.append("That includes shipping.")
        if first and (rate := first.rate):
            whose = "the ECB's" if isinstance(rate, EcbRate) else "your"
            lines.append(
                f"Converted from {rate.currency} at {whose} rate of {rate.rate} for {rate.date}."
            )
        lines += [price.link.url for price in found[:10]]
        facts: dict[str, str | int | None] = {
            "catalog_id": catalog.id,
            "item_id": id,
            "sku": item.sku,
            "shop": first.link.shop if first else None,
            "url": first.link.url if first else None,
            "cents": cents,
            "currency": catalog.currency,
        }
        return Statement(id, title, "\n".join(lines), change.at, facts)
