"""Which records each role corrects, and how.

Deliveries, back-offs and robots.txt files are not here. Their owners hold them in memory, so their
own rules refuse a time that is too far ahead.
"""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import Any, NamedTuple

from msgspec.structs import replace

from actors.core.context import Context
from actors.core.messages import Edit
from actors.core.turn import Turn
from actors.rewinding.history import rewind_history
from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert, State
from lowtide.catalog.deadlines import next_deadline
from lowtide.catalog.model import catalog_of
from lowtide.catalog.prices.item_prices import ItemPrices
from lowtide.catalog.runs import Run
from lowtide.products import Product, commands
from lowtide.quotes import ticks
from lowtide.quotes.indicators import Past
from lowtide.quotes.symbol import Quote
from lowtide.rewinding import Rewind, is_ahead
from lowtide.sources import polls
from lowtide.times import HOUR
from storage.ports import R, Table
from storage.tables.alerts import ALERTS, NOTIFICATIONS
from storage.tables.catalogs import CATALOG_STATES, CATALOGS, ITEM_PRICES, RUNS, CatalogState
from storage.tables.products import PRODUCTS, TRUST
from storage.tables.shops import BREAKERS, POLLS
from storage.tables.symbols import BARS, QUOTES, SYMBOLS, bar_key, read_bars


class Step(NamedTuple):
    table: Table[Any]
    rewind: Callable[[Turn, Context, Any, Rewind], Awaitable[Any]]  # gives the new record
    page: int = 200


def _pure(table: Table[R], rewind: Callable[[R, Rewind], R]) -> Step:
    async def step(turn: Turn, context: Context, record: R, clock: Rewind) -> R:
        return rewind(record, clock)

    return Step(table, step)


def _stamp(table: Table[Any], name: str) -> Step:
    """For a record that holds only one time."""
    return _pure(table, lambda old, clock: replace(old, **{name: clock.stamp(getattr(old, name))}))


async def _product(turn: Turn, context: Context, stored: Product, clock: Rewind) -> Product:
    product, shop = deepcopy(stored), context.shops.at(stored.host)
    commands.rewind(product, clock, shop)
    if (shown := product.shown) is not None and is_ahead(shown.last_seen, clock.now):
        end = clock.aged(shown.last_seen, shop.min_interval)
        product.price.shown = await rewind_history(turn, shown, end)
    return product


async def _quote(turn: Turn, _: Context, stored: Quote, clock: Rewind) -> Quote:
    quote = replace(stored)
    if ticks.rewind(quote, clock):
        if stored.shown is not None:
            shown = await rewind_history(turn, stored.shown, quote.at)
            quote.since, quote.at = shown.first_seen, shown.last_seen
        await _drop_future_bars(turn, quote)
    return quote


async def _drop_future_bars(turn: Turn, quote: Quote) -> None:
    symbol = await turn.get(SYMBOLS, quote.id)
    assert symbol is not None
    hours = symbol.profile.hours
    if quote.bar is None or quote.start <= turn.now:
        return
    closed = await read_bars(turn.db, quote.id)
    kept = [bar for bar in closed if hours.session_of(bar.day).start <= turn.now]
    quote.bar, quote.start, quote.until = kept.pop() if kept else None, 0, 0
    if quote.bar is not None:
        _, quote.start, quote.until = hours.session_of(quote.bar.day)
    for bar in closed[len(kept) :]:
        turn.delete(BARS, bar_key(quote.id, bar.day))
    quote.edition += 1
    past = Past.build(symbol.past.series, [bar.close for bar in kept])
    turn.put(SYMBOLS, replace(symbol, past=past, edition=quote.edition))


async def _item_prices(turn: Turn, _: Context, stored: ItemPrices, clock: Rewind) -> ItemPrices:
    catalog, prices = await turn.get(CATALOGS, catalog_of(stored.item)), deepcopy(stored)
    prices.at = clock.stamp(prices.at)
    for listing in prices.listings.values():
        listing.since = clock.stamp(listing.since)
        if catalog and (offer := listing.offer) and is_ahead(offer.at, clock.now):
            listing.offer = replace(offer, at=clock.aged(offer.at, catalog.comparison.max_age))
        if offer := listing.waiting:
            listing.waiting = replace(offer, at=clock.stamp(offer.at))
    return prices


async def _run(turn: Turn, _: Context, run: Run, clock: Rewind) -> Run:
    began = run.started_at or run.scheduled_at
    if run.stage != "over" and is_ahead(began, clock.now):
        step = began - clock.now
        moved = replace(run, scheduled_at=run.scheduled_at - step, deadline=run.deadline - step)
        return replace(moved, started_at=run.started_at and clock.now)
    return run


async def _catalog_state(
    turn: Turn, _: Context, stored: CatalogState, clock: Rewind
) -> CatalogState:
    catalog, state = await turn.get(CATALOGS, stored.catalog), replace(stored)
    if catalog is not None and catalog.schedule is not None:
        coming = next_deadline(catalog.schedule, catalog.time_zone, clock.now)
        if state.last_deadline > coming:
            state.last_deadline = clock.now
    if state.wake_at is not None:
        state.wake_at = clock.due(state.wake_at, HOUR)
    return state


async def _alert(turn: Turn, _: Context, alert: Alert, clock: Rewind) -> Alert:
    if alert.state is State.EXPIRED and is_ahead(alert.options.expires_at, clock.now):
        turn.send(Edit(alert.subject, alert.id, {}))  # which starts it again
    return transitions.rewind(alert, clock)


STEPS = {
    "shard": (
        Step(QUOTES, _quote, page=20),  # each may have a segment for every minute
        Step(PRODUCTS, _product),
        Step(ITEM_PRICES, _item_prices),
        Step(RUNS, _run),
        Step(CATALOG_STATES, _catalog_state),
        _stamp(TRUST, "blamed_at"),
    ),
    # A notification from the future would stay at the top of its inbox.
    "matcher": (Step(ALERTS, _alert), _stamp(NOTIFICATIONS, "created_at")),
    "budget": (_stamp(BREAKERS, "since"),),
    "poller": (_pure(POLLS, polls.rewind),),
}
