"""What a lead does to a product: a second-hand sign of its price, from any source.

A lead can move history, stand in for a check and ask for a fetch. It never confirms a price, so it
never fires an alert and never makes a price fresh for one. `reports` weighs the crowd's leads, and
this module those from a sibling variant's list.
"""

from typing import NamedTuple

from lowtide.history import Source
from lowtide.products import price, schedule
from lowtide.products.events import Events
from lowtide.products.product import Conditions, Product, Row
from lowtide.reading.model import Availability
from lowtide.scheduling.lanes import TIERS
from lowtide.settings import Shop
from lowtide.verification.quarantine import is_big


class Lead(NamedTuple):
    source: Source
    cents: int | None
    availability: Availability | None
    at: int
    believed: bool  # enough for history
    stands_in: bool  # it agrees, and its source is proven


def follow(product: Product, lead: Lead, shop: Shop) -> Events:
    events = []
    if lead.believed:
        events = price.show(product, lead.cents, lead.availability, lead.at, shop, lead.source)
    if lead.stands_in:
        schedule.stand_in(product, lead.at, shop)
    return events


def on_row(product: Product, row: Row, at: int, conditions: Conditions) -> Events:
    leads, confirmed, shown = product.leads, product.confirmed, product.shown
    if not product.fetched or product.hold or (shown and at <= shown.last_seen):
        return []
    is_news, leads.row = row != leads.row, row
    agrees = confirmed is not None and row == Row(confirmed.cents, confirmed.availability)
    leads.row_differs = not agrees and (is_news or leads.row_differs)
    watched = bool(product.watchers or product.price.announce)
    if agrees:
        believed = product.failure is None
    elif watched:
        believed = False
        # A list that stays wrong is checked once, not at every sight of it.
        if is_news:
            _check(product, row, conditions)
    else:
        believed = not (is_news and shown and is_big(shown.value, row.cents))
    stands_in = believed and (leads.rows_proven or not watched)
    lead = Lead("sibling", row.cents, row.availability, at, believed, stands_in)
    return follow(product, lead, conditions.shop)


def settle_row(product: Product, cents: int | None, availability: Availability | None) -> None:
    """A list that only ever repeats the known price may be stale, so that proves nothing."""
    leads = product.leads
    if leads.row is not None:
        right = leads.row == Row(cents, availability)
        foretold = leads.row_differs and product.confirmed is not None
        leads.rows_proven, leads.row_differs = right and (foretold or leads.rows_proven), False


def _check(product: Product, row: Row, conditions: Conditions) -> None:
    if product.would_move_an_alert(row.cents, row.availability):
        schedule.want_priority(product, conditions)
    elif product.schedule.lane in TIERS:
        schedule.want_in_turn(product, conditions.now)
