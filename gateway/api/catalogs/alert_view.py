"""An item's part in the view of an alert."""

from collections.abc import Collection
from typing import NamedTuple

from gateway.api.alerts.model import AlertView
from gateway.server.service import Service
from lowtide.alerts.alert import Alert
from lowtide.alerts.rules import Compare
from lowtide.catalog.elsewhere import is_own_catalog
from lowtide.catalog.model import Catalog, Item, catalog_of
from lowtide.catalog.prices.item_prices import UNDER_MAP, UNDERCUT, Price, compare, priced, ranked
from lowtide.changes import UNIT
from lowtide.ids import kind_of
from lowtide.money import format_money
from lowtide.times import to_datetime
from storage.tables.catalogs import CATALOG_STATES, CATALOGS, ITEM_PRICES, ITEMS


class Compared(NamedTuple):
    name: str
    catalog: Catalog
    item: Item
    cheapest: Price | None
    unseen: str | None  # why alerts miss its prices, or some of them


async def read_items(service: Service, ids: Collection[str]) -> dict[str, Compared]:
    catalogs = await service.db.get(CATALOGS, set(map(catalog_of, ids)))
    states = await service.db.get(CATALOG_STATES, catalogs)
    prices, found = await service.db.get(ITEM_PRICES, ids), {}
    for id, item in (await service.db.get(ITEMS, ids)).items():
        if catalog := catalogs.get(catalog_of(id)):
            compared = compare(catalog, item, prices.get(id), service.clock.now())
            held = states[catalog.id].held(catalog) if catalog.id in states else {}
            cheapest = next(iter(ranked(compared)), None)
            item = priced(catalog, item, prices.get(id))
            found[id] = Compared(item.name, catalog, item, cheapest, _unseen(compared, held))
    return found


def _unseen(prices: list[Price], held: Collection[str]) -> str | None:
    wanted = [price for price in prices if price.link.decision != "rejected"]
    if shops := sorted({price.link.shop for price in wanted if price.link.shop in held}):
        return f"prices at {', '.join(shops)} are quarantined until a later run accepts them"
    # Stock may come back and a first reading may be on its way, so neither is a problem.
    reasons = {price.excluded for price in wanted}
    if reasons and reasons.isdisjoint((None, "out of stock", "not observed")):
        return f"none of its prices is ranked: {', '.join(sorted(map(str, reasons)))}"
    return None


def _problem(rule: str, found: Compared | None) -> str | None:
    if found is None or found.item.removed:
        return "the item is no longer in its catalog"
    if rule == UNDERCUT and not found.item.own_cents:
        return "the item has no own price to undercut"
    if rule == UNDER_MAP and not found.item.map_cents:
        return "the item has no minimum advertised price"
    return found.unseen


def show_item(view: AlertView, alert: Alert, found: Compared | None) -> None:
    rule = alert.rule
    view.rule = rule.series if isinstance(rule, Compare) else "cheapest"
    view.facts = {"item_id": alert.subject, "catalog_id": catalog_of(alert.subject)}
    if isinstance(rule, Compare) and rule.series == UNDERCUT:
        view.facts["percent"] = f"{(rule.level + 1) / UNIT:g}"
    view.wording = {
        "cheapest": "at or below {target_cents} anywhere",
        UNDERCUT: f"undercut by {view.facts.get('percent')}%",
    }.get(view.rule, "under the minimum advertised price")
    if found is not None:
        view.title, view.currency = found.name, found.catalog.currency
        if is_own_catalog(found.catalog) and kind_of(found.item.sku) == "p":
            view.facts["product_id"] = found.item.sku
        target = format_money(view.target_cents or 0, view.currency)
        view.facts["condition"] = view.wording.format(target_cents=target)
    view.problem = _problem(view.rule, found) or view.problem
    if found and found.cheapest and (offer := found.cheapest.listing.offer):
        view.current_cents, view.availability = found.cheapest.total, offer.availability
        view.last_checked, view.product_url = to_datetime(offer.at), offer.url
        view.facts |= {"sku": found.item.sku, "shop": found.cheapest.link.shop}
        view.facts["current"] = format_money(found.cheapest.total or 0, found.catalog.currency)
        if found.cheapest.rate:
            view.facts["converted_from"] = found.cheapest.rate.currency
